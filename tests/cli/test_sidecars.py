import base64
import hashlib
import json
import os

import pytest
from support import (
    FILES,
    FIXTURES,
    LIBRARIES,
    SAVED_FORMS,
    fingerprint,
    flip_byte,
    make_tree,
    raw_key_pairs,
    raw_public_keys,
    read_lines,
    snapshot,
    statement,
    write_lines,
)


@pytest.mark.parametrize(("key", "hash_name"), [("a", "sha256"), ("b", "sha512")])
def test_a_tree_is_signed_in_lines_that_pqcrypto_accepts(each, tree, key, hash_name):
    signed = each.sign(tree, "--note", 'v1 "é"\n', keys=key)
    assert list(signed.statuses.items()) == [(name, "signed") for name in sorted(FILES)]
    assert signed.report["backend"] == each.backend
    public_key = raw_public_keys(each.folder / f"{key}.pub")[0]
    for name, content in FILES.items():
        [line] = read_lines(tree / f"{name}.fsig")
        assert (line["name"], line["note"], line["digest"]) == (
            name,
            'v1 "é"\n',
            hashlib.new(hash_name, content).hexdigest(),
        )
        assert LIBRARIES[line["alg"]].verify(public_key, statement(line), base64.b64decode(line["sig"]))
    assert each.verify(tree, keys=key).report["files"][0] == {
        "name": "VERSION",
        "status": "valid",
        "key": fingerprint(each.folder / f"{key}.pub"),
        "hash": hash_name,
        "digest": hashlib.new(hash_name, FILES["VERSION"]).hexdigest(),
        "size": 4,
        "signers": [fingerprint(each.folder / f"{key}.pub")],
        "note": 'v1 "é"\n',
    }


def test_lines_signed_by_pqcrypto_verify(each, tree):
    each.sign(tree, keys="ab")
    secret = {
        "falcon-512": raw_key_pairs(each.folder / "a.key")[0][0],
        "falcon-1024": raw_key_pairs(each.folder / "b.key")[0][0],
    }
    for sidecar in tree.rglob("*.fsig"):
        lines = read_lines(sidecar)
        for line in lines:
            line["note"] = "theirs"
            line["sig"] = base64.b64encode(LIBRARIES[line["alg"]].sign(secret[line["alg"]], statement(line))).decode()
        write_lines(sidecar, lines)
    for key in "ab":
        assert each.verify(tree, "--note", "theirs", keys=key).counts == {"valid": 4}


def test_tampered_missing_extra_and_renamed_files_are_each_named(each, tree):
    each.sign(tree)
    flip_byte(tree / "boot/app.bin", 4000)
    (tree / "VERSION").unlink()
    (tree / "extra").write_text("x")
    for ending in ("", ".fsig"):
        (tree / f"boot.txt{ending}").rename(tree / f"moved.txt{ending}")
    result = each.verify(tree, expect=1)
    assert result.failures == {
        "boot/app.bin": "changed",
        "VERSION": "missing",
        "extra": "unsigned",
        "moved.txt": "renamed",
    }
    assert all(f"{status}: {name}:" in result.errors for name, status in result.failures.items())
    assert result.errors.count("hint:") == 4


def test_the_outside_tree_verifies(each, outside):
    folder = outside / "vectors/format"
    assert each.verify("-p", folder / "signer.pub", folder / "tree", "--note", "release 1.0.0", keys="").counts == {
        "valid": 3
    }


@pytest.mark.parametrize("key", "ab")
@pytest.mark.parametrize(
    "mode", [[], ["--raw"], ["--bundle", FIXTURES / "format-1/bundle.fsig"]], ids=["sidecars", "raw", "bundle"]
)
def test_stored_samples_of_format_1_verify(tool, key, mode):
    folder = FIXTURES / "format-1" / (f"raw-{key}" if mode == ["--raw"] else "tree")
    assert tool.verify(*mode, folder, keys=key).counts == {"valid": 1 if mode == ["--raw"] else 2}


def test_a_moved_tree_verifies_and_an_untrusted_one_does_not(tool, tree):
    tool.sign(tree)
    moved = tree.rename(tool.folder / "elsewhere")
    assert tool.verify(moved, keys="ca").counts == {"valid": 4}
    result = tool.verify(moved, keys="c", expect=1)
    assert result.counts == {"untrusted": 4}
    assert result.report["files"][0]["key"] == fingerprint(tool.folder / "a.pub")


def test_the_note_is_bound(tool, tree):
    tool.sign(tree, "--note", "1.0")
    result = tool.verify(tree, "--note", "2.0", expect=1)
    assert result.counts == {"wrong-note": 4}
    assert "1.0" in result.report["files"][0]["detail"]
    assert tool.verify(tree, "--note", "", expect=1).counts == {"wrong-note": 4}


@pytest.mark.parametrize(
    ("member", "value", "status"),
    [
        ("note", "forged", "invalid"),
        ("name", "other", "invalid"),
        ("digest", "0" * 64, "invalid"),
        ("kind", "link", "invalid"),
        ("alg", "falcon-1024", "malformed"),
        ("hash", "md5", "malformed"),
        ("name", "../VERSION", "malformed"),
        ("name", "/VERSION", "malformed"),
        ("name", "a//b", "malformed"),
        ("name", "a\0b", "malformed"),
        ("name_base64", "VkVSU0lPTg==", "malformed"),
        ("sig", "", "malformed"),
        ("sig", "not base64!", "malformed"),
        ("sig", 7, "malformed"),
        ("format", "falcongpu/2", "malformed"),
    ],
)
def test_an_altered_line_fails_alone(tool, tree, member, value, status):
    tool.sign(tree)
    write_lines(tree / "VERSION.fsig", [{**read_lines(tree / "VERSION.fsig")[0], member: value}])
    result = tool.verify(tree, expect=1)
    assert result.failures == {"VERSION": status}
    assert "VERSION.fsig" in result.errors
    assert member != "format" or value in result.errors


BROKEN = {
    "empty": (lambda line: b"", "is empty"),
    "cut short": (lambda line: line[:400], "ends too soon"),
    "repeated member": (lambda line: line.replace(b'"note":""', b'"note":"","note":""'), "repeated"),
    "nested": (lambda line: b"[" * 100_000, "nested"),
    "utf-16": (lambda line: line.decode().encode("utf-16"), "UTF-16"),
    "text after a NUL": (lambda line: line.rstrip() + b"\0x\n", "NUL"),
    "huge": (lambda line: line + b" " * (17 << 20), "16 MiB"),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_sidecar_is_malformed_with_its_cause(tool, tree, kind):
    tool.sign(tree)
    damage, cause = BROKEN[kind]
    (tree / "VERSION.fsig").write_bytes(damage((tree / "VERSION.fsig").read_bytes()))
    result = tool.verify(tree, expect=1)
    assert result.failures == {"VERSION": "malformed"}
    assert cause in result.errors


RESPELLED = {
    **SAVED_FORMS,
    "reordered and spaced": lambda text: "".join(
        json.dumps(json.loads(line), sort_keys=True) + "\n" for line in text.splitlines()
    ),
    "pretty": lambda text: "".join(json.dumps(json.loads(line), indent=2) + "\n" for line in text.splitlines()),
    "unknown member": lambda text: text.replace('{"format"', '{"later":{"a":[1]},"format"'),
    "upper-case hex": lambda text: "".join(
        json.dumps({**line, "key": line["key"].upper(), "digest": line["digest"].upper()}) + "\n"
        for line in map(json.loads, text.splitlines())
    ),
}


@pytest.mark.parametrize("form", RESPELLED)
def test_sidecars_and_bundles_read_the_same_however_they_were_saved(tool, tree, form):
    tool.sign(tree, "--bundle", "all.fsig", "--sidecars", keys="ab")
    for path in [*tree.rglob("*.fsig"), tool.folder / "all.fsig"]:
        path.write_bytes(RESPELLED[form](path.read_text()).encode())
    before = snapshot(tree)
    assert tool.verify(tree, keys="b").counts == {"valid": 4}
    assert tool.verify(tree, "--bundle", "all.fsig", keys="b").counts == {"valid": 4}
    assert tool.sign(tree).counts == {"unchanged": 4}
    assert snapshot(tree) == before
    assert tool.sign(tree, "--bundle", "all.fsig").counts == {"unchanged": 4}
    assert tool.verify(tree, "--bundle", "all.fsig", keys="b").counts == {"valid": 4}


def test_signing_again_goes_by_content_and_never_by_time(each, tree):
    each.sign(tree)
    before = snapshot(tree)
    stamp = (tree / "VERSION").stat()
    flip_byte(tree / "VERSION")
    os.utime(tree / "VERSION", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    os.utime(tree / "boot.txt", (1, 1))
    forged = read_lines(tree / "boot/old/empty.fsig")[0]
    write_lines(tree / "boot/old/empty.fsig", [{**forged, "sig": read_lines(tree / "boot.txt.fsig")[0]["sig"]}])
    assert each.sign(tree).statuses == {
        "VERSION": "signed",
        "boot.txt": "unchanged",
        "boot/app.bin": "unchanged",
        "boot/old/empty": "signed",
    }
    assert snapshot(tree)["boot.txt.fsig"] == before["boot.txt.fsig"]
    assert each.verify(tree).counts == {"valid": 4}


@pytest.mark.parametrize("change", [["--note", "new"], ["--hash", "sha512"], ["--force"]])
def test_another_note_or_hash_or_force_signs_anew(tool, tree, change):
    tool.sign(tree)
    assert tool.sign(tree, *change).counts == {"signed": 4}
    assert len(read_lines(tree / "VERSION.fsig")) == 1


def test_rotation_keeps_other_keys_lines_while_they_hold(tool, tree):
    tool.sign(tree, keys="b")
    flip_byte(tree / "VERSION")
    result = tool.sign(tree, keys="ac")
    assert len(result.report["warnings"]) == 1
    assert "VERSION: dropped" in result.errors
    assert tool.verify(tree, keys="b", expect=1).failures == {"VERSION": "untrusted"}
    for keys in ("a", "c", "ab"):
        assert tool.verify(tree, keys=keys).counts == {"valid": 4}


def test_a_damaged_sidecar_is_replaced_but_another_file_in_its_place_is_not(tool, tree):
    tool.sign(tree)
    (tree / "VERSION.fsig").write_bytes((tree / "VERSION.fsig").read_bytes()[:300])
    (tree / "boot.txt.fsig").write_text("my notes")
    result = tool.sign(tree, expect=2)
    assert (result.statuses["VERSION"], result.failures) == ("signed", {"boot.txt": "error"})
    assert (tree / "boot.txt.fsig").read_text() == "my notes"
    tool.sign(tree, "--force")
    tool.verify(tree)


def test_prune_removes_orphans_and_nothing_else(tool, tree):
    tool.sign(tree, "--bundle", "bundle", "--sidecars")
    (tool.folder / "bundle").rename(tree / "release.fsig")
    (tree / "VERSION").unlink()
    make_tree(tree, {"data.fsig": b"not a signature", "copy.fsig": (tree / "boot.txt.fsig").read_bytes()})
    assert "--prune" in tool.sign(tree).errors
    assert tool.verify(tree, expect=1).failures == {"VERSION": "missing"}
    assert tool.sign(tree, "--prune").report["pruned"] == ["VERSION.fsig"]
    assert set(tool.verify(tree).statuses) == {*FILES, "data.fsig", "copy.fsig"} - {"VERSION"}
    assert (tree / "release.fsig").exists()


def test_many_files_fill_several_batches(each):
    tree = make_tree(each.folder / "many", {f"{i % 7}/{i}": str(i).encode() for i in range(3000)})
    assert each.sign(tree, "--threads", "3", "--bundle", "all.fsig", "--sidecars").counts == {"signed": 3000}
    flip_byte(tree / "3/2999")
    for mode in ([], ["--bundle", "all.fsig"]):
        assert each.verify(tree, "--threads", "3", *mode, expect=1).failures == {"3/2999": "changed"}
