import base64
import contextlib
import json
import os
import random
import subprocess
import time

import pytest
from support import FIXTURES, SAVED_FORMS, fingerprint, make_tree, pem_blocks, raw_key_pairs, raw_public_keys, snapshot


@pytest.mark.parametrize(("algorithm", "size"), [("falcon-512", 897), ("falcon-1024", 1793)])
def test_a_new_key_is_private_and_works(each, tree, algorithm, size):
    output = each.run("keygen", "-o", "n", "-a", algorithm).output
    assert fingerprint(each.folder / "n.pub") in output
    assert (each.folder / "n.key").stat().st_mode & 0o777 == 0o600
    assert len(raw_public_keys(each.folder / "n.pub")[0]) == size
    each.sign(tree, keys="n")
    each.verify(tree, keys="n")


@pytest.mark.parametrize("taken", ["n.key", "n.pub"])
def test_keys_are_never_overwritten(tool, taken):
    (tool.folder / taken).write_text("precious")
    before = snapshot(tool.folder)
    assert taken in tool.run("keygen", "-o", "n", expect=2).errors
    assert snapshot(tool.folder) == before


def test_keys_are_written_in_oqs_providers_layout(tool, outside):
    for ours, theirs in (("a", "oqs-falcon512"), ("b", "oqs-falcon1024")):
        for ending, payload in (("key", 2178 if ours == "a" else 4098), ("pub", 897 if ours == "a" else 1793)):
            [mine], [model] = (
                pem_blocks(tool.folder / f"{ours}.{ending}"),
                pem_blocks(outside / f"vectors/keys/{theirs}.{ending}.pem"),
            )
            assert mine[:-payload] == model[:-payload]


def test_outside_keys_are_read_in_every_form(tool, outside):
    folder = outside / "vectors/keys"
    index = json.loads((folder / "index.json").read_text())
    assert len(index) == 9
    for entry in index:
        make_tree(
            tool.folder,
            {
                "m": bytes.fromhex(entry["msg"]),
                "m.falcon": bytes.fromhex(entry["sig"]),
                "r.pub": bytes.fromhex(entry["pk"]),
                "r.key": bytes.fromhex(entry["sk"]),
            },
        )
        tool.verify("--raw", "m", "-p", folder / entry["public_file"], keys="")
        for secret in (folder / entry["private_file"], "r.key"):
            tool.sign(
                "m", "--force", "-k", secret, "--password-env", "P", keys="", env={"P": entry.get("password", "unused")}
            )
            tool.verify("m", keys="r")


@pytest.mark.parametrize("stored", ["encrypted.key", "bouncycastle-layout.key"])
def test_stored_samples_of_key_a_open(tool, stored):
    result = tool.run("inspect", FIXTURES / "format-1" / stored, "--password-env", "P", env={"P": "test"})
    assert fingerprint(tool.folder / "a.pub") in result.output


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_pem_reads_the_same_however_it_was_saved(tool, tree, form):
    for ending in ("key", "pub"):
        (tool.folder / f"s.{ending}").write_bytes(SAVED_FORMS[form]((tool.folder / f"a.{ending}").read_text()).encode())
    tool.sign(tree, keys="s")
    assert tool.verify(tree, keys="s").report["files"][0]["key"] == fingerprint(tool.folder / "a.pub")


def test_keys_come_from_a_variable_a_descriptor_a_joined_file_or_a_folder(tool, tree):
    text = {name: (tool.folder / name).read_bytes() for name in ("a.key", "b.key", "c.key", "a.pub", "b.pub", "c.pub")}
    tool.sign(tree, "--key-env", "KEY", keys="", env={"KEY": text["a.key"].decode().strip()})
    reading, writing = os.pipe()
    os.write(writing, text["b.key"])
    os.close(writing)
    tool.sign(tree, "-k", f"/dev/fd/{reading}", keys="", pass_fds=[reading])
    os.close(reading)
    tool.sign(tree, "-k", "-", keys="", stdin=text["c.key"] + text["a.key"])
    for key in "abc":
        tool.verify(tree, keys=key)
    make_tree(tool.folder / "ring", text)
    assert tool.sign(tree, "-k", "ring", keys="").counts == {"unchanged": 4}
    tool.verify(tree, "-p", "ring", keys="")


def test_an_encrypted_key_needs_its_password(tool, tree):
    (tool.folder / "password").write_bytes("\ufeffcorrect hörse \r\nsecond line\n".encode())
    tool.run("keygen", "-o", "e", "--password-file", "password")
    structure = subprocess.run(
        ["openssl", "asn1parse", "-in", tool.folder / "e.key"], capture_output=True, text=True, check=True
    ).stdout
    assert all(word in structure for word in ("PBES2", "hmacWithSHA256", "aes-256-cbc"))
    tool.sign(tree, "--password-env", "P", keys="e", env={"P": "correct hörse "})
    tool.sign(tree, "--password-file", "-", keys="e", stdin="correct hörse ".encode())
    tool.verify(tree, keys="e")
    assert "password is wrong" in tool.sign(tree, "--password-env", "P", keys="e", env={"P": "guess"}, expect=2).errors
    unattended = tool.sign(tree, keys="e", expect=2).errors
    assert "--password-file" in unattended
    assert "--password-env" in unattended


@pytest.mark.parametrize(
    "option", [["--password-env", "NOT_SET"], ["--password-file", "/dev/null"], ["--ask-password"]]
)
def test_a_password_that_is_asked_for_is_never_dropped(tool, option):
    tool.run("keygen", "-o", "n", *option, expect=2)
    assert not list(tool.folder.glob("n.*"))


def test_a_secret_given_by_mistake_is_not_echoed(tool, tree):
    key = (tool.folder / "a.key").read_text()
    for arguments in (
        ["--key-env", key],
        ["-k", key],
        [key],
        ["-k", FIXTURES / "format-1/encrypted.key", "--password-env", "hunter2"],
    ):
        result = tool.sign(tree, *arguments, keys="", expect=2)
        assert not any(secret in result.errors + result.output for secret in (key.splitlines()[2], "hunter2"))


def test_bad_keys_are_refused_by_name_and_cause(tool, tree):
    pem = (tool.folder / "a.key").read_bytes()
    [(secret, _)] = raw_key_pairs(tool.folder / "a.key")
    rows = pem.splitlines(keepends=True)
    cases = {
        b"": "empty",
        b"hello\n": "not a Falcon key",
        b"\1" + random.Random(1).randbytes(100_000): "not a Falcon key",
        pem[:900]: "cut short",
        pem + pem[:900]: "cut short",
        pem.replace(b"\n", b" "): "line breaks",
        pem.decode().encode("utf-16"): "UTF-16",
        b"".join([*rows[:5], rows[6], *rows[6:]]): "damaged",
        b"".join([*rows[:-4], rows[-5], *rows[-3:]]): "does not belong",
        secret[:-1]: "1280 bytes, expected 1281",
        (tool.folder / "a.pub").read_bytes(): "is a public key",
        subprocess.run(
            ["openssl", "genpkey", "-algorithm", "ed448"], capture_output=True, check=True
        ).stdout: "ED448, not Falcon",
    }
    for content, cause in cases.items():
        (tool.folder / "x.key").write_bytes(content)
        errors = tool.sign(tree, keys="x", expect=2).errors
        assert all(part in errors for part in ("x.key", cause, "hint:"))
    assert "is a secret key" in tool.verify(tree, "-p", "a.key", keys="", expect=2).errors
    assert "not a Falcon key" in tool.verify(tree, "-p", "/dev/zero", keys="", expect=2).errors


@pytest.mark.parametrize("source", ["file", "folder", "variable"])
@pytest.mark.parametrize("after_a_key", [False, True], ids=["alone", "after a key"])
def test_a_key_cut_in_its_first_line_never_means_any_key(tool, tree, source, after_a_key):
    """tests/unit/key_file_test.cpp cuts at every other place."""
    record = json.loads(tool.run("sign", "-k", "c.key", "--records", "-", stdin=b'{"message":""}').output)
    stranger = base64.b64encode(raw_public_keys(tool.folder / "c.pub")[0]).decode()
    records = json.dumps({"message": "", "sig": record["sig"], "public_key": stranger}).encode()
    tool.run("verify", "--records", "-", stdin=records)
    tool.sign(tree)
    for ending, verb, option in (("pub", "verify", "-p"), ("key", "sign", "-k")):
        whole = (tool.folder / f"a.{ending}").read_bytes()
        for cut in (b"-", b"-----", b"-----BEG\n", b"-----BEGIN", b"-----BEGIN ", b"-----BEGIN \n", b"-----BEGIN P"):
            text = whole * after_a_key + cut
            make_tree(tool.folder / ending, {"good": whole, "cut": text})
            given = {"file": [option, f"{ending}/cut"], "folder": [option, ending], "variable": ["--key-env", "cut"]}
            for work in (["--records", "-"], [tree]):
                result = tool.run(verb, *given[source], *work, stdin=records, env={"cut": text.decode()}, expect=2)
                assert (result.output, "cut" in result.errors) == ("", True)


def test_a_cut_key_among_the_files_is_signed_like_any_other(tool):
    make_tree(tool.folder / "t", {"cut.key": b"-----BEGIN ", "more.key": (tool.folder / "b.key").read_bytes() + b"--"})
    result = tool.sign("t")
    [warning] = result.report["warnings"]
    assert (result.counts, "more.key lies among" in warning) == ({"signed": 2}, True)


@pytest.mark.parametrize("options", [[], ["-a", "falcon-1024"], ["--password-env", "PATH"]])
def test_no_more_keys_are_made_than_can_be_read(tool, options):
    tool.run("keygen", "-o", "one", *options)
    most = (16 << 30) // (tool.folder / "one.key").stat().st_size
    before = snapshot(tool.folder)
    for count, refused in ((most + 1, True), (most, False)):
        command = tool.command("keygen", "-o", "many", "--count", str(count), "--threads", "1", *options)
        with subprocess.Popen(command, cwd=tool.folder, stderr=subprocess.PIPE, text=True) as running:
            while running.poll() is None and not has_begun_writing(tool.folder):
                time.sleep(0.01)
            running.terminate()
            assert (f"at most {most:,} " if refused else "interrupted") in running.stderr.read()
        assert (running.returncode, snapshot(tool.folder)) == (2, before)


def has_begun_writing(folder):
    with contextlib.suppress(FileNotFoundError):
        return any(path.stat().st_size for path in folder.glob(".falcongpu-tmp-*"))


def test_an_exposed_secret_key_is_warned_of(tool, tree):
    assert tool.sign(tree).report["warnings"] == []
    (tool.folder / "a.key").chmod(0o644)
    make_tree(tree, {"boot/forgotten.key": (tool.folder / "b.key").read_bytes(), "keyboard.key": b"qwerty"})
    [readable, inside] = tool.sign(tree).report["warnings"]
    assert "a.key is readable by others" in readable
    assert "forgotten.key lies among" in inside
    assert "c.key lies among" in tool.sign(".", "--exclude", "*.key", "--bundle", "all.fsig", keys="c").errors


def test_inspect_describes_each_kind_of_file(tool, tree):
    tool.sign(tree, "--bundle", "all.fsig", "--sidecars", "--note", "\x1b[2J")
    tool.sign("tree/VERSION", "--raw", "--pad", keys="b")
    key = fingerprint(tool.folder / "a.pub")
    for path, words in {
        "a.pub": ["public key", "falcon-512", key],
        "a.key": ["secret key", key],
        FIXTURES / "format-1/encrypted.key": ["encrypted secret key"],
        "tree/boot/app.bin.fsig": ["sidecar", "boot/app.bin", key, r"\x1b[2J"],
        "all.fsig": ["bundle", "files:       4", "whole"],
        "tree/VERSION.falcon": ["raw signature", "falcon-1024", "1,280"],
    }.items():
        output = tool.run("inspect", path).output
        assert all(word in output for word in words), output
    tool.run("inspect", "tree/VERSION", expect=2)
