#!/usr/bin/env bash
# Moves a download site, in a new folder, from an old key to a new one without a day on which users fail.
set -euo pipefail
mkdir -- "${1:?usage: key-rotation.sh NEW_FOLDER}"
cd -- "$1"

mkdir site
echo "version 1.0" >site/app-1.0.tar
falcongpu keygen -o old
falcongpu sign -k old.key site

# 1. Publish the new key, vouched for by the old one.
falcongpu keygen -o new -a falcon-1024
cp new.pub site/

# 2. For a while, sign with both. Each user needs either key.
echo "version 1.1" >site/app-1.1.tar
falcongpu sign -k old.key -k new.key site
falcongpu verify -p old.pub site
falcongpu verify -p new.pub site

# 3. Retire the old key. Its lines stay on the files that they still describe.
rm old.key
echo "version 2.0" >site/app-2.0.tar
falcongpu sign -k new.key site
falcongpu verify -p new.pub site
