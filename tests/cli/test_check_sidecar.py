"""examples/check_sidecar.py has a Falcon verifier of its own."""

import json
import runpy
import subprocess
import sys

import pytest
from support import FIXTURES, SAVED_FORMS, SOURCE, flip_byte, read_lines, write_lines

SCRIPT = SOURCE / "examples/check_sidecar.py"


def check(tool, *arguments):
    """With no installed package in reach."""
    command = [sys.executable, "-I", "-S", SCRIPT, *arguments]
    done = subprocess.run(command, cwd=tool.folder, capture_output=True, text=True, check=False)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout + done.stderr


def check_verdicts(path):
    verify, cases = runpy.run_path(str(SCRIPT))["verify"], read_lines(path)
    found = [verify(*(bytes.fromhex(case[member]) for member in ("pk", "msg", "sig"))) for case in cases]
    assert cases
    assert found == [case.get("valid", True) for case in cases]


def test_our_own_known_verdicts():
    check_verdicts(FIXTURES / "verdicts.jsonl")


@pytest.mark.parametrize("name", ["invalid", "boundary", "interop", "kat-512", "kat-1024"])
def test_outside_known_verdicts(outside, name):
    check_verdicts(outside / f"vectors/{name}.jsonl")


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_files_as_people_save_them(tool, tree, form):
    tool.sign(tree, keys="ab")
    for path in (tree / "VERSION.fsig", tool.folder / "b.pub"):
        path.write_bytes(SAVED_FORMS[form](path.read_text()).encode())
    assert check(tool, "b.pub", "tree/VERSION") == (0, "valid: 'VERSION', note ''\n")


def test_each_refusal_names_its_cause(tool, tree):
    tool.sign(tree, "--note", "v1")
    sidecar = tree / "VERSION.fsig"
    [line] = read_lines(sidecar)
    sidecar.write_text(json.dumps(line, indent=2))
    assert check(tool, "a.pub", "tree/VERSION", "v1")[0] == 0
    assert check(tool, "a.pub", "tree/VERSION", "") == (1, "rejected: it was signed with the note 'v1'\n")
    assert check(tool, "c.pub", "tree/VERSION") == (1, "rejected: this key has not signed it\n")
    assert check(tool, "a.key", "tree/VERSION") == (2, "error: a.key holds no Falcon public key in PEM\n")
    for member, value in {"note": "v2", "alg": "falcon-1024", "kind": "link", "format": "falcongpu/2"}.items():
        write_lines(sidecar, [line | {member: value}])
        assert check(tool, "a.pub", "tree/VERSION")[0] == 1
    for content in (
        b"",
        b"[]",
        b"{",
        b'{"key":1}',
        b"[" * 100_000,
        json.dumps(line).encode("utf-16"),
        b'{"note":"",' + json.dumps(line).encode()[1:],
    ):
        sidecar.write_bytes(content)
        assert check(tool, "a.pub", "tree/VERSION")[0] == (2 if content else 1)
    flip_byte(tree / "boot.txt")
    assert check(tool, "a.pub", "tree/boot.txt") == (1, "rejected: the file has changed since it was signed\n")


def test_a_key_that_is_commented_out_is_not_trusted(tool, tree):
    tool.sign(tree)
    retired = "".join(f"# {line}\n" for line in (tool.folder / "a.pub").read_text().splitlines())
    (tool.folder / "keys").write_text((tool.folder / "c.pub").read_text() + retired)
    assert check(tool, "keys", "tree/VERSION")[0] == 1


def test_a_serial_is_shown_and_an_expiry_is_heeded(tool, tree, outside):
    tool.sign(tree, "--serial", "0")
    assert check(tool, "a.pub", "tree/VERSION") == (0, "valid: 'VERSION', note '', serial 0\n")
    vectors = outside / "vectors/format-2"
    (tree / "VERSION").write_bytes((vectors / "tree/VERSION").read_bytes())
    for name, status in {"current": 0, "expired": 1, "expiry-edited": 1}.items():
        write_lines(tree / "VERSION.fsig", read_lines(vectors / f"{name}.fsig")[:1])
        assert check(tool, vectors / "a.pub", "tree/VERSION")[0] == status
