#!/usr/bin/env bash
# Gives each of COUNT devices a key of its own, in a new folder, and signs the registry of their public keys.
set -euo pipefail
usage="usage: provision-devices.sh NEW_FOLDER COUNT"
count=${2:?$usage}
mkdir -- "${1:?$usage}"
cd -- "$1"
umask 077
mkdir registry

# A pair of files for each device. The flashing station takes the secret ones. A large count goes to the GPU.
seq --format=device-%06.0f 0 $((count - 1)) >serials.txt
falcongpu keygen -o devices --names serials.txt
find devices -name '*.pub' -exec mv --target-directory=registry {} +

falcongpu keygen -o factory
falcongpu sign -k factory.key --bundle registry.fsig --note "lot 1" registry

# A device signs its first message, and the back office finds its key among all.
printf '{"id":"hello","message":"%s"}\n' "$(printf 'first boot' | base64)" >request.jsonl
falcongpu sign -k devices/device-000000.key --records request.jsonl |
  sed "s|\"status\":\"signed\"|\"message\":\"$(printf 'first boot' | base64)\"|" |
  falcongpu verify -p registry --records -
