"""What a run leaves uncovered, it says."""

import os
import re

import pytest
from support import FILES, checksum_list, flip_byte, make_tree

BUNDLE = ("--bundle", "all.fsig")
FOLLOW = (*BUNDLE, "--follow-links")
MODEL = "cache/snapshots/main"
LOOK_ALIKES = [
    ("caf\u00e9", "cafe\u0301", "Unicode form"),
    ("Readme", "readme", "case"),
    ("\u00c9t\u00e9", "\u00e9t\u00e9", "case"),
]


def hints_in(result):
    return "\n".join(re.findall("hint: (.*)", result.errors))


@pytest.fixture
def cache(tool):
    folder = make_tree(
        tool.folder / "cache", {"blobs/1": b"weights", "blobs/more/2": b"words", "snapshots/main/a": b""}
    )
    (tool.folder / MODEL / "model.bin").symlink_to("../../blobs/1")
    (tool.folder / MODEL / "tokens").symlink_to("../../blobs/more")
    return folder


@pytest.mark.parametrize("pattern", ["tree/boot", "*.tmp", "BOOT"])
@pytest.mark.parametrize("source", [["tree"], ["tree", *BUNDLE], ["--manifest", "SUMS", "--root", "tree"]])
def test_a_pattern_that_matches_nothing_warns_and_excludes_nothing(tool, tree, source, pattern):
    (tool.folder / "SUMS").write_text(checksum_list())
    for run in (tool.sign, tool.verify):
        result = run(*source, "--exclude", pattern, "--exclude", "old")
        assert set(result.statuses) == set(FILES) - {"boot/old/empty"}
        [warning] = result.report["warnings"]
        assert f"nothing was excluded by '{pattern}'" in warning.replace('"', "'")


def test_patterns_are_judged_against_a_signed_list_too(tool, tree):
    (tree / "SUMS").write_text(checksum_list())
    tool.sign("tree/SUMS")
    for operands in ([], ["tree/VERSION"], ["--ignore-missing"]):
        result = tool.verify("--checksums", "tree/SUMS", *operands, "--exclude", "old", "--exclude", "typo")
        [warning] = result.report["warnings"]
        assert "typo" in warning


def test_patterns_that_match_do_not_warn_even_in_another_shard(tool, tree):
    patterns = ("--exclude", "*.txt", "--exclude", "boot.*", "--exclude", "boot/app.bin")
    for shard in ("1/2", "2/2"):
        assert tool.sign(tree, *patterns, "--shard", shard).report["warnings"] == []


def test_links_that_leave_the_tree_bring_a_warning(tool, cache):
    signed = tool.sign(MODEL, *BUNDLE)
    assert "--follow-links" in hints_in(signed)
    flip_byte(cache / "blobs/1")
    for result in (signed, tool.verify(MODEL, *BUNDLE)):
        [warning] = result.report["warnings"]
        assert warning.startswith(f"2 links, such as {MODEL}/model.bin, lead out of the tree")


def test_a_link_within_the_tree_warns_only_if_its_target_is_excluded(tool, cache):
    assert tool.sign("cache", *BUNDLE).report["warnings"] == []
    [warning] = tool.sign("cache", "--bundle", "less.fsig", "--exclude", "more").report["warnings"]
    assert warning.startswith(f"the link {MODEL}/tokens leads out of the tree or to something excluded")


def test_follow_links_covers_what_a_model_cache_points_to(tool, cache):
    files = {"a": b"", "model.bin": b"weights", "tokens/2": b"words"}
    assert tool.sign(MODEL, *FOLLOW).report["warnings"] == []
    assert tool.verify(MODEL, *FOLLOW).statuses == dict.fromkeys(files, "valid")
    assert tool.verify(make_tree(tool.folder / "copy", files), *BUNDLE).counts == {"valid": 3}
    assert "if the bundle was signed with --follow-links" in hints_in(tool.verify(MODEL, *BUNDLE, expect=1))
    flip_byte(cache / "blobs/1")
    (cache / "blobs/more/2").rename(cache / "blobs/more/3")
    failures = tool.verify(MODEL, *FOLLOW, expect=1).failures
    assert failures == {"model.bin": "changed", "tokens/2": "missing", "tokens/3": "renamed"}


@pytest.mark.parametrize(
    "links", [{"self": "self"}, {"x": "y", "y": "x"}, {"here": "."}, {"boot/old/up": "../.."}], ids=str
)
def test_a_loop_stays_a_link(tool, tree, links):
    for name, target in links.items():
        (tree / name).symlink_to(target)
    for run in (tool.sign, tool.verify):
        result = run("tree", *FOLLOW)
        assert set(result.statuses) == {*FILES, *links}
        assert sorted(result.report["warnings"]) == [
            f"the link tree/{name} leads round in a loop, so it is taken as a link" for name in links
        ]
    (tree / name).unlink()
    (tree / name).symlink_to(f"./{target}")
    assert tool.verify("tree", *FOLLOW, expect=1).failures == {name: "changed"}


@pytest.mark.parametrize("target", ["nowhere", "pipe"])
def test_a_followed_link_to_no_file_is_an_error(tool, tree, target):
    os.mkfifo(tool.folder / "pipe")
    (tree / "link").symlink_to(f"../{target}")
    result = tool.sign(tree, *FOLLOW, expect=2)
    assert result.failures == {"link": "error"}
    assert "--exclude" in hints_in(result)
    assert not (tool.folder / "all.fsig").exists()
    assert tool.sign(tree, *FOLLOW, "--exclude", "link").counts == {"signed": len(FILES)}


def test_links_that_fan_out_meet_a_limit(tool):
    make_tree(tool.folder, {"30/file": b""})
    for level in range(30):
        (tool.folder / str(level)).mkdir()
        for name in "ab":
            (tool.folder / str(level) / name).symlink_to(f"../{level + 1}")
    assert "by more than 1,000 paths" in tool.sign("0", *FOLLOW, expect=2).errors
    assert not (tool.folder / "all.fsig").exists()
    assert tool.sign("27", *FOLLOW).counts == {"signed": 8}


@pytest.mark.parametrize("options", [["tree"], ["tree", "--raw"], ["tree", *BUNDLE, "--sidecars"]])
def test_links_are_followed_only_for_a_bundle(tool, tree, options):
    assert "--follow-links is only for" in tool.run("sign", "-k", "a.key", "--follow-links", *options, expect=2).errors


@pytest.mark.parametrize(("name", "other", "how"), LOOK_ALIKES)
def test_a_name_that_changed_only_in_form_fails_and_says_so(tool, name, other, how):
    tree = make_tree(tool.folder / "tree", {name: b"x", "plain": b"y"})
    (tool.folder / "SUMS").write_text(checksum_list({name: b"x", "plain": b"y"}))
    tool.sign("SUMS")
    tool.sign("tree", *BUNDLE, "--sidecars")
    for ending in ("", ".fsig"):
        (tree / (name + ending)).rename(tree / (other + ending))
    listed = ("--checksums", "SUMS", "--root", "tree")
    for arguments, failures in {
        ("tree",): {other: "renamed"},
        ("tree", *BUNDLE): {name: "missing", other: "renamed"},
        listed: {name: "missing"},
        (*listed, f"tree/{other}"): {other: "unsigned"},
    }.items():
        result = tool.verify(*arguments, expect=1)
        assert result.failures == failures
        assert f"differs only in {how}" in result.errors
    [warning] = tool.verify(*listed, "--ignore-missing").report["warnings"]
    assert warning.startswith(f"{other} was not checked: it differs from the listed {name} only in {how}")


@pytest.mark.parametrize(("name", "other", "how"), LOOK_ALIKES)
def test_sign_notes_two_names_that_some_systems_cannot_hold(tool, name, other, how):
    make_tree(tool.folder, {f"tree/{name}": b"x", f"tree/sub/{other}": b"y"})
    assert "differ only" not in tool.sign("tree", *BUNDLE).errors
    make_tree(tool.folder, {f"tree/{other}": b"y"})
    result = tool.sign("tree", *BUNDLE)
    assert set(result.statuses) == {name, other, f"sub/{other}"}
    assert re.search(f"note: ({name} and {other}|{other} and {name}) differ only in {how}", result.errors)


@pytest.mark.parametrize(("name", "what"), [("SUMS", "itself"), ("SUMS.fsig", "its own signature")])
def test_a_lists_entry_for_itself_is_passed_over_with_a_note(tool, tree, name, what):
    (tree / "SUMS").write_text(checksum_list({**FILES, name: b""}))
    tool.sign("tree/SUMS")
    note = f"note: passed over the entry of tree/SUMS for {what}"
    signed = tool.sign("--manifest", "tree/SUMS", *BUNDLE)
    assert signed.report["skipped"] == [{"name": name, "why": "list"}]
    assert note in signed.errors
    assert note in tool.verify("--checksums", "tree/SUMS").errors
    assert tool.verify("--checksums", "tree/SUMS", "--quiet").errors == ""


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("sign -k a.key -", "save its content to a regular file"),
        ("sign -k a.key /dev/stdin", "save its content to a regular file"),
        ("sign -k a.key pipe", "save its content to a regular file"),
        ("sign -k a.key --manifest pipe", "save its content to a regular file"),
        ("verify -p a.pub -", "save its content to a regular file"),
        ("verify -p a.pub --raw /dev/stdin", "save its content to a regular file"),
        ("verify -p a.pub pipe", "save its content to a regular file"),
        ("verify -p a.pub --checksums -", "save the list under its own name"),
        ("verify -p a.pub --checksums /dev/stdin", "save the list under its own name"),
        ("sign -k a.key --manifest -", "check what made the list"),
    ],
)
def test_the_hint_fits_standard_input_and_pipes(tool, arguments, hint):
    os.mkfifo(tool.folder / "pipe")
    [printed] = hints_in(tool.run(*arguments.split(), expect=2)).splitlines()
    assert printed.startswith(hint)


@pytest.mark.parametrize("download", ["-", "/dev/stdin", "pipe"])
def test_the_hint_fits_a_download_that_is_a_stream(tool, tree, download):
    os.mkfifo(tool.folder / "pipe")
    (tree / "SUMS").write_text(checksum_list())
    tool.sign("tree/SUMS")
    result = tool.verify("--checksums", "tree/SUMS", download, stdin=FILES["VERSION"], expect=2)
    assert hints_in(result).startswith("save its content to a regular file")


def test_a_list_on_standard_input_is_called_that(tool, tree):
    result = tool.sign("--manifest", "-", "--root", "tree", stdin=checksum_list(FILES, "md5").encode(), expect=2)
    assert result.report["errors"][0].startswith("standard input:1: ")


def test_exclude_is_suggested_for_a_file_in_a_folder_but_not_for_one_that_was_named(tool, tree):
    assert "--exclude" in hints_in(tool.verify("tree", expect=1))
    for options in ([], ["--raw"]):
        hint = hints_in(tool.verify("tree/VERSION", *options, expect=1))
        assert "--signature" in hint
        assert "--exclude" not in hint


@pytest.mark.parametrize(("operand", "fits"), [("work", True), ("work/.git", False), ("bare.git", False)])
def test_excluding_a_git_folder_is_suggested_only_where_that_helps(tool, operand, fits):
    for folder in ("work/.git", "bare.git"):
        make_tree(tool.folder / folder, {"HEAD": b"", "objects/a": b"", "refs/a": b""})
    make_tree(tool.folder, {"work/a": b""})
    assert ("--exclude" in hints_in(tool.sign(operand, expect=2))) == fits


@pytest.mark.parametrize(("option", "output"), [("--report", "out.json"), ("--bundle", "out.fsig")])
def test_no_output_replaces_what_a_followed_link_leads_to(tool, tree, option, output):
    make_tree(tool.folder, {output: b"precious"})
    (tree / "link").symlink_to(f"../{output}")
    bundle = BUNDLE if option == "--report" else ["--force"]
    tool.run("sign", "-k", "a.key", "tree", "--follow-links", *bundle, option, output, expect=2)
    assert (tool.folder / output).read_bytes() == b"precious"


def test_a_report_does_not_replace_a_file_in_a_followed_folder(tool, cache):
    tool.run("sign", "-k", "a.key", MODEL, *FOLLOW, "--report", "cache/blobs/more/2", expect=2)
    assert (cache / "blobs/more/2").read_bytes() == b"words"


@pytest.mark.parametrize(("hop", "options"), [("outside", []), ("tree/hop", ["--exclude", "hop"])])
def test_a_link_that_comes_back_through_an_uncovered_link_brings_a_warning(tool, tree, hop, options):
    (tool.folder / hop).symlink_to(tree / "boot")
    (tree / "app").symlink_to(f"../{hop}/app.bin")
    for run in (tool.sign, tool.verify):
        [warning] = run("tree", *BUNDLE, *options).report["warnings"]
        assert "tree/app" in warning


def test_the_link_by_which_a_tree_is_named_brings_no_warning(tool, tree):
    (tool.folder / "current").symlink_to("tree")
    (tree / "app").symlink_to("boot/app.bin")
    assert tool.sign("current", *BUNDLE).report["warnings"] == []


def test_folders_and_later_pairs_that_look_alike_are_noted_too(tool):
    make_tree(tool.folder / "tree", dict.fromkeys(["Doc/a", "doc/b", "Readme", "readme"], b""))
    errors = tool.sign("tree", *BUNDLE).errors
    assert "doc and Doc differ only in case" in errors
    assert "readme and Readme differ only in case" in errors


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--checksums", "tree/boot.txt", "tree/SUMS"], "the list comes straight after --checksums"),
        (["--checksums", "tree/SUMS", "--name", "VERSION", "tree/VERSION"], "it is the list's name"),
        (["--manifest", "tree/SUMS"], "a signed list or index needs --checksums"),
        (["tree", "--bundle", "tree/SUMS.fsig"], "a sidecar needs no --bundle"),
        (["tree", "--bundle", "tree/SUMS"], "a signed list needs --checksums"),
        (["tree/SUMS", "--serial-file", "tree/VERSION"], "check the path"),
        (["--checksums", "tree", "tree/SUMS"], "check the order of the arguments"),
    ],
)
def test_the_hint_fits_a_mixed_up_command_line(tool, tree, arguments, advice):
    (tree / "SUMS").write_text(checksum_list())
    tool.sign("tree/SUMS")
    result = tool.verify(*arguments, expect=None)
    assert result.exit != 0
    assert advice in hints_in(result)


def test_a_pipe_in_a_sidecars_place_is_to_be_moved_away(tool, tree):
    os.mkfifo(tree / "VERSION.fsig")
    assert "move it away" in hints_in(tool.verify("tree/VERSION", expect=2))


def test_inspect_does_not_take_any_other_file_for_a_damaged_key(tool, tree):
    assert "is not a Falcon key, a signature or a signed image" in tool.run("inspect", "tree/boot.txt", expect=2).errors
    assert "is a folder" in tool.run("inspect", "--c-array", "tree", expect=2).errors


@pytest.mark.parametrize(
    ("signing", "verifying", "advice"),
    [(FOLLOW, BUNDLE, "signed with --follow-links"), (BUNDLE, FOLLOW, "without --follow-links")],
)
def test_a_link_to_a_folder_that_only_one_side_follows_is_explained(tool, cache, signing, verifying, advice):
    (tool.folder / MODEL / "model.bin").unlink()
    tool.sign(MODEL, *signing)
    assert advice in hints_in(tool.verify(MODEL, *verifying, expect=1))


def test_a_listed_folder_is_to_be_listed_with_its_files(tool, tree):
    (tree / "list").write_text("VERSION\nboot\n")
    assert "list the files in it" in hints_in(tool.sign("--manifest", "tree/list", expect=2))
