"""key public, key password, keygen --names, inspect --json, and keys in other forms."""

import base64
import json
import os
import stat

import pytest
from support import FIXTURES, SAVED_FORMS, fingerprint, pem_blocks, raw_key_pairs, raw_public_keys, shell, snapshot

PASSWORDS = {"OLD": "old one", "NEW": "new one"}


def inspected(tool, *arguments, **options):
    return json.loads(tool.run("inspect", "--json", *arguments, **options).output)


def test_key_public(tool):
    tool.run("keygen", "-o", "e", "-a", "ed25519", "--count", "2", "--password-env", "OLD", env=PASSWORDS)
    tool.run("key", "public", "e.key", "-o", "again.pub", "--password-env", "OLD", env=PASSWORDS)
    assert (tool.folder / "again.pub").read_text() == (tool.folder / "e.pub").read_text()
    assert (
        tool.run("key", "public", "-", stdin=(tool.folder / "b.key").read_bytes()).output
        == (tool.folder / "b.pub").read_text()
    )
    before = snapshot(tool.folder)
    for arguments in (
        ["a.key", "-o", "a.key"],
        ["a.key", "-o", "b.pub"],
        ["e.key", "-o", "new"],
        ["absent", "-o", "new"],
    ):
        tool.run("key", "public", *arguments, expect=2)
    assert snapshot(tool.folder) == before


def test_a_password_is_set_changed_and_removed(tool):
    tool.run("keygen", "-o", "e", "-a", "ed25519")
    plain = "".join((tool.folder / name).read_text() for name in ("a.key", "b.pub", "e.key", "a.key"))
    (tool.folder / "real.key").write_text(plain)
    (tool.folder / "real.key").chmod(0o640)
    (tool.folder / "k.key").symlink_to("real.key")
    tool.run("key", "password", "k.key", "--new-password-env", "OLD", env=PASSWORDS)
    tool.run(
        "key",
        "password",
        "k.key",
        "--password-env",
        "OLD",
        "--new-password-file",
        "-",
        stdin=b"new one\r\n",
        env=PASSWORDS,
    )
    assert (tool.folder / "k.key").read_text().count("BEGIN ENCRYPTED") == 3
    assert stat.S_IMODE((tool.folder / "real.key").stat().st_mode) == 0o640
    tool.run("sign", "-k", "k.key", "a.pub", "--password-env", "OLD", env=PASSWORDS, expect=2)
    tool.run("key", "password", "k.key", "--password-env", "NEW", "--remove", env=PASSWORDS)
    assert (tool.folder / "k.key").is_symlink()
    assert (tool.folder / "real.key").read_text() == plain
    assert stat.S_IMODE((tool.folder / "real.key").stat().st_mode) == 0o600


def test_a_password_change_that_is_refused_changes_nothing(tool):
    (tool.folder / "e.key").write_bytes((FIXTURES / "format-1/encrypted.key").read_bytes())
    (tool.folder / "noted.key").write_text("# the release key\n" + (tool.folder / "a.key").read_text())
    (tool.folder / "empty").touch()
    before = snapshot(tool.folder)
    for arguments, cause in [
        (["e.key", "--password-env", "OLD", "--remove"], "password is wrong"),
        (["a.key", "--new-password-file", "a.key"], "its own password"),
        (["a.key"], "--new-password-file"),
        (["a.key", "--new-password-file", "empty"], "is empty"),
        (["a.key", "--new-password-env", "UNSET"], "not set"),
        (["a.key", "--new-password-env", "NEW", "--remove"], "only one"),
        (["a.pub", "--new-password-env", "NEW"], "only public keys"),
        (["noted.key", "--new-password-env", "NEW"], "noted.key:1"),
        (["-", "--remove"], "must be a file"),
    ]:
        assert cause in tool.run("key", "password", *arguments, env=PASSWORDS, expect=2).errors
    assert snapshot(tool.folder) == before
    os.link(tool.folder / "a.key", tool.folder / "copy")
    assert "hard links" in tool.run("key", "password", "a.key", "--new-password-env", "NEW", env=PASSWORDS).errors


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_pair_for_each_name(each, form):
    (each.folder / "names").write_bytes(SAVED_FORMS[form]("# lot 1\nSN-001\nhall sensor é\n-x\n").encode())
    each.run("keygen", "-o", "fleet", "--names", "names")
    stems = [each.folder / "fleet" / name for name in ("SN-001", "hall sensor é", "-x")]
    assert len(snapshot(each.folder / "fleet")) == 6
    for stem in stems:
        assert stat.S_IMODE(stem.with_suffix(".key").stat().st_mode) == 0o600
        assert [raw_key_pairs(stem.with_suffix(".key"))[0][1]] == raw_public_keys(stem.with_suffix(".pub"))
    assert len({fingerprint(stem.with_suffix(".pub")) for stem in stems}) == 3


@pytest.mark.parametrize(
    ("names", "cause"),
    [(b"x\nX\n", ":2: "), (b"x\n../y\n", "slash"), (b"x\n.y\n", "dot"), (b"x\ny\tz\n", "control"), (b"\n", "no names")]
    + [
        ("x\n".encode("utf-16"), "UTF-16"),
        (b"x\n" + b"y" * 252, "longer"),
        (b"x\nb\n", "already exists"),
        (b"x # lab\n", "comment"),
    ],
)
def test_one_bad_name_makes_no_key(tool, names, cause):
    before = snapshot(tool.folder)
    assert cause in tool.run("keygen", "-o", ".", "--names", "-", stdin=names, expect=2).errors
    assert snapshot(tool.folder) == before


def test_inspect_as_json(tool, tree):
    key = fingerprint(tool.folder / "a.pub")
    assert inspected(tool, "a.key")["keys"] == [{"type": "secret key", "algorithm": "falcon-512", "fingerprint": key}]
    assert inspected(tool, FIXTURES / "format-1/encrypted.key")["keys"][0]["fingerprint"] is None
    note = 'a "note"\n\x1b'
    tool.sign(tree, "--bundle", "all.fsig", "--sidecars", "--note", note, "--serial", "1234", "--expires", "2099-01-01")
    terms = {"algorithm": "falcon-512", "key": key, "note": note, "serial": 1234, "expires": "2099-01-01T00:00:00Z"}
    assert inspected(tool, "all.fsig") == {
        "format": "falcongpu-inspect/1",
        "type": "bundle",
        "verified": False,
        "keys": [terms | {"files": 4, "seals": 1, "structure": "whole"}],
    }
    assert inspected(tool, "tree/VERSION.fsig")["keys"][0].items() > (terms | {"name": "VERSION"}).items()
    assert "serial:      1234\n" in tool.run("inspect", "all.fsig").output
    tool.sign("--raw", "--pad", "tree/VERSION")
    assert inspected(tool, "tree/VERSION.falcon")["size"] == 666


def test_keys_in_der_are_read_and_protected(tool):
    shell("openssl", "genpkey", "-algorithm", "ed25519", "-outform", "DER", "-out", "e.der", cwd=tool.folder)
    tool.run("key", "public", "e.der", "-o", "e.pub")
    (tool.folder / "secret.der").write_bytes(pem_blocks(FIXTURES / "format-1/encrypted.key")[0])
    (tool.folder / "public.der").write_bytes(pem_blocks(tool.folder / "a.pub")[0])
    tool.run("sign", "-k", "secret.der", "-k", "e.der", "--password-env", "P", "b.pub", env={"P": "test"})
    assert len(tool.verify("b.pub", "-p", "public.der", keys="e").report["files"][0]["signers"]) == 2
    tool.run("verify", "-p", "a.pub", "b.pub", "--report", "secret.der", expect=2)
    tool.run("sign", "-k", "a.key", "b.pub", "--force", "--bundle", "e.der", expect=2)


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_a_key_file_in_base64_in_a_variable(tool, encode):
    for content in ((tool.folder / "a.key").read_bytes(), pem_blocks(tool.folder / "a.key")[0]):
        tool.run("sign", "--key-env", "K", "--force", "b.pub", env={"K": encode(content).decode()})
        tool.verify("b.pub")
        text = encode(content).decode()
        assert text[100:120] not in tool.run("sign", "-k", text, "b.pub", expect=2).errors
    errors = tool.run("sign", "--key-env", "K", "b.pub", env={"K": "c2VjcmV0"}, expect=2).errors
    assert "base64" in errors
    assert "c2VjcmV0" not in errors


@pytest.mark.parametrize("degree", [512, 1024])
def test_keys_with_falcon_s_first_oids(tool, degree):
    stem = FIXTURES / f"first-oids/falcon-{degree}"
    tool.run("sign", "-k", f"{stem}.key", "a.pub")
    tool.verify("a.pub", "-p", f"{stem}.pub", keys="")


@pytest.mark.parametrize(("name", "headers"), [("a", ("0x59", "0x09")), ("b", ("0x5a", "0x0a"))])
def test_a_raw_key_without_its_header_is_named(tool, name, headers):
    for raw, header in zip(raw_key_pairs(tool.folder / f"{name}.key")[0], headers, strict=True):
        (tool.folder / "short").write_bytes(raw[1:])
        errors = tool.run("inspect", "short", expect=2).errors
        assert "without its header byte" in errors
        assert header in errors


@pytest.mark.parametrize("option", ["--json", "--plot"])
def test_bench_overwrites_no_key(tool, option):
    before = snapshot(tool.folder)
    tool.run("bench", "--operation", "verify", "--seconds", "0.01", option, "a.key", expect=2)
    assert snapshot(tool.folder) == before
