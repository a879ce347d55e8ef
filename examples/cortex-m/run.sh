#!/usr/bin/env bash
# Signs an image, and has a bootloader on an emulated Cortex-M4 accept it and refuse a tampered copy.
# It works in the current folder, and needs falcongpu on the PATH and these packages:
#   cmake make gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-dev qemu-system-arm
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

falcongpu keygen -o firmware --quiet
head -c 300000 /dev/urandom >app.bin
falcongpu sign -k firmware.key --raw --append -o signed.bin app.bin

cmake -S "$here/../../core/device" -B verifier --toolchain "$here/cortex-m4.cmake" --install-prefix "$PWD/sdk" >/dev/null
cmake --build verifier --target install >/dev/null
mkdir -p boot
falcongpu inspect --c-array firmware.pub >boot/public_key.h
cmake -S "$here" -B boot --toolchain "$here/cortex-m4.cmake" -DCMAKE_PREFIX_PATH="$PWD/sdk" >/dev/null
cmake --build boot >/dev/null
arm-none-eabi-size --totals sdk/lib/libfalcongpu_verify.a | tail -n 1 | awk '{print "verifier: " $1 " bytes of code and tables"}'

boot_with() {
  qemu-system-arm -machine mps2-an386 -display none -nic none -semihosting -kernel boot/boot \
    -device loader,addr=0x10000,data="$(wc -c <"$1")",data-len=4 -device loader,addr=0x10004,file="$1",force-raw=on 2>&1 |
    grep '^image'
}

boot_with signed.bin
{ head -c 1000 signed.bin && printf 'tampered' && tail -c +1009 signed.bin; } >tampered.bin
if boot_with tampered.bin; then
  echo "the tampered image was accepted" >&2
  exit 1
fi
