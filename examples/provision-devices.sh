#!/usr/bin/env bash
# Gives each of COUNT devices a key of its own, in a new folder, and signs the registry of their public keys.
set -euo pipefail
usage="usage: provision-devices.sh NEW_FOLDER COUNT"
count=${2:?$usage}
mkdir -- "${1:?$usage}"
cd -- "$1"
umask 077
mkdir devices registry

# The two files hold the keys in the same order. A large count goes to the GPU by itself.
falcongpu keygen -o fleet --count "$count"

# One file for each device, for the flashing station. The factory then keeps no copy.
csplit --quiet --elide-empty-files --prefix=devices/device- --suffix-format=%06d.key fleet.key '/BEGIN/' '{*}'
rm fleet.key

mv fleet.pub registry/
falcongpu inspect registry/fleet.pub | awk '/^fingerprint/ { printf "device-%06d %s\n", n++, $2 }' >registry/serials.txt
falcongpu keygen -o factory
falcongpu sign -k factory.key --bundle registry.fsig --note "lot 1" registry

# A device signs its first message, and the back office finds its key among all.
printf '{"id":"hello","message":"%s"}\n' "$(printf 'first boot' | base64)" >request.jsonl
falcongpu sign -k devices/device-000000.key --records request.jsonl |
  sed "s|\"status\":\"signed\"|\"message\":\"$(printf 'first boot' | base64)\"|" |
  falcongpu verify -p registry/fleet.pub --records -
