#!/usr/bin/env bash
# Publishes an apt repository in a new folder. apt still needs its OpenPGP signature, Release.gpg; Release.fsig
# lies beside it and covers the same files. Needs apt-utils and gnupg.
set -euo pipefail
mkdir -- "${1:?usage: apt-repository.sh NEW_FOLDER}"
cd -- "$1"

# Stand-ins for your packages and keys.
mkdir -p repo/pool/main repo/dists/stable/main/binary-amd64 package/DEBIAN
chmod 755 package/DEBIAN
for name in hello-firmware hello-docs; do
  printf '%s\n' "Package: $name" "Version: 1.0" "Architecture: all" \
    "Maintainer: Example project <packages@example.org>" "Description: sample package" >package/DEBIAN/control
  dpkg-deb --root-owner-group --build package repo/pool/main
done
GNUPGHOME=$(mktemp -d)
export GNUPGHOME
trap 'gpgconf --kill all; rm -rf "$GNUPGHOME"' EXIT
gpg --batch --quiet --passphrase '' --quick-generate-key packages@example.org ed25519 sign
gpg --export >archive.gpg
falcongpu keygen -o archive

# Index and sign.
cd repo
index=dists/stable/main/binary-amd64/Packages
apt-ftparchive packages pool >"$index"
gzip --keep "$index"
apt-ftparchive -o APT::FTPArchive::Release::Suite=stable -o APT::FTPArchive::Release::Components=main \
  -o APT::FTPArchive::Release::Architectures=amd64 release dists/stable >dists/stable/Release
gpg --batch --armor --detach-sign --output dists/stable/Release.gpg dists/stable/Release
falcongpu sign -k ../archive.key dists/stable/Release

# A mirror, which may keep only the compressed index, checks everything down to the last package.
rm "$index"
gpgv --keyring ../archive.gpg dists/stable/Release.gpg dists/stable/Release
falcongpu verify -p ../archive.pub --checksums dists/stable/Release
