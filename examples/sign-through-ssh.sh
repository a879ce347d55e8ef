#!/usr/bin/env bash
# Signs a folder in a CI job, into FOLDER/release.fsig, through the `falcongpu serve` on another machine, and checks
# it against the public key that users have. Writes sign.json and verify.json. It needs these variables:
#   SIGNER              the login, such as ssh://ci@signer.example.org
#   SIGNER_SOCKET       the server's socket on that machine
#   SIGNER_SSH_KEY      a file with the ssh key of that login
#   SIGNER_KNOWN_HOSTS  a file with that machine's host key
set -euo pipefail
usage="usage: sign-through-ssh.sh FOLDER PUBLIC_KEY VERSION"
folder=${1:?$usage} public_key=${2:?$usage} version=${3:?$usage}

work=$(mktemp -d)
ssh=(ssh -F none -S "$work/control")
trap '"${ssh[@]}" -q -O exit -- "$SIGNER" 2>/dev/null || true; rm -r "$work"' EXIT
install -m 600 -- "${SIGNER_SSH_KEY:?}" "$work/ssh-key" # ssh refuses one that others can read
cp -- "${SIGNER_KNOWN_HOSTS:?}" "$work/known-hosts"
"${ssh[@]}" -M -f -N -i "$work/ssh-key" -o IdentitiesOnly=yes -o BatchMode=yes -o UserKnownHostsFile="$work/known-hosts" \
  -o ExitOnForwardFailure=yes -L "$work/signer:${SIGNER_SOCKET:?}" -- "${SIGNER:?}"

common=(-p "$public_key" --bundle "$folder/release.fsig" --note "$version")
falcongpu sign --signer "$work/signer" "${common[@]}" --report sign.json -- "$folder"
falcongpu verify "${common[@]}" --report verify.json -- "$folder"
