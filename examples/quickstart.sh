#!/usr/bin/env bash
# Builds falcongpu, then signs and verifies a copy of a real folder: this project's sources, or the one given.
set -euo pipefail
source_root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=.ci/setup.sh
source "$source_root/.ci/setup.sh"

install_packages "${build_packages[@]}"
# Building for this machine's cards alone is several times quicker. With none, it builds the oldest card's PTX,
# which runs on all. CUDAARCHS overrides both.
cards=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -xE '[0-9]+\.[0-9]+' | tr -d . |
  sort -u | paste -sd ';') || true
CUDAARCHS=${CUDAARCHS:-${cards:-75-virtual}} build_target falcongpu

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
