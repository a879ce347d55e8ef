#!/usr/bin/env bash
# Carries a Falcon signature in an MCUboot image, as a protected custom TLV. It works in a new folder, and needs
# imgtool 2.5 or later (pip install imgtool). MCUboot does not check the TLV by itself: your bootloader finds it with
# bootutil_tlv_iter_begin, and gives it to falcongpu_verify_init, with the header and the body as the image.
set -euo pipefail
mkdir -- "${1:?usage: mcuboot.sh NEW_FOLDER}"
cd -- "$1"
tag=0x00a0         # the first that MCUboot leaves to vendors
signature_size=666 # padded, for Falcon-512
header_size=512

# Stand-ins for your image and key.
head -c 100000 /dev/urandom >app.bin
falcongpu keygen -o boot

make_image() {
  imgtool sign --version 1.2.0 --header-size "$header_size" --pad-header --slot-size 0x40000 --align 4 \
    --custom-tlv-file "$tag" "$1" app.bin "$2"
}

# The header holds the version, so it is signed too. It also holds the TLV's size, but not its content, so a draft
# with a blank TLV has the final header.
head -c "$signature_size" /dev/zero >blank.tlv
make_image blank.tlv draft.bin
head -c "$((header_size + $(wc -c <app.bin)))" draft.bin >to-sign.bin
falcongpu sign -k boot.key --raw --pad to-sign.bin
make_image to-sign.bin.falcon image.bin

# Checks the finished image. The TLV's value follows the body and two headers of four bytes.
imgtool verify image.bin
signed_size=$((header_size + $(od --address-radix=n --format=u4 --endian=little --skip-bytes=12 --read-bytes=4 image.bin)))
head -c "$signed_size" image.bin >signed-part.bin
dd if=image.bin bs=1 skip="$((signed_size + 8))" count="$signature_size" status=none |
  falcongpu verify -p boot.pub --raw --signature - signed-part.bin
