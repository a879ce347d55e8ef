import random

import pytest
from pqcrypto.sign import falcon_512, falcon_1024, falcon_padded_512, falcon_padded_1024
from support import FILES, flip_byte, make_tree, raw_key_pairs

VARIANTS = [
    ("a", falcon_512, None),
    ("b", falcon_1024, None),
    ("a", falcon_padded_512, 666),
    ("b", falcon_padded_1024, 1280),
]


@pytest.mark.parametrize(("key", "library", "size"), VARIANTS)
def test_pqcrypto_accepts_ours_and_we_accept_its(each, key, library, size):
    files = {str(length): random.Random(length).randbytes(length) for length in (0, 1, 95, 96, 97, 262_144, 700_001)}
    tree = make_tree(each.folder / "firmware", files)
    [(secret, public)] = raw_key_pairs(each.folder / f"{key}.key")
    each.sign(tree, "--raw", *(["--pad"] if size else []), keys=key)
    for name, content in files.items():
        signature = (tree / f"{name}.falcon").read_bytes()
        assert library.verify(public, content, signature)
        assert size in (None, len(signature))
        (tree / f"{name}.falcon").write_bytes(library.sign(secret, content))
    assert each.verify(tree, "--raw", keys="cba").counts == {"valid": 7}


def test_tampered_extra_and_missing_files_are_named_and_a_name_is_not_bound(each, tree):
    each.sign(tree, "--raw")
    flip_byte(tree / "boot/app.bin", -1)
    (tree / "extra").write_text("x")
    (tree / "boot/old/empty.falcon").write_bytes(b"9")
    for ending in ("", ".falcon"):
        (tree / f"boot.txt{ending}").rename(tree / f"moved{ending}")
    assert each.verify(tree, "--raw", expect=1).failures == {
        "boot/app.bin": "invalid",
        "extra": "unsigned",
        "boot/old/empty": "malformed",
    }
    (tree / "VERSION").unlink()
    assert each.verify("tree/VERSION", "--raw", expect=1).failures == {"VERSION": "missing"}


def test_signing_again_keeps_good_signatures_of_the_right_form(tool, tree):
    tool.sign(tree, "--raw")
    flip_byte(tree / "VERSION")
    assert tool.sign(tree, "--raw").counts == {"signed": 1, "unchanged": 3}
    tool.sign(tree, "--raw", "--pad")
    assert {(tree / f"{name}.falcon").stat().st_size for name in FILES} == {666}
    assert tool.sign(tree, "--raw", keys="c").counts == {"signed": 4}
    (tree / "VERSION.falcon").write_text("a story about a bird")
    assert tool.sign(tree, "--raw", expect=2).failures == {"VERSION": "error"}


def test_a_raw_message_cannot_pass_for_a_statement(tool):
    message = b"falcongpu/1\nanything"
    (tool.folder / "forged").write_bytes(message)
    assert "falcongpu/" in tool.sign("forged", "--raw", expect=2).errors
    assert not (tool.folder / "forged.falcon").exists()
    (tool.folder / "forged.falcon").write_bytes(falcon_512.sign(raw_key_pairs(tool.folder / "a.key")[0][0], message))
    assert tool.verify("forged", "--raw", expect=1).failures == {"forged": "invalid"}


def test_raw_takes_one_key_and_no_links(tool, tree):
    assert "one key" in tool.sign(tree, "--raw", keys="ac", expect=2).errors
    (tree / "link").symlink_to("VERSION")
    assert tool.sign(tree, "--raw", expect=2).failures == {"link": "error"}


def test_retries_read_the_file_again(tool):
    """About one Falcon-1024 attempt in a thousand is too long."""
    tree = make_tree(tool.folder / "many", {str(i): str(i).encode() for i in range(5000)})
    assert tool.sign(tree, "--raw", keys="b").counts == {"signed": 5000}
    assert max(path.stat().st_size for path in tree.glob("*.falcon")) <= 1280
    assert tool.verify(tree, "--raw", keys="b").counts == {"valid": 5000}


@pytest.mark.parametrize("mode", [[], ["--raw"]], ids=["sidecars", "raw"])
def test_a_large_file_takes_no_more_memory(tool, tree, mode):
    with open(tree / "image", "wb") as image:
        image.truncate(300 << 20)
    assert tool.peak_megabytes("sign", "-k", "a.key", "--threads", "2", tree, *mode) < 100
    assert tool.peak_megabytes("verify", "-p", "a.pub", "--threads", "2", tree, *mode) < 100
