#!/usr/bin/env bash
# Takes a release, in a new folder, through two signers, an update, a replayed old release and a lost key.
set -euo pipefail
mkdir -- "${1:?usage: release-life.sh NEW_FOLDER}"
cd -- "$1"

# There are three keys, and any two must sign, so that one can be lost. Each would live on its own machine.
mkdir keys updater updater/trusted
for holder in build review spare; do
  falcongpu keygen -q -o "keys/$holder"
  cp "keys/$holder.pub" updater/trusted/
done
echo "# Keys that no longer count" >updater/revoked.txt

# publish FOLDER SERIAL HOLDER...: the signers take turns, and each keeps the others' signatures.
publish() {
  local folder=$1 serial=$2 holder
  shift 2
  mkdir "$folder"
  echo "the program in $folder" >"$folder/app"
  for holder; do
    falcongpu sign -q -k "keys/$holder.key" --bundle "$folder/release.fsig" --serial "$serial" --expires 90d "$folder"
  done
}

update_to() {
  falcongpu verify -p updater/trusted --threshold 2 --revoked updater/revoked.txt \
    --serial-file updater/serials.json --bundle "$1/release.fsig" "$1"
}

must_be_refused() {
  local status=0
  update_to "$1" || status=$?
  ((status == 1))
}

echo "== The first release, and an update"
publish v1 1 build review
update_to v1
publish v2 2 build review
update_to v2

echo "== A mirror serves the first release again"
must_be_refused v1

echo "== A thief has the build key, but one key is not enough"
publish stolen 1000 build
must_be_refused stolen

echo "== The key is revoked, so it is no help even beside a second one"
falcongpu inspect keys/build.pub | awk '/^fingerprint/ { print $2 }' >>updater/revoked.txt
publish tricked 1000 build review
must_be_refused tricked

echo "== The other two go on"
publish v3 3 review spare
update_to v3
