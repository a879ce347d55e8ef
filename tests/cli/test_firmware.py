"""Signatures behind an image or inside it, and keys as C headers."""

import os
import random
import struct
import sys
from pathlib import Path

import pytest
from pqcrypto.sign import falcon_padded_512, falcon_padded_1024
from support import (
    BINARY,
    SOURCE,
    environment_with,
    flip_byte,
    make_tree,
    raw_key_pairs,
    raw_public_keys,
    require_program,
    shell,
    snapshot,
)

DEGREES = [("a", falcon_padded_512, 666), ("b", falcon_padded_1024, 1280)]
IMAGE = random.Random(1).randbytes(300_000)
APPEND = ("--raw", "--append", "app.bin", "-o")
APPENDED = ("--raw", "--appended", "signed.bin")


@pytest.fixture
def signed(tool):
    """Where the signed form of app.bin goes."""
    return make_tree(tool.folder, {"app.bin": IMAGE}) / "signed.bin"


@pytest.mark.parametrize("image", [b"", b"1", IMAGE], ids=len)
@pytest.mark.parametrize(("key", "library", "size"), DEGREES)
def test_pqcrypto_accepts_our_appended_signature_and_we_accept_its(tool, signed, key, library, size, image):
    [(secret, public)] = raw_key_pairs(tool.folder / f"{key}.key")
    before = snapshot(make_tree(tool.folder, {"app.bin": image}))
    assert tool.sign(*APPEND, signed, keys=key).report["warnings"] == []
    signature = signed.read_bytes()[-size:]
    assert snapshot(tool.folder) == {**before, "signed.bin": image + signature}
    assert library.verify(public, image, signature)
    assert tool.verify(*APPENDED, keys=key).statuses == {"signed.bin": "valid"}
    signed.write_bytes(image + library.sign(secret, image))
    assert tool.verify(*APPENDED, keys="cba").statuses == {"signed.bin": "valid"}


@pytest.mark.parametrize(("key", "library", "size"), DEGREES)
def test_any_change_to_a_signed_image_fails(tool, signed, key, library, size):
    tool.sign(*APPEND, signed, keys=key)
    assert tool.verify(*APPENDED, keys="c", expect=1).counts == {"invalid": 1}
    good = signed.read_bytes()
    for at in (0, -size - 1, -size + 1):
        flip_byte(signed, at)
        assert tool.verify(*APPENDED, keys=key, expect=1).counts == {"invalid": 1}
        flip_byte(signed, at)
    for content in (good[:-1], good + b"\0", good + b"\xff" * 4096, good[:-1] + b"\1", IMAGE, b""):
        signed.write_bytes(content)
        assert set(tool.verify(*APPENDED, keys=key, expect=1).counts) <= {"unsigned", "invalid", "malformed"}


def test_an_image_signed_in_the_other_way_gets_a_hint(tool, signed):
    tool.sign(*APPEND, signed)
    assert "needs --appended" in tool.verify("--raw", signed, expect=1).errors
    assert "without --appended" in tool.verify("--raw", "--appended", "app.bin", expect=1).errors


def test_the_output_replaces_only_an_empty_file_or_a_signed_image_unless_forced(tool, signed):
    signed.write_bytes(b"notes")
    assert "not a signed image" in tool.sign(*APPEND, signed, expect=2).errors
    tool.sign(*APPEND, signed, "--force", "--dry-run")
    assert signed.read_bytes() == b"notes"
    tool.sign(*APPEND, signed, "--force")
    tool.verify(*APPENDED)
    signed.write_bytes(b"")
    for key in "ba":
        tool.sign(*APPEND, signed, keys=key)
        tool.verify(*APPENDED, keys=key)


@pytest.mark.parametrize("output", ["app.bin", "./app.bin", "link", "a.key", "c.key", "a.pub", "password"])
def test_the_output_never_replaces_an_input_or_a_key(tool, signed, output):
    (tool.folder / "link").symlink_to("app.bin")
    before = snapshot(make_tree(tool.folder, {"password": b"secret\n"}))
    result = tool.sign(*APPEND, output, "--force", "--password-file", "password", expect=2)
    assert "not even --force" in result.errors
    assert snapshot(tool.folder) == before


def test_signing_a_signed_image_warns(tool, signed):
    tool.sign(*APPEND, signed)
    [warning] = tool.sign("--raw", "--append", signed, "-o", "twice.bin").report["warnings"]
    assert "already ends in a signature" in warning


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("sign -k a.key --raw --append app.bin", "--append needs --raw and -o"),
        ("sign -k a.key --append app.bin -o out", "--append needs --raw and -o"),
        ("sign -k a.key --raw app.bin -o out", "-o needs --raw --append"),
        ("sign -k a.key --raw --append app.bin a.pub -o out", "signs one file"),
        ("sign -k a.key --raw --append app.bin -o -", "-o needs a file"),
        ("sign -k a.key -k b.key --raw --append app.bin -o out", "room for one"),
        ("sign -k a.key --raw --append app.bin -o out --report out", "--report"),
        ("verify -p a.pub --appended app.bin", "--appended needs --raw"),
        ("inspect a.pub --symbol boot", "--symbol needs --c-array"),
        ("inspect a.pub --c-array --symbol 1st", "takes a C name"),
        ("inspect a.pub --c-array --symbol boot-key", "takes a C name"),
        ("inspect a.pub --c-array --symbol public", "has a meaning in C"),
        ("inspect a.pub --c-array --symbol uint8_t", "has a meaning in C"),
        ("inspect a.pub b.pub", "takes one file"),
    ],
)
def test_options_that_make_no_sense_write_nothing(tool, signed, arguments, cause):
    before = snapshot(tool.folder)
    result = tool.run(*arguments.split(), expect=2)
    assert cause in result.errors
    assert (result.output, snapshot(tool.folder)) == ("", before)


def test_headers_compile_together_and_hold_the_keys(tool):
    require_program("gcc")
    (tool.folder / "two.pub").write_text((tool.folder / "b.pub").read_text() + (tool.folder / "c.pub").read_text())
    runs = ["a.pub", "b.key --symbol spare", "a.pub two.pub --symbol boot"]
    headers = "".join(tool.run("inspect", "--c-array", *arguments.split()).output for arguments in runs)
    (tool.folder / "keys.c").write_text(
        headers
        + r"""
#include <stdio.h>
static void show(const uint8_t* key, size_t size, int signature_size) {
  for (size_t i = 0; i < size; ++i) printf("%02x", key[i]);
  printf(" %d\n", signature_size);
}
int main(void) {
  show(falcongpu_public_key, sizeof falcongpu_public_key, FALCONGPU_PADDED_SIGNATURE_SIZE);
  show(spare, sizeof spare, SPARE_PADDED_SIGNATURE_SIZE);
  for (int i = 0; i < BOOT_COUNT; ++i)
    show(boot_table[i].key, boot_table[i].key_size, boot_table[i].padded_signature_size);
  show(boot_1, sizeof boot_1, BOOT_1_PADDED_SIGNATURE_SIZE);
}
"""
    )
    shell("gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "keys.c", "-o", "keys", cwd=tool.folder)
    assert shell(tool.folder / "keys").splitlines() == [
        f"{raw_public_keys(tool.folder / f'{key}.pub')[0].hex()} {1280 if key == 'b' else 666}" for key in "ababcb"
    ]


@pytest.mark.parametrize(("form", "name"), [("ihex", "Intel HEX"), ("srec", "S-records")])
def test_a_raw_signature_of_hex_text_warns_and_covers_the_text(tool, signed, form, name):
    require_program("objcopy")
    shell("objcopy", "-I", "binary", "-O", form, "app.bin", cwd=tool.folder)
    for arguments in ((*APPEND, signed), ("--raw", "app.bin")):
        [warning] = tool.sign(*arguments).report["warnings"]
        assert f"it is {name}, so the signature covers that text" in warning
    tool.verify("--raw", "app.bin")
    assert tool.sign("app.bin").report["warnings"] == []


@pytest.mark.parametrize("content", [b":-) not a record\n", b"Some words\n", b"0123456789abcdef\n"])
def test_other_text_brings_no_warning(tool, content):
    make_tree(tool.folder, {"app.hex": content})
    assert tool.sign("--raw", "app.hex").report["warnings"] == []


def test_the_mcuboot_recipe_covers_the_version_and_the_body(tool):
    environment = environment_with(BINARY)
    environment["PATH"] += os.pathsep + str(Path(sys.executable).parent)
    assert "1 valid" in shell(SOURCE / "examples/mcuboot.sh", "work", cwd=tool.folder, env=environment)
    work = tool.folder / "work"
    image = (work / "image.bin").read_bytes()
    header_size, _, body_size, _, *version = struct.unpack_from("<HHIIBBH", image, 8)
    end = header_size + body_size
    assert (version, image[header_size:end]) == ([1, 2, 0], (work / "app.bin").read_bytes())
    assert struct.unpack_from("<4H", image, end) == (0x6908, 674, 0xA0, 666)  # the protected area, and our TLV
    signature = image[end + 8 : end + 674]
    assert falcon_padded_512.verify(raw_public_keys(work / "boot.pub")[0], image[:end], signature)
    for at, status in ((None, "valid"), (20, "invalid"), (end - 1, "invalid")):  # 20 is the major version
        (work / "part").write_bytes(image[:end])
        if at:
            flip_byte(work / "part", at)
        result = tool.verify("--raw", "--signature", "-", "work/part", keys=["work/boot"], stdin=signature, expect=None)
        assert result.statuses == {"part": status}


def test_a_signed_image_does_not_replace_a_padded_signature(tool, signed):
    tool.sign("--raw", "--pad", "app.bin")
    before = snapshot(tool.folder)
    tool.sign(*APPEND, "app.bin.falcon", expect=2)
    assert snapshot(tool.folder) == before


def test_an_image_in_intel_hex_is_to_be_converted_before_it_is_verified(tool, signed):
    signed.write_text(":0100000001FE\n" * 100 + ":00000001FF\n")
    assert "objcopy -I ihex" in tool.verify(*APPENDED, expect=1).errors
