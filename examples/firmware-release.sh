#!/usr/bin/env bash
# Releases firmware in a new folder: a raw signature beside each image for the bootloader, and one bundle that
# binds the set, its names and its version for people. Each purpose has a key of its own.
set -euo pipefail
mkdir -- "${1:?usage: firmware-release.sh NEW_FOLDER}"
cd -- "$1"
version="firmware 2.1.0"

# Stand-ins for your images and keys.
mkdir release
head -c 300000 /dev/urandom >release/board-a.bin
head -c 4000000 /dev/urandom >release/board-b.bin
echo "Fixes the watchdog." >release/CHANGES.txt
falcongpu keygen -o boot
falcongpu keygen -o release -a falcon-1024

# A bootloader usually keeps a slot of fixed size for the signature, hence --pad.
falcongpu sign -k boot.key --raw --pad release/*.bin
falcongpu sign -k release.key --bundle release/release.fsig --note "$version" release

# --note stops an older release, validly signed, from passing for this one.
falcongpu verify -p release.pub --bundle release/release.fsig --note "$version" release
falcongpu verify -p boot.pub --raw release/*.bin
