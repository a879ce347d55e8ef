import hashlib
import json
import os
import resource

import pytest
from support import (
    FILES,
    fingerprint,
    flip_byte,
    make_tree,
    read_lines,
    snapshot,
    statement,
    writable_copy,
    write_lines,
)

BUNDLE = ["--bundle", "all.fsig"]


def test_a_bundle_is_sorted_and_ends_in_a_seal_for_each_key(each, tree):
    each.sign(tree, *BUNDLE, "--note", "1.0", keys="ab")
    assert snapshot(tree) == FILES
    lines = read_lines(each.folder / "all.fsig")
    assert [line["name"] for line in lines] == [*sorted([*FILES, *FILES]), "1/1", "1/1"]
    for seal in lines[-2:]:
        statements = b"".join(statement(line) for line in lines[:-2] if line["key"] == seal["key"])
        assert (seal["kind"], seal["digest"]) == ("seal", hashlib.new(seal["hash"], statements).hexdigest())
    for keys in ("a", "b"):
        assert each.verify(tree, *BUNDLE, "--note", "1.0", keys=keys).counts == {"valid": 4}
    assert each.verify(tree, *BUNDLE, "--note", "2.0", expect=1).counts == {"wrong-note": 4}
    assert each.verify(tree, *BUNDLE, keys="c", expect=1).counts == {"untrusted": 4}


def test_tampered_missing_extra_and_renamed_files_are_each_named(each, tree):
    each.sign(tree, *BUNDLE)
    flip_byte(tree / "boot/app.bin")
    (tree / "VERSION").unlink()
    (tree / "extra").write_text("x")
    (tree / "boot.txt").rename(tree / "moved.txt")
    assert each.verify(tree, *BUNDLE, expect=1).failures == {
        "boot/app.bin": "changed",
        "VERSION": "missing",
        "extra": "unsigned",
        "moved.txt": "renamed",
        "boot.txt": "missing",
    }


def test_swapped_files_pass_only_with_any_name(tool, tree):
    tool.sign(tree, *BUNDLE)
    make_tree(tree, {"VERSION": FILES["boot.txt"], "boot.txt": FILES["VERSION"]})
    assert tool.verify(tree, *BUNDLE, expect=1).failures == {"VERSION": "changed", "boot.txt": "changed"}
    assert tool.verify(tree, *BUNDLE, "--any-name").counts == {"valid": 4}
    (tree / "boot.txt").unlink()
    assert tool.verify(tree, *BUNDLE, "--any-name", expect=1).failures == {"VERSION": "missing"}


def test_an_emptied_tree_is_all_missing(tool, tree):
    tool.sign(tree, *BUNDLE)
    (tool.folder / "empty").mkdir()
    assert tool.verify("empty", *BUNDLE, expect=1).counts == {"missing": 4}


def test_outside_bundles_pass_or_are_rejected_as_they_should(each, outside):
    folder = outside / "vectors/format"
    tree = writable_copy(folder / "tree", each.folder / "tree")

    def verify(bundle, expect):
        return each.verify("-p", folder / "signer.pub", "--bundle", bundle, tree, keys="", expect=expect)

    for name in ("bundle.fsig", "shards.fsig"):
        assert verify(folder / name, 0).counts == {"valid": 3}
    rejected = list((folder / "rejected").iterdir())
    assert len(rejected) == 10
    for bundle in rejected:
        result = verify(bundle, 1)
        assert bundle.name in result.report["errors"][0]
        assert "valid" not in result.counts


def sign_shards(tool, tree, count, note="build 7"):
    for index in range(1, count + 1):
        tool.sign(tree, "--shard", f"{index}/{count}", "--note", note, "--bundle", "shard.fsig", "--force")
        yield read_lines(tool.folder / "shard.fsig")


def test_shards_join_in_any_order_and_may_be_empty(tool, tree):
    shards = list(sign_shards(tool, tree, 6))
    for index, lines in enumerate(shards):
        assert all(
            int.from_bytes(hashlib.sha256(line["name"].encode()).digest()[:8], "big") % 6 == index
            for line in lines[:-1]
        )
    write_lines(tool.folder / "all.fsig", [line for lines in reversed(shards) for line in lines])
    assert tool.verify(tree, *BUNDLE).counts == {"valid": 4}
    assert sum(len(tool.verify(tree, *BUNDLE, "--shard", f"{i}/3").statuses) for i in (1, 2, 3)) == 4
    assert tool.sign(tree, *BUNDLE, keys="c").report["warnings"] == []
    tool.verify(tree, *BUNDLE)


def test_a_shard_needs_a_note_and_a_place_outside_the_tree(tool, tree):
    assert "--note" in tool.sign(tree, "--shard", "1/2", *BUNDLE, expect=2).errors
    assert "outside" in tool.sign(tree, "--shard", "1/2", "--note", "7", "--bundle", "tree/s.fsig", expect=2).errors


TAMPERING = {
    "no seal": (lambda whole, shards, others: whole[:-1], "no seal"),
    "line dropped": (lambda whole, shards, others: whole[1:], "does not match"),
    "lines reordered": (lambda whole, shards, others: [whole[1], whole[0], *whole[2:]], "does not match"),
    "line after the seal": (lambda whole, shards, others: [*whole[1:], whole[0]], "does not match"),
    "line repeated": (lambda whole, shards, others: [whole[0], *whole], "repeated"),
    "forged seal": (
        lambda whole, shards, others: [*whole[:-1], {**whole[-1], "sig": whole[0]["sig"]}],
        "does not verify",
    ),
    "forged line": (
        lambda whole, shards, others: [{**whole[0], "sig": whole[1]["sig"]}, *whole[1:]],
        "does not verify",
    ),
    "shard dropped": (lambda whole, shards, others: shards[0], "2/2 is missing"),
    "shard repeated": (lambda whole, shards, others: shards[0] + shards[1] + shards[1][-1:], "repeated"),
    "shard of another run": (lambda whole, shards, others: shards[0] + others[1], "note"),
    "seals swapped": (
        lambda whole, shards, others: shards[0][:-1] + shards[1][-1:] + shards[1][:-1] + shards[0][-1:],
        "does not belong",
    ),
    "junk line": (lambda whole, shards, others: [*whole, "junk"], "all.fsig:6"),
    "empty": (lambda whole, shards, others: [], "empty"),
}


@pytest.mark.parametrize("kind", TAMPERING)
def test_a_tampered_bundle_vouches_for_nothing(tool, tree, kind):
    tamper, cause = TAMPERING[kind]
    [whole] = sign_shards(tool, tree, 1)
    write_lines(
        tool.folder / "all.fsig",
        tamper(whole, list(sign_shards(tool, tree, 2)), list(sign_shards(tool, tree, 2, "build 8"))),
    )
    for operand in ("tree", "tree/boot.txt"):
        result = tool.verify(operand, *BUNDLE, expect=1)
        assert cause in result.report["errors"][0]
        assert "valid" not in result.counts


def test_a_fault_deep_in_a_long_bundle_is_found_by_its_line(tool):
    tree = make_tree(tool.folder / "many", {f"{i:04}": b"" for i in range(900)})
    tool.sign(tree, *BUNDLE)
    lines = (tool.folder / "all.fsig").read_text().splitlines(keepends=True)
    (tool.folder / "all.fsig").write_text("".join([*lines[:800], "{oops\n", *lines[800:]]))
    assert "all.fsig:801:" in tool.verify(tree, *BUNDLE, expect=1).errors


@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_seal_covers_every_line_of_every_round(tool, threads):
    # With so long a note, a thread writes out 17 statements in a round, and parses five lines at a time.
    tree = make_tree(tool.folder / "many", {f"{i:03}": b"" for i in range(120)})
    job = [tree, *BUNDLE, "--note", "n" * 60_000, "--threads", threads]
    tool.sign(*job)
    assert tool.verify(*job).counts == {"valid": 120}
    path = tool.folder / "all.fsig"
    lines = read_lines(path)
    for at in (0, 16, 17, 50, 51, 102, 118):
        write_lines(path, [*lines[:at], lines[at + 1], lines[at], *lines[at + 2 :]])
        assert "all.fsig:121: seal 1/1 does not match" in tool.verify(*job, expect=1).errors
        write_lines(path, [*lines[:at], {**lines[at], "sig": lines[-1]["sig"]}, *lines[at + 1 :]])
        assert f"all.fsig:{at + 1}: the signature of {at:03} does" in tool.verify(*job, expect=1).errors


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
def test_a_long_bundle_reads_alike_from_a_file_a_pipe_and_the_middle_of_a_file(tool, ending):
    tree = make_tree(tool.folder / "many", {f"{i:04}": b"" for i in range(1500)})
    tool.sign(tree, *BUNDLE)
    path = tool.folder / "all.fsig"
    lines = path.read_text().splitlines()
    # Some stretches end among wide lines, and some among objects that are spread out.
    lines[400:440] = [line.replace(",", "," + " " * 2000) for line in lines[400:440]]
    if ending != "\r":
        lines[900:1300] = [json.dumps(json.loads(line), indent=2).replace("\n", ending) for line in lines[900:1300]]
    text = (ending.join(lines) + ending).encode()
    path.write_bytes(text)
    assert tool.verify(tree, *BUNDLE, "--threads", "3").counts == {"valid": 1500}
    assert tool.verify(tree, "--bundle", "-", stdin=text).counts == {"valid": 1500}
    assert tool.sign(tree, *BUNDLE).counts == {"unchanged": 1500}
    tool.verify(tree, *BUNDLE)
    path.write_bytes(b"junk\n" + text)
    with open(path, "rb", buffering=0) as opened:
        opened.seek(5)
        result = tool.verify(tree, "--bundle", f"/dev/fd/{opened.fileno()}", pass_fds=[opened.fileno()])
    assert result.counts == {"valid": 1500}


@pytest.mark.parametrize("room", [500_000, 1_500_000, 2_200_000], ids=["first buffer", "last buffer", "remainder"])
def test_a_long_bundle_that_does_not_fit_leaves_the_old_one(tool, room):
    tree = make_tree(tool.folder / "many", {f"{i:04}": b"" for i in range(2200)})
    tool.sign(tree, *BUNDLE)
    before = snapshot(tool.folder)
    result = tool.sign(
        tree, *BUNDLE, "--force", expect=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert ("cannot write all.fsig" in result.errors, "signed" in result.counts) == (True, False)
    assert snapshot(tool.folder) == before


def test_a_tree_large_enough_for_threads_at_every_step_keeps_its_order_and_its_rules(each):
    # Folders lie between their parents' files, and later names are longer than those whose buffers they get.
    shapes = ["{}.a{}", "{}/{}", "{}/in/{}", "{}/z{}", "{}0-{}"]
    names = sorted(shapes[i % 5].format(i % 13, "n" * (i // 100) + str(i)) for i in range(17_000))
    tree = make_tree(each.folder / "many", {name: name.encode() for name in names})
    job = [tree, *BUNDLE, "--threads", "4"]
    each.sign(*job, keys="ac")
    path = each.folder / "all.fsig"
    lines = read_lines(path)
    assert [line["name"] for line in lines[:-2:2]] == [line["name"] for line in lines[1:-2:2]] == names
    assert all(line["digest"] == hashlib.sha256(line["name"].encode()).hexdigest() for line in lines[:-2])
    assert each.verify(*job, keys="c").counts == {"valid": len(names)}

    lines = lines[::2]
    write_lines(path, [*lines[:8191], lines[8192], lines[8191], *lines[8193:]])
    assert "reordered" in each.verify(*job, expect=1).errors
    write_lines(path, [*lines[:-1], lines[0], lines[-1]])
    assert "is repeated" in each.verify(*job, expect=1).errors


def test_among_many_short_files_each_changed_one_is_named(tool):
    # With AVX-512, so many are hashed sixteen at a time, up to a length of 16 KiB.
    sizes = [*range(1200), 16_383, 16_384, 16_385]
    tree = make_tree(tool.folder / "many", {str(size): bytes([size % 251]) * size for size in sizes})
    tool.sign(tree, *BUNDLE)
    assert tool.verify(tree, *BUNDLE).counts == {"valid": len(sizes)}
    changed = [str(size) for size in (1, 55, 56, 64, 119, 1199, 16_384, 16_385)]
    for name in changed:
        (tree / name).write_bytes((tree / name).read_bytes()[:-1] + b"\xff")
    (tree / "0").write_bytes(b"\0")
    assert tool.verify(tree, *BUNDLE, expect=1).failures == dict.fromkeys(["0", *changed], "changed")


def test_a_bundle_is_read_to_its_end(tool, tree):
    tool.sign(tree, *BUNDLE)
    padded = (tool.folder / "all.fsig").read_bytes() + b" " * (4 << 20) + b"junk\n"
    assert "1 MiB" in tool.verify(tree, "--bundle", "-", stdin=padded, expect=1).errors


def test_one_signing_writes_bundle_and_sidecars(tool, tree):
    tool.sign(tree, "--bundle", "tree/all.fsig", "--sidecars")
    assert read_lines(tree / "all.fsig")[:-1] == [read_lines(tree / f"{name}.fsig")[0] for name in sorted(FILES)]
    (tree / "VERSION").unlink()
    for prune in ([], ["--prune"]):
        tool.sign(tree, "--bundle", "tree/all.fsig", "--sidecars", *prune)
        tool.verify(tree, "--bundle", "tree/all.fsig")
    assert tool.verify(tree).counts == {"valid": 3}


def test_nothing_hides_from_a_bundle_under_a_signature_or_temporary_name(tool, tree):
    tool.sign(tree, *BUNDLE)
    hidden = {
        "VERSION.fsig": b"payload",
        "VERSION.falcon": b"9payload",
        ".falcongpu-tmp-1": b"payload",
        "boot.txt.fsig/x": b"payload",
    }
    make_tree(tree, hidden)
    assert tool.verify(tree, *BUNDLE, expect=1).failures == dict.fromkeys(hidden, "unsigned")


def test_no_bundle_is_written_if_a_file_fails(tool, tree):
    tool.sign(tree, *BUNDLE)
    before = snapshot(tool.folder)
    result = tool.sign("--root", "tree", "tree", "tree/absent", *BUNDLE, "--note", "2", expect=2)
    assert result.statuses == {"absent": "error"}
    assert snapshot(tool.folder) == before


def test_signing_again_keeps_the_lines_that_still_hold(each, tree):
    each.sign(tree, *BUNDLE)
    before = (each.folder / "all.fsig").read_bytes()
    assert each.sign(tree, *BUNDLE).counts == {"unchanged": 4}
    assert (each.folder / "all.fsig").read_bytes() == before
    flip_byte(tree / "boot.txt")
    (tree / "VERSION").unlink()
    assert each.sign(tree, *BUNDLE).counts == {"signed": 1, "unchanged": 2}
    each.verify(tree, *BUNDLE)


def test_another_keys_lines_stay_only_while_they_describe_the_whole_set(tool, tree):
    tool.sign(tree, *BUNDLE, keys="b")
    tool.sign(tree, *BUNDLE)
    assert [line["name"] for line in read_lines(tool.folder / "all.fsig")] == [*sorted([*FILES, *FILES]), "1/1", "1/1"]
    tool.verify(tree, *BUNDLE, keys="b")
    flip_byte(tree / "VERSION")
    assert fingerprint(tool.folder / "b.pub") in tool.sign(tree, *BUNDLE).report["warnings"][0]
    assert len(read_lines(tool.folder / "all.fsig")) == 5


def test_files_must_match_one_key_and_not_a_mix(tool, tree):
    tool.sign(tree, "--bundle", "old.fsig")
    make_tree(tree, {"VERSION": b"2", "boot.txt": b"2"})
    tool.sign(tree, "--bundle", "new.fsig", keys="b")
    joined = (tool.folder / "old.fsig").read_bytes() + (tool.folder / "new.fsig").read_bytes()
    assert tool.verify(tree, "--bundle", "-", keys="ab", stdin=joined).counts == {"valid": 4}
    make_tree(tree, {"VERSION": FILES["VERSION"]})
    assert tool.verify(tree, "--bundle", "-", keys="ab", stdin=joined, expect=1).counts == {"valid": 3, "changed": 1}


@pytest.mark.parametrize("target", ["b.key", "tree/VERSION"])
def test_a_bundle_does_not_replace_another_file(tool, tree, target):
    before = snapshot(tool.folder)
    assert "--force" in tool.sign(tree, "--bundle", target, expect=2).errors
    assert snapshot(tool.folder) == before


def test_order_holds_when_a_large_file_keeps_more_lines_waiting_than_fit(tool):
    tool.run("keygen", "-o", "m", "--count", "100")
    tree = make_tree(tool.folder / "many", {f"{i:03}": b"" for i in range(250)})
    os.truncate(tree / "000", 6 << 30)
    assert tool.sign(tree, *BUNDLE, "--threads", "4", keys="m").counts == {"signed": 250}
    os.truncate(tree / "000", 0)
    assert tool.verify("many/249", *BUNDLE, keys="m").counts == {"valid": 1}


def test_a_bundle_takes_far_less_memory_than_its_size(tool):
    def peak(count):
        (tool.folder / "list").write_text("".join(f"{i:064x}  pool/{i:07}\n" for i in range(count)))
        return tool.peak_megabytes(
            "sign",
            "-k",
            "a.key",
            "--manifest",
            "list",
            "--trust-digests",
            "--bundle",
            f"{count}.fsig",
            "--threads",
            "2",
        )

    assert (peak(80_000) - peak(20_000)) / 60_000 * 1_000_000 < 900
