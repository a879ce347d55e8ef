"""--only-new, --add, --drop-key and --dry-run, and what a run says that it changed."""

import base64
import hashlib
import subprocess

import pytest
from support import (
    FILES,
    LIBRARIES,
    fingerprint,
    flip_byte,
    raw_key_pairs,
    read_lines,
    snapshot,
    statement,
    write_lines,
)

BUNDLE = ["--bundle", "all.fsig"]
LAYOUTS = {"sidecars": [], "bundle": BUNDLE, "both": [*BUNDLE, "--sidecars"], "raw": ["--raw"]}


def changes(result):
    return {entry["name"]: entry["change"] for entry in result.report["files"] if "change" in entry}


def names_in(path):
    return [line["name"] for line in read_lines(path) if line["kind"] != "seal"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_new_replaced_and_removed_are_told_and_a_dry_run_tells_the_same(each, tree, layout):
    options = LAYOUTS[layout] + ["--prune"] * (layout in ("sidecars", "both"))
    assert changes(each.sign(tree, *options)) == dict.fromkeys(FILES, "new")
    flip_byte(tree / "VERSION")
    (tree / "added").touch()
    for gone in ("boot.txt", "boot.txt.falcon"):
        (tree / gone).unlink(missing_ok=True)
    (tree / ".falcongpu-tmp-1-1").touch()
    before = snapshot(each.folder)
    dry = each.sign(tree, *options, "--dry-run")
    assert snapshot(each.folder) == before
    real = each.sign(tree, *options)
    assert changes(real) == {"VERSION": "replaced", "added": "new"}
    assert real.report["removed"] == ["boot.txt"] * ("--bundle" in options)
    assert "; 1 new, 1 replaced" + ", 1 removed" * ("--bundle" in options) in real.errors
    assert len(real.report["warnings"]) == (layout != "sidecars")
    assert "nothing was written" in dry.errors
    apart = {"seconds": 0, "time": 0, "dry_run": True}
    assert dry.report["dry_run"]
    assert dry.report | apart == real.report | apart


@pytest.mark.parametrize("layout", ["sidecars", "bundle"])
def test_what_is_dropped_is_warned_of_once(tool, tree, layout):
    tool.sign(tree, *LAYOUTS[layout], "--note", "v1", "--serial", "5", "--expires", "2099-01-01")
    same = tool.sign(tree, *LAYOUTS[layout], "--note", "v1", "--serial", "5", "--expires", "2099-01-01T00:00:00Z")
    assert (same.counts, same.report["warnings"]) == ({"unchanged": len(FILES)}, [])
    lower = tool.sign(tree, *LAYOUTS[layout], "--note", "v2", "--serial", "4", "--expires", "1d", "--hash", "sha512")
    assert [each.partition(": ")[2] for each in lower.report["warnings"]] == ["lowered the serial from 5 to 4"]
    assert "replaced" not in changes(lower).values()
    assert "4 signed again" in lower.errors
    warnings = tool.sign(tree, *LAYOUTS[layout]).report["warnings"]
    assert sorted(each.partition("dropped the ")[2].split()[0] for each in warnings) == ["expiry", "note", "serial"]
    written = read_lines(tool.folder / ("all.fsig" if layout == "bundle" else "tree/VERSION.fsig"))
    assert {line["format"] for line in written} == {"falcongpu/1"}


@pytest.mark.parametrize("other", "bc")
def test_replacing_another_key_s_raw_signature_warns(tool, tree, other):
    tool.sign("--raw", tree, keys=other)
    assert "another key's" in tool.sign("--raw", tree).report["warnings"][0]
    for same_key in ("--pad", "--force"):
        result = tool.sign("--raw", tree, same_key)
        assert (result.counts, result.report["warnings"]) == ({"signed": len(FILES)}, [])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_new_blesses_no_change(each, tree, layout):
    options = [tree, *LAYOUTS[layout], "--only-new"]
    each.sign(tree, *LAYOUTS[layout])
    (tree / "added").touch()
    assert changes(each.sign(*options)) == {"added": "new"}
    flip_byte(tree / "VERSION")
    before = snapshot(each.folder)
    assert each.sign(*options, expect=1).failures == {"VERSION": "changed"}
    assert snapshot(each.folder) == before
    if layout != "raw":
        assert each.sign(*options, "--hash", "fsverity-sha256", "--serial", "2", expect=1).failures == {
            "VERSION": "changed"
        }
        flip_byte(tree / "VERSION")
        each.sign(*options, "--serial", "3")
        each.verify(tree, *LAYOUTS[layout][:2], "--min-serial", "3")
        (tree / "boot.txt").unlink()
        assert each.sign(*options, "--serial", "3", expect=1).failures == {"boot.txt": "missing"}
        assert "boot.txt" in names_in(each.folder / ("all.fsig" if "--bundle" in options else "tree/boot.txt.fsig"))


@pytest.mark.parametrize("terms", [[], ["--serial", "2"]])
def test_only_new_needs_the_key_s_own_word(each, tree, terms):
    each.sign("tree/VERSION")
    [good] = read_lines(tree / "VERSION.fsig")
    flip_byte(tree / "VERSION")
    each.sign("tree/VERSION", "--force", keys="c")
    [strangers] = read_lines(tree / "VERSION.fsig")
    forged = good | {"digest": strangers["digest"]}
    for lines, status in [
        ([strangers], "untrusted"),
        ([forged], "invalid"),
        ([forged | {"sig": ""}], "malformed"),
        ([forged | {"name": "other"}], "renamed"),
        ([], "malformed"),
    ]:
        write_lines(tree / "VERSION.fsig", lines)
        assert each.sign("tree/VERSION", "--only-new", *terms, expect=1).counts == {status: 1}
        assert read_lines(tree / "VERSION.fsig") == lines


def test_a_line_with_no_signature_is_not_taken_for_one(tool, tree):
    tool.sign("tree/VERSION")
    write_lines(tree / "VERSION.fsig", [line | {"sig": ""} for line in read_lines(tree / "VERSION.fsig")])
    assert tool.sign("tree/VERSION").counts == {"signed": 1}
    tool.verify("tree/VERSION")


@pytest.mark.parametrize("option", ["--only-new", "--add"])
def test_building_on_a_bundle_needs_a_good_one(each, tree, option):
    bundle = each.folder / "all.fsig"
    assert "no bundle" in each.sign(tree, *BUNDLE, option, expect=2).errors
    each.sign(tree, *BUNDLE)
    good = read_lines(bundle)
    for lines in ([], good[1:], good[:-1], [good[0] | {"digest": "0" * 64}, *good[1:]], [*good, {}]):
        write_lines(bundle, lines)
        each.sign(tree, *BUNDLE, option, expect=1)
        assert read_lines(bundle) == lines
    write_lines(bundle, good)
    for keys in ("c", "ac"):
        assert "not signed by the key" in each.sign(tree, *BUNDLE, option, keys=keys, expect=1).errors


def test_add_keeps_the_other_names_without_their_files(each, tree):
    each.run("keygen", "-o", "e", "-a", "ed25519")
    (tree / "link").symlink_to("VERSION")
    each.sign(tree, *BUNDLE, "--hash", "fsverity-sha512", keys="abe")
    before = (each.folder / "all.fsig").read_text().splitlines()
    whole = tree.rename(each.folder / "whole")
    (tree / "boot").mkdir(parents=True)
    for folder in (tree, whole):
        (folder / "boot/new").write_text("new")
    result = each.sign("tree/boot/new", "--root", "tree", *BUNDLE, "--add", keys="abe")
    assert (result.counts, result.report["warnings"]) == ({"signed": 1, "unchanged": len(FILES) + 1}, [])
    assert set(before[:-3]) < set((each.folder / "all.fsig").read_text().splitlines())
    each.sign(tree, *BUNDLE, "--add", "--sidecars", "--note", "v2", keys="abe")
    assert set(snapshot(tree)) == {"boot/new", "boot/new.fsig"}
    assert len(each.verify(whole, *BUNDLE, "--note", "v2", "--threshold", "2", keys="ab").statuses) == len(FILES) + 2
    each.verify(whole, *BUNDLE, "--note", "v2", keys="ae")

    (tree / "boot/new").write_text("changed")
    assert each.sign(tree, *BUNDLE, "--add", "--only-new", expect=1).failures == {"boot/new": "changed"}
    assert changes(each.sign(tree, *BUNDLE, "--add", "--note", "v2")) == {"boot/new": "replaced"}


def test_add_launders_no_old_bundle(tool, tree):
    add = [tree, *BUNDLE, "--add", "--serial", "9"]
    tool.sign(tree, *BUNDLE, "--serial", "7")
    before = snapshot(tool.folder)
    assert "--min-serial" in tool.sign(*add, expect=2).errors
    assert "its serial is 7" in tool.sign(*add, "--min-serial", "8", expect=1).errors
    assert snapshot(tool.folder) == before
    tool.sign(*add, "--min-serial", "7")
    tool.sign(tree, *BUNDLE)
    assert "no serial" in tool.sign(*add, "--min-serial", "9", expect=1).errors


def test_an_expired_bundle_is_renewed_only_by_reading_its_files(tool, tree):
    tool.sign(tree, *BUNDLE, "--expires", "1d")
    [(secret, _)] = raw_key_pairs(tool.folder / "a.key")
    lines = [line | {"expires": "2020-01-01T00:00:00Z"} for line in read_lines(tool.folder / "all.fsig")]
    lines[-1]["digest"] = hashlib.sha256(b"".join(map(statement, lines[:-1]))).hexdigest()
    for line in lines:
        line["sig"] = base64.b64encode(LIBRARIES["falcon-512"].sign(secret, statement(line))).decode()
    write_lines(tool.folder / "all.fsig", lines)
    assert set(tool.verify(tree, *BUNDLE, expect=1).counts) == {"expired"}
    assert "expired at 2020" in tool.sign(tree, *BUNDLE, "--add", "--expires", "1d", expect=1).errors
    tool.sign(tree, *BUNDLE, "--only-new", "--expires", "1d")
    tool.verify(tree, *BUNDLE)


def test_runs_that_add_at_once_lose_no_name(tool, tree):
    tool.sign(tree, *BUNDLE)
    names = [f"new{number}" for number in range(8)]
    for name in names:
        (tree / name).touch()
    commands = [tool.command("sign", "-q", "-k", "a.key", *BUNDLE, "--add", f"tree/{name}") for name in names]
    assert [run.wait() for run in [subprocess.Popen(each, cwd=tool.folder) for each in commands]] == [0] * 8
    tool.verify(tree, *BUNDLE)


def test_without_add_a_shrinking_bundle_is_warned_of(tool, tree):
    tool.sign(tree, *BUNDLE)
    result = tool.sign("tree/VERSION", *BUNDLE, "--quiet")
    assert result.report["removed"] == sorted(set(FILES) - {"VERSION"})
    assert "removed 3 names" in result.errors
    assert "use --add" in result.errors


@pytest.mark.parametrize("layout", ["sidecars", "bundle"])
def test_drop_key(each, tree, layout):
    a, b = (fingerprint(each.folder / f"{key}.pub") for key in "ab")
    each.sign(tree, *LAYOUTS[layout], keys="abc")
    each.sign(tree, *LAYOUTS[layout], "--drop-key", a, expect=2)
    for dry in (["--dry-run"], []):
        result = each.sign(tree, *LAYOUTS[layout], "--drop-key", b.upper(), *dry)
        assert (result.report["dropped_keys"], result.report["warnings"]) == ([b], [])
        assert "1 key dropped" in result.errors
    assert set(each.verify(tree, *LAYOUTS[layout], keys="b", expect=1).counts) == {"untrusted"}
    each.verify(tree, *LAYOUTS[layout], "--threshold", "2", keys="ac")
    assert "no signature to drop" in each.sign(tree, *LAYOUTS[layout], "--drop-key", b).report["warnings"][0]


@pytest.mark.parametrize("layout", ["sidecars", "bundle"])
def test_a_stranger_of_an_unknown_algorithm_is_passed_over_and_kept(tool, tree, layout):
    path = tool.folder / ("all.fsig" if layout == "bundle" else "tree/VERSION.fsig")
    tool.sign(tree, *LAYOUTS[layout], keys="c")
    path.write_text(path.read_text().replace("falcon-512", "fn-dsa-512"))
    theirs = set(path.read_text().splitlines())
    assert tool.sign(tree, *LAYOUTS[layout]).report["warnings"] == []
    assert theirs < set(path.read_text().splitlines())
    tool.verify(tree, *LAYOUTS[layout])
    tool.verify(tree, *LAYOUTS[layout], keys="c", expect=1)


@pytest.mark.parametrize(
    "options",
    [
        ["--add"],
        ["--only-new", "--force"],
        ["--only-new", "--prune"],
        ["--min-serial", "1"],
        [*BUNDLE, "--min-serial", "1"],
    ],
)
def test_options_that_contradict(tool, tree, options):
    assert "--help" in tool.sign(tree, *options, expect=2).errors


def test_add_takes_no_changed_file_for_new_under_too_high_a_root(tool, tree):
    tool.sign(tree, *BUNDLE)
    flip_byte(tree / "boot/app.bin")
    for operand in ("tree/boot/app.bin", "tree/boot"):
        result = tool.sign(operand, "--root", ".", *BUNDLE, "--add", "--only-new", expect=1)
        assert result.failures["tree/boot/app.bin"] == "renamed"
    (tree / "boot/VERSION").touch()
    assert changes(tool.sign("tree/boot/VERSION", "--root", "tree", *BUNDLE, "--add")) == {"boot/VERSION": "new"}


@pytest.mark.parametrize(("layout", "ending"), [("raw", ".falcon"), ("sidecars", ".fsig")])
def test_only_new_does_not_take_a_lone_signature_for_a_new_file(tool, tree, layout, ending):
    tool.sign(tree, *LAYOUTS[layout])
    (tree / "VERSION").unlink()
    with (tree / f"VERSION{ending}").open("a") as signature:
        signature.write("junk\n" * (layout == "sidecars"))
    assert tool.sign(tree, *LAYOUTS[layout], "--only-new", expect=1).failures == {f"VERSION{ending}": "missing"}


def test_signers_who_work_apart_add_to_bundles_of_their_own(tool, tree):
    for key in "ab":
        tool.sign(tree, "--bundle", f"{key}.fsig", keys=key)
    (tree / "new").touch()
    for key in "ab":
        tool.sign("tree/new", "--bundle", f"{key}.fsig", "--add", keys=key)
    (tool.folder / "all.fsig").write_text("".join((tool.folder / f"{key}.fsig").read_text() for key in "ab"))
    tool.verify(tree, *BUNDLE, "--threshold", "2", keys="ab")
