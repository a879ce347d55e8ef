"""Each fault in turn: none releases a bad signature, passes an unchecked file or damages an earlier output."""

import base64
import json
import os
import subprocess

import pytest
from seam import FAULTY, in_turn, needs_seam, run_faulty
from support import (
    BINARY,
    FILES,
    LIBRARIES,
    Tool,
    flip_byte,
    make_tree,
    raw_public_keys,
    read_lines,
    snapshot,
    statement,
    write_lines,
)

pytestmark = needs_seam
LAYOUTS = {"sidecars": [], "bundle": ["--bundle", "all.fsig"], "raw": ["--raw"]}
layouts = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
# Libraries do without some memory, and so does cleaning up. Whatever comes out must still be right.
SURVIVABLE = ("allocate", "openssl", "garble", "drop")
SIGN = ["sign", "-k", "a.key", "tree", "--threads", "1"]
VERIFY = ["verify", "-p", "a.pub", "tree", "--threads", "1"]


def assert_all_signatures_good(folder):
    """By another library, and whole."""
    falcon, key = LIBRARIES["falcon-512"], raw_public_keys(folder / "a.pub")[0]
    for path in folder.rglob("*.fsig"):
        lines = read_lines(path)
        assert lines[-1]["kind"] == ("seal" if path.name == "all.fsig" else "file")
        assert all(falcon.verify(key, statement(line), base64.b64decode(line["sig"])) for line in lines)
    for path in folder.rglob("*.falcon"):
        assert falcon.verify(key, path.with_suffix("").read_bytes(), path.read_bytes())


def assert_failed(result, fault):
    """A failed CUDA call in the clean-up, after all has been checked, is tried again."""
    kind = fault.partition(":")[0]
    events = [event for event, _ in result.log]
    if kind == "cuda" and result.exit != 2:
        at = events.index("failed")
        assert "freed" in (events[at - 2], *events[at + 1 : at + 2]) or result.log[at][1] == "cudaGetLastError", (
            result.log[at]
        )
    elif kind not in SURVIVABLE:
        assert result.exit == (-9 if kind == "kill" else 2), (fault, result.errors)
    assert kind == "openssl" or result.exit in (-9, 0, 1, 2), (fault, result.errors)


def signing_over_earlier_output(layout):
    def attempt(tool, fault):
        before = snapshot(tool.folder)
        result = run_faulty(tool, fault, *SIGN, *layout, "--force", "--report", "report.json")
        if not result.struck:
            assert result.exit == 0, result.errors
            return False
        assert_failed(result, fault)
        after = snapshot(tool.folder)
        assert set(after) >= set(before)
        assert_all_signatures_good(tool.folder)
        on_cpu = Tool(tool.folder, "cpu")
        if result.exit == 0:
            assert all(after[name] != before[name] for name in before if name.endswith((".fsig", ".falcon")))
        if result.exit < 0 or not fault.startswith(SURVIVABLE):
            on_cpu.run(*SIGN, *layout, "--report", "report.json")
            on_cpu.run(*VERIFY, *layout[:2])
        assert not list(tool.folder.rglob(".falcongpu-tmp-*")), fault
        return True

    return attempt


def verifying_a_forgery(layout):
    def attempt(tool, fault):
        result = run_faulty(tool, fault, *VERIFY, *layout, "--report", "-")
        assert result.exit != 0, fault
        if result.struck:
            assert_failed(result, fault)
        if result.output.endswith("]}\n"):
            assert not [
                f for f in json.loads(result.output)["files"] if (f["name"], f["status"]) == ("VERSION", "valid")
            ]
        return result.struck

    return attempt


def forge(tool, layout):
    """So that only Falcon can tell."""
    if layout == ["--raw"]:
        flip_byte(tool.folder / "tree/VERSION")
        return
    path = tool.folder / (layout[1] if layout else "tree/VERSION.fsig")
    lines = read_lines(path)
    signature = bytearray(base64.b64decode(lines[0]["sig"]))
    signature[20] ^= 1
    lines[0]["sig"] = base64.b64encode(signature).decode()
    write_lines(path, lines)


@layouts
@pytest.mark.parametrize("kind", ["random", "write", "sync", "rename", "read", "kill", "tree"])
def test_a_fault_while_signing(tool, tree, layout, kind):
    tool.run(*SIGN, *layout)
    in_turn(tool, kind, signing_over_earlier_output(layout))


@pytest.mark.parametrize(("kind", "step"), [("allocate", 1), ("openssl", 37)])
def test_memory_runs_out_while_signing(tool, tree, kind, step):
    layout = [*LAYOUTS["bundle"], "--sidecars"]
    tool.run(*SIGN, *layout)
    in_turn(tool, kind, signing_over_earlier_output(layout), step)


@layouts
@pytest.mark.parametrize("kind", ["read", "allocate"])
def test_a_fault_while_verifying(tool, tree, layout, kind):
    tool.run(*SIGN, *layout)
    forge(tool, layout)
    in_turn(tool, kind, verifying_a_forgery(layout))


@pytest.mark.parametrize("each", ["gpu"], indirect=True)
@pytest.mark.parametrize("kind", ["cuda", "garble", "drop", "tree"])
def test_a_fault_on_the_gpu(each, tree, kind):
    each.run(*SIGN)
    in_turn(each, kind, signing_over_earlier_output([]))
    if kind != "tree":
        forge(each, [])
        in_turn(each, kind, verifying_a_forgery([]), 3 if kind == "cuda" else 1)


@pytest.mark.parametrize("kind", ["random", "write", "sync", "rename", "kill"])
def test_a_fault_while_making_a_key(tool, tree, kind):
    def attempt(copy, fault):
        result = run_faulty(copy, fault, "keygen", "-o", "new", "--threads", "1")
        if result.struck:
            assert_failed(result, fault)
            made = sorted(path.name for path in copy.folder.glob("new.*"))
            assert made == [] or kind == "kill", fault
            assert copy.run("keygen", "-o", "new", expect=None).exit == (2 if made else 0)
            assert not list(copy.folder.glob(".falcongpu-tmp-*"))
            if "new.key" in made:
                copy.sign("tree", keys=["new"])
                copy.verify("tree", keys=["new"])
        return result.struck

    in_turn(tool, kind, attempt, 5 if kind == "random" else 1)


@layouts
@pytest.mark.parametrize("kind", ["rewrite", "grow"])
@pytest.mark.parametrize("size", [100, 1 << 20])
def test_a_file_that_changes_while_it_is_read_is_neither_signed_nor_passed(tool, layout, kind, size):
    for command in (SIGN, VERIFY):
        make_tree(tool.folder / "tree", {"file": bytes(size)})
        if command == VERIFY:
            tool.run(*SIGN, *layout)
        result = run_faulty(tool, f"{kind}:1", *command, *layout)
        assert (result.struck, result.exit) == (True, 2)
        assert "changed while it was being read" in result.errors
        assert command == VERIFY or not [*tool.folder.rglob("*.fsig"), *tool.folder.rglob("*.falcon")]


@pytest.mark.parametrize("options", [["tree/VERSION"], ["--manifest", "list"]], ids=["operand", "manifest"])
def test_a_rerun_clears_what_a_killed_run_left_beside_named_files(tool, tree, options):
    (tool.folder / "list").write_text("tree/VERSION\n")
    run_faulty(tool, "kill:1", "sign", "-k", "a.key", *options)
    assert list(tree.glob(".falcongpu-tmp-*"))
    tool.sign(*options)
    assert not list(tree.glob(".falcongpu-tmp-*"))


def test_a_sidecar_is_written_again_if_another_run_sweeps_its_temporary_file_away(tool, tree):
    result = run_faulty(tool, "sweep:2", *SIGN)
    assert (result.struck, result.exit) == (True, 0)
    assert tool.verify(tree).counts == {"valid": len(FILES)}


def not_on_disk(folder, log, cached=()):
    """Replays the log. `cached` are the files that were in the cache alone at the start."""
    waiting = {*map(str, cached), *(str(path.parent) for path in cached)}
    temporary = None
    for event, path in log:
        if event == "write":
            temporary = path
            waiting.add(path)
        elif event in ("rename", "unlink"):
            waiting.add(str((folder / path).parent))
            waiting.discard(str(folder / path))
            if temporary in waiting:
                waiting ^= {temporary, str(folder / path)}
        elif event == "fsync":
            waiting.discard(path)
        elif event == "syncfs":
            waiting.clear()
    return waiting


@layouts
@pytest.mark.parametrize("files", [2, 40])
def test_when_sign_exits_0_its_output_is_on_disk_even_if_a_killed_run_wrote_it(tool, layout, files):
    make_tree(tool.folder / "tree", {f"{i % 2}/{i}": b"" for i in range(files)})
    for status in ("signed", "unchanged"):
        cached = [*tool.folder.rglob("*.fsig"), *tool.folder.rglob("*.falcon")]
        result = run_faulty(tool, "", *SIGN, *layout)
        assert f"{files} {status}" in result.output
        assert not_on_disk(tool.folder, result.log, cached) == set()
        assert not_on_disk(tool.folder, result.log[:-1], cached) != set() or status == "unchanged"


def test_pruning_reaches_the_disk(tool, tree):
    tool.sign(tree)
    (tree / "boot/old/empty").unlink()
    log = run_faulty(tool, "", *SIGN, "--prune").log
    assert ("unlink", "tree/boot/old/empty.fsig") in log
    assert not_on_disk(tool.folder, log) == set()


@pytest.mark.parametrize(
    "arguments",
    [
        "sign -k a.key tree --report r.json",
        "sign -k a.key tree --report -",
        "sign -k a.key --records -",
        "verify -p a.pub tree --report r.json",
        "inspect a.pub",
    ],
)
def test_a_closed_pipe_is_a_failure(tool, tree, arguments):
    tool.sign(tree)
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        tool.command(*arguments.split()),
        cwd=tool.folder,
        input=b'{"message":""}\n',
        stdout=writing,
        stderr=subprocess.PIPE,
        check=False,
    )
    os.close(writing)
    assert (done.returncode, b"Broken pipe" in done.stderr) == (2, True)
    assert "r.json" not in arguments or json.loads((tool.folder / "r.json").read_text())["exit"] == 2
    assert tool.verify(tree).counts == {"valid": len(FILES)}


def test_the_shipped_binary_has_no_seam():
    assert b"FALCONGPU_FAULT" in FAULTY.read_bytes()
    assert b"FALCONGPU_FAULT" not in BINARY.read_bytes()


@pytest.mark.parametrize("kind", ["write", "sync", "rename", "read", "kill"])
def test_no_fault_in_changing_a_password_leaves_the_key_unreadable(tool, kind):
    def attempt(tool, fault):
        before = (tool.folder / "a.key").read_text()
        result = run_faulty(tool, fault, "key", "password", "a.key", "--new-password-env", "P", env={"P": "new"})
        assert (result.exit != 0) == result.struck, fault
        if (tool.folder / "a.key").read_text() != before:
            tool.run("key", "password", "a.key", "--password-env", "P", "--remove", env={"P": "new"})
        assert (tool.folder / "a.key").read_text() == before
        return result.struck

    in_turn(tool, kind, attempt)


@pytest.mark.parametrize("kind", ["write", "sync", "rename", "read", "kill"])
def test_no_fault_loses_a_recorded_serial(tool, tree, kind):
    verify = [*VERIFY, *LAYOUTS["bundle"], "--serial-file", "seen"]
    tool.run(*SIGN, *LAYOUTS["bundle"], "--serial", "1")
    tool.run(*verify)
    tool.run(*SIGN, *LAYOUTS["bundle"], "--serial", "2")

    def attempt(tool, fault):
        result = run_faulty(tool, fault, *verify)
        assert (result.exit != 0) == result.struck, fault
        [serial] = json.loads((tool.folder / "seen").read_text())["serials"].values()
        assert serial in ((1, 2) if result.struck else (2,))
        return result.struck

    in_turn(tool, kind, attempt)


@pytest.mark.parametrize("kind", ["write", "sync", "rename"])
def test_keys_for_names_come_all_or_not_at_all(tool, kind):
    def attempt(tool, fault):
        result = run_faulty(
            tool, fault, "keygen", "-q", "-o", "fleet", "--names", "-", "--threads", "1", stdin=b"x\ny\n"
        )
        assert (result.exit, len(snapshot(tool.folder / "fleet"))) == ((2, 0) if result.struck else (0, 4)), fault
        return result.struck

    in_turn(tool, kind, attempt)
