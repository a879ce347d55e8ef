"""fs-verity's digest, held against Debian's fsverity, and the scheduling of large files."""

import base64
import hashlib
import json
import os
import random
import signal
import time

import pytest
from seam import in_turn, needs_seam, run_faulty
from support import (
    FILES,
    FIXTURES,
    LIBRARIES,
    SAVED_FORMS,
    fingerprint,
    make_tree,
    raw_public_keys,
    read_lines,
    require_program,
    shell,
    started,
    statement,
    writable_copy,
    write_lines,
)

MIB = 1 << 20
LARGE = 16 * MIB
TREE = ["--hash", "fsverity-sha256"]
BUNDLE = ["--bundle", "all.fsig"]
both_trees = pytest.mark.parametrize("plain", ["sha256", "sha512"])
layouts = pytest.mark.parametrize("layout", [[], BUNDLE], ids=["sidecars", "bundle"])


def fsverity_list(folder, plain="sha256"):
    require_program("fsverity")
    names = sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    return shell("fsverity", "digest", f"--hash-alg={plain}", *names, cwd=folder)


def listed_digests(text):
    return {line.split(" ", 1)[1]: line.split(" ")[0].partition(":")[2] for line in text.splitlines()}


def reported_digests(result):
    return {entry["name"]: entry["digest"] for entry in result.report["files"]}


def sparse_file(path, size):
    """Mostly holes, with random bytes at both ends and in every mebibyte of the first 256."""
    path.parent.mkdir(exist_ok=True)
    chance = random.Random(size)
    with open(path, "wb") as file:
        for start in [*range(0, min(size, 256 * MIB), MIB), max(size - 5000, 0)]:
            file.seek(start)
            file.write(chance.randbytes(5000))
        file.truncate(size)
    return path


def alter(path, at):
    with open(path, "r+b") as file:
        os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, at)[0] ^ 1]), at)


@both_trees
def test_digests_are_fsveritys_wherever_the_tree_gains_a_level(each, plain):
    fan = 4096 // hashlib.new(plain).digest_size
    edges = [0, *(4096 * fan**level for level in range(3)), LARGE, LARGE + 2 * MIB]
    sizes = {edge + step for edge in edges for step in (-1, 0, 1) if edge + step >= 0}
    for size in sizes:
        sparse_file(each.folder / f"tree/{size}", size)
    expected = listed_digests(fsverity_list(each.folder / "tree", plain))
    signed = each.sign("tree", *BUNDLE, "--hash", f"fsverity-{plain}", "--threads", "3")
    assert reported_digests(signed) == expected
    assert {entry["hash"] for entry in signed.report["files"]} == {f"fsverity-{plain}"}
    # The bundle is checked first, so here a GPU is ready before any leaf is hashed.
    assert reported_digests(each.verify("tree", *BUNDLE, "--threads", "5")) == expected


@pytest.mark.skipif("FALCONGPU_LONG" not in os.environ, reason="it hashes gigabytes; .ci/long tree-hash runs it")
@pytest.mark.parametrize(("plain", "size"), [("sha256", 8 << 30), ("sha512", 1 << 30)])
@pytest.mark.parametrize("extra", [0, 1])
def test_digests_are_fsveritys_at_the_fourth_level(each, plain, size, extra):
    sparse_file(each.folder / "tree/image", size + extra)
    expected = listed_digests(fsverity_list(each.folder / "tree", plain))
    assert reported_digests(each.sign("tree", "--hash", f"fsverity-{plain}")) == expected


def test_lines_are_format_2_only_where_they_must_be(tool, tree):
    (tree / "latest").symlink_to("VERSION")
    tool.sign(tree, *BUNDLE, "--sidecars", "--hash", "FSVERITY-SHA512", "--note", "v1")
    lines = read_lines(tool.folder / "all.fsig")
    assert {(line["kind"], line["format"], line["hash"]) for line in lines} == {
        ("file", "falcongpu/2", "fsverity-sha512"),
        ("link", "falcongpu/1", "sha512"),
        ("seal", "falcongpu/1", "sha512"),
    }
    [key] = raw_public_keys(tool.folder / "a.pub")
    assert all(LIBRARIES[line["alg"]].verify(key, statement(line), base64.b64decode(line["sig"])) for line in lines)
    assert lines[-1]["digest"] == hashlib.sha512(b"".join(map(statement, lines[:-1]))).hexdigest()
    again = tool.sign(tree, *BUNDLE, "--sidecars", "--hash", "fsverity-sha512", "--note", "v1")
    assert again.counts == {"unchanged": len(FILES) + 1}
    assert tool.verify(tree).counts == tool.verify(tree, *BUNDLE).counts == {"valid": len(FILES) + 1}
    assert "fsverity-sha512" in tool.run("inspect", "tree/VERSION.fsig").output


def test_the_stored_sample_of_format_2_still_verifies(tool):
    sample = writable_copy(FIXTURES / "format-2", tool.folder / "sample")
    for key in "ab":
        assert tool.verify(sample / "tree", keys=key).counts == {"valid": 2}
        assert tool.verify(sample / "tree", "--bundle", sample / "bundle.fsig", keys=key).counts == {"valid": 2}


@pytest.mark.parametrize(
    ("change", "cause", "is_later"),
    [
        ({"hash": "sha3-256"}, "the hash", True),
        ({"hash": "sha256"}, "must have a serial", False),
        ({"format": "falcongpu/1"}, "for this format", False),
        ({"kind": "link"}, "cannot have a tree hash", False),
    ],
)
def test_a_line_that_says_more_is_not_trusted_and_a_later_one_not_replaced(tool, tree, change, cause, is_later):
    tool.sign(tree, *TREE)
    sidecar = tree / "VERSION.fsig"
    write_lines(sidecar, [read_lines(sidecar)[0] | change])
    before = sidecar.read_bytes()
    result = tool.verify(tree, expect=1)
    assert (result.failures, cause in result.errors) == ({"VERSION": "malformed"}, True)
    tool.sign(tree, *TREE, expect=2 if is_later else 0)
    assert (sidecar.read_bytes() == before) == is_later


@layouts
def test_a_change_anywhere_in_a_shared_file_is_found(each, layout):
    size = LARGE + 5000
    image = sparse_file(each.folder / "tree/image", size)
    each.sign("tree", *TREE, *layout)
    for at in (0, 2 * MIB - 1, 9 * MIB + 7000, size - 1):
        alter(image, at)
        assert each.verify("tree", *layout, expect=1).failures == {"image": "changed"}
        alter(image, at)
    each.verify("tree", *layout)
    os.truncate(image, size + 1)  # which leaves every leaf as it was
    assert each.verify("tree", *layout, expect=1).failures == {"image": "changed"}


def test_a_moved_file_and_a_link_in_its_place_are_told_apart(tool, tree):
    (tree / "A-first").symlink_to("VERSION")
    tool.sign(tree, *TREE, *BUNDLE)
    (tree / "VERSION").rename(tree / "moved")
    (tree / "boot.txt").unlink()
    (tree / "boot.txt").symlink_to("moved")
    assert tool.verify(tree, *BUNDLE, expect=1).failures == {
        "VERSION": "missing",
        "moved": "renamed",
        "boot.txt": "changed",
    }
    assert tool.verify(tree, *BUNDLE, "--any-name", expect=1).failures == {"boot.txt": "changed"}


@layouts
def test_a_key_with_a_tree_hash_joins_one_with_a_plain_hash(tool, tree, layout):
    sparse_file(tree / "image", LARGE + 1)
    tool.sign(tree, *layout)
    warnings = tool.sign(tree, *TREE, *layout, keys="c").report["warnings"]
    assert len(warnings) == len(layout) // 2
    assert all("0.1.0" in warning and fingerprint(tool.folder / "a.pub") in warning for warning in warnings)
    for keys in ("a", "c", "ac"):
        assert tool.verify(tree, *layout, keys=keys).counts == {"valid": len(FILES) + 1}
    assert tool.sign(tree, *layout).report["warnings"] == []
    tool.verify(tree, *layout, keys="c")


@both_trees
@pytest.mark.parametrize("saved", [str, *SAVED_FORMS.values()], ids=["clean", *SAVED_FORMS])
def test_fsveritys_output_is_a_list_of_tree_digests(tool, tree, plain, saved):
    (tree / "*two  words").write_text("x")
    text = fsverity_list(tree, plain)
    (tree / "DIGESTS").write_text(saved(text), newline="")
    for trust in ([], ["--trust-digests"]):
        result = tool.sign("--manifest", "tree/DIGESTS", *BUNDLE, *trust)
        assert reported_digests(result) == listed_digests(text)
        assert {entry["hash"] for entry in result.report["files"]} == {f"fsverity-{plain}"}
    tool.sign("tree/DIGESTS", *TREE)
    assert tool.verify("--checksums", "tree/DIGESTS").counts == {"valid": len(FILES) + 2}
    alter(tree / "boot/app.bin", 4096)
    assert tool.verify("--checksums", "tree/DIGESTS", expect=1).failures == {"boot/app.bin": "changed"}


def test_a_plain_digest_does_not_pass_for_a_tree_digest_nor_the_reverse(tool, tree):
    plain = hashlib.sha256(FILES["VERSION"]).hexdigest()
    root = listed_digests(fsverity_list(tree))["VERSION"]
    lists = {
        f"sha256:{plain} VERSION": 1,
        f"{root}  VERSION": 1,
        f"SHA256:{root.upper()} VERSION\n{plain}  VERSION": 0,
        f"sha256:{plain} VERSION\n{plain}  VERSION": 1,
        json.dumps({"VERSION": f"sha256:{plain}"}): 0,
        json.dumps([{"path": "VERSION", "digest": f"sha256:{root}", "algorithm": "fsverity-sha256"}]): 0,
    }
    for text, status in lists.items():
        tool.sign("--manifest", "-", "--root", tree, stdin=text.encode(), expect=status)
    cut = f"sha256:{root} VERSION\nsha256:\n".encode()
    assert "not a checksum line" in tool.sign("--manifest", "-", "--root", tree, stdin=cut, expect=2).errors
    three = f"sha256:{root} VERSION\n{plain}  VERSION\n{'0' * 128}  VERSION\n".encode()
    assert "more than two kinds" in tool.sign("--manifest", "-", "--root", tree, stdin=three, expect=2).errors


def test_memory_does_not_grow_with_the_file(each):
    sparse_file(each.folder / "image", 600 * MIB)
    most = 100 if each.backend == "cpu" else 500
    assert each.peak_megabytes("sign", "-k", "a.key", "image", *TREE, *BUNDLE, "--threads", "64") < most
    assert each.peak_megabytes("verify", "-p", "a.pub", "image", *BUNDLE, "--threads", "64") < most


def test_a_note_suggests_the_tree_hash_only_where_it_would_help(tool, tree):
    sparse_file(tree / "disk\x1b.img", 1 << 30)
    errors = tool.sign(tree, "--threads", "4").errors
    assert "--hash fsverity-sha256" in errors
    assert "disk\\x1b.img" in errors
    assert "fsverity" not in tool.sign(tree, "--threads", "4", *TREE).errors


@pytest.mark.parametrize("threads", ["1", "2", "8"])
def test_a_plain_hash_is_the_same_with_a_thread_that_reads_ahead(tool, threads):
    files = {f"{size}": random.Random(size).randbytes(size) for size in (LARGE, LARGE + 1, LARGE + MIB // 2 - 1)}
    make_tree(tool.folder / "tree", files)
    result = tool.sign("tree", *BUNDLE, "--threads", threads)
    assert reported_digests(result) == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}


def test_the_largest_files_go_first(tool, tree):
    for name, size in {"x": LARGE + 1, "y": LARGE + 2, "z": LARGE}.items():
        sparse_file(tree / name, size)
    with open(tree / "a-endless", "wb") as endless:
        endless.truncate(1 << 40)
    with started(tool, "sign", "-k", "a.key", "tree", "--threads", "2") as run:
        wait_for(lambda: (tree / "boot.txt.fsig").exists() and (tree / "VERSION.fsig").exists(), run)
        run.terminate()
        run.wait(60)
    written = [(tree / f"{name}.fsig").stat().st_mtime_ns for name in ("y", "x", "z", "VERSION")]
    assert written == sorted(written)


def wait_for(condition, run):
    deadline = time.monotonic() + 100
    while not condition():
        if run.poll() is not None or time.monotonic() > deadline:
            pytest.fail("it never happened")
        time.sleep(0.05)


def test_a_bundles_other_files_are_signed_while_a_large_one_is_hashed(tool):
    # With 16 keys, a bundle has room in memory for about a thousand files.
    tool.run("keygen", "-o", "many", "--count", "16")
    tree = make_tree(tool.folder / "tree", {f"{index:04}": b"" for index in range(1, 1300)})
    with open(tree / "0000", "wb") as endless:
        endless.truncate(1 << 40)
    arguments = ("sign", "-k", "many.key", "tree", *BUNDLE, "--sidecars", "--threads", "2")
    with started(tool, *arguments) as run:
        wait_for((tree / "1299.fsig").exists, run)
        run.send_signal(signal.SIGINT)
        run.wait(60)
    assert (run.returncode, [*tool.folder.glob(".falcongpu-tmp-*"), *tool.folder.glob("all.fsig")]) == (2, [])

    os.truncate(tree / "0000", 1 << 30)
    sparse_file(tree / "0700", LARGE)
    tool.run(*arguments)
    names = [line["name"] for line in read_lines(tool.folder / "all.fsig") if line["kind"] == "file"]
    assert names == [f"{index:04}" for index in range(1300) for _ in range(16)]
    assert tool.verify("tree", *BUNDLE, keys=["many"]).counts == {"valid": 1300}
    assert not list(tool.folder.glob(".falcongpu-tmp-*"))


@needs_seam
@pytest.mark.parametrize("kind", ["rewrite", "grow", "read"])
@pytest.mark.parametrize("hash_name", ["sha256", "fsverity-sha256"])
def test_a_large_file_that_changes_or_fails_gives_no_stale_digest(tool, kind, hash_name):
    image = sparse_file(tool.folder / "tree/image", LARGE + 1)
    tool.sign("tree", "--hash", hash_name)
    result = run_faulty(tool, f"{kind}:20", "verify", "-p", "a.pub", "tree", "--threads", "3", "--report", "-")
    [entry] = json.loads(result.output)["files"]
    assert result.struck
    # One that failed while all the threads shared it is read once more.
    if hash_name == "sha256":
        assert (entry["status"], result.exit) == ("error", 2)
    else:
        assert entry["status"] == ("valid" if kind == "read" else "changed")
        assert entry["digest"] == listed_digests(fsverity_list(image.parent))["image"]


@needs_seam
@pytest.mark.parametrize("kind", ["relink", "replace"])
@pytest.mark.parametrize("size", [100, LARGE])
@pytest.mark.parametrize("signing", [[], TREE, ["--raw"]], ids=["plain", "tree", "raw"])
def test_a_file_that_gains_or_loses_a_name_is_judged_by_a_second_reading(tool, kind, size, signing):
    make_tree(tool.folder, {"tree/image": bytes(size), "replacement": b"other"})
    tool.sign("tree", *signing)
    raw = signing if signing == ["--raw"] else []
    result = run_faulty(tool, f"{kind}:1", "verify", "-p", "a.pub", "tree", *raw, "--threads", "1", "--report", "-")
    assert result.struck
    assert json.loads(result.output)["counts"] == {"error" if raw else "changed": 1}


@layouts
def test_trusted_digests_drop_no_line_that_they_cannot_be_compared_with(tool, tree, layout):
    (tree / "DIGESTS").write_text(fsverity_list(tree))
    tool.sign("--manifest", "tree/DIGESTS", "--hash", "sha512", *layout, keys="c")
    tool.sign("--manifest", "tree/DIGESTS", "--trust-digests", *layout)
    for key in "ac":
        tool.verify(tree, "--exclude", "DIGESTS", *layout, keys=key)


@needs_seam
@pytest.mark.parametrize("kind", ["drop", "stale"])
def test_a_lost_copy_to_the_gpu_cannot_hide_a_change(each, kind):
    if each.backend == "cpu":
        pytest.skip("the CPU makes no copies")
    make_tree(each.folder / "tree", {"image": bytes(LARGE)})
    each.sign("tree", *TREE, *BUNDLE)
    alter(each.folder / "tree/image", 13 * MIB)  # the piece before it in that slot looks like the signed one

    def attempt(tool, fault):
        result = run_faulty(tool, fault, "verify", "-p", "a.pub", "tree", *BUNDLE, "--threads", "1")
        assert result.exit != 0
        return result.struck

    in_turn(each, kind, attempt)


def test_bench_times_bytes_beside_reading_alone(each):
    options = f"--backend {each.backend} --operation bytes --mebibytes 17 --seconds 0.001 --json b.json --plot b.svg"
    output = each.run("bench", *options.split(), env={"TMPDIR": str(each.folder)}).output
    rows = json.loads((each.folder / "b.json").read_text())["bytes"]
    assert [(row["hash"], row["bytes"]) for row in rows] == [
        (name, 17 * MIB) for name in ("sha256", "fsverity-sha256", "fsverity-sha512")
    ]
    assert all(f" {row['bytes'] / row['seconds'] / 1e9:.2f} " in output for row in rows)
    assert "reading alone" in (each.folder / "b.svg").read_text()
    assert not list(each.folder.glob("falcongpu-bench-*"))
    assert "need --operation bytes" in each.run("bench", *TREE, expect=2).errors


def test_a_json_list_may_name_the_tree_hash_as_a_member(tool, tree):
    for member, status in {"fsverity-sha256": 1, "fs-verity": 2}.items():
        write_lines(tree / "list", [{"path": "VERSION", member: "0" * 64}])
        tool.sign("--manifest", tree / "list", expect=status)
