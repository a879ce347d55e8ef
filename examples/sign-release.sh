#!/usr/bin/env bash
# Signs a folder in a CI job, into FOLDER/release.fsig, and checks it against the public key that users have.
# FALCON_KEY holds the secret key's PEM text, and FALCON_PASSWORD its password. Writes sign.json and verify.json.
set -euo pipefail
usage="usage: sign-release.sh FOLDER PUBLIC_KEY VERSION"
folder=${1:?$usage} public_key=${2:?$usage} version=${3:?$usage}

common=(--bundle "$folder/release.fsig" --note "$version")
falcongpu sign --key-env FALCON_KEY --password-env FALCON_PASSWORD "${common[@]}" --report sign.json -- "$folder"
falcongpu verify -p "$public_key" "${common[@]}" --report verify.json -- "$folder"
