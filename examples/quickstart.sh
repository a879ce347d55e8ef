#!/usr/bin/env bash
# Builds falcongpu, then signs and verifies a copy of a real folder: this project's sources, or the one given.
set -euo pipefail
source_root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=.ci/setup.sh
source "$source_root/.ci/setup.sh"

install_packages "${build_packages[@]}"
build_target falcongpu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R -- "${1:-$source_root/core}/." "$work/files"
cd "$work"
PATH=$source_root/build:$PATH

set -x
falcongpu keygen -o release
falcongpu sign -k release.key files --report sign.json
falcongpu verify -p release.pub files --report verify.json
{ set +x; } 2>/dev/null
echo "The program is $source_root/build/falcongpu"
