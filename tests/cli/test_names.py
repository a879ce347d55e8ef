"""Which files a run covers, and under which names."""

import os
import socket

import pytest
from support import FILES, WITHOUT_PRIVILEGE, make_tree, read_lines

MODES = pytest.mark.parametrize("mode", [[], ["--bundle", "all.fsig"]], ids=["sidecars", "bundle"])


@MODES
def test_one_file_of_a_tree_verifies_by_the_end_of_its_path(tool, tree, mode):
    tool.sign(tree, *mode)
    assert tool.verify("tree/boot/app.bin", *mode).statuses == {"app.bin": "valid"}
    assert tool.verify("tree/boot", "--root", "tree", *mode).counts == {"valid": 2}
    assert set(tool.verify("tree/boot", *mode, expect=1).statuses.values()) <= {"renamed", "missing"}


@MODES
def test_a_download_needs_its_name_given(tool, tree, mode):
    tool.sign(tree, *mode)
    (tree / "boot").rename(tool.folder / "reboot")
    result = tool.verify("reboot/app.bin", *mode, expect=1)
    assert result.statuses == {"app.bin": "renamed"}
    assert "--name boot/app.bin" in result.errors
    tool.verify("reboot/app.bin", "--name", "boot/app.bin", *mode)
    tool.verify("reboot/app.bin", "--any-name", *mode)
    tool.verify("reboot/app.bin", "--name", "boot.txt", *mode, expect=1)


@MODES
def test_signing_from_another_folder_leaves_the_old_lines(tool, tree, mode):
    tool.sign(tree, *mode)
    result = tool.sign("tree/boot", *mode, expect=1)
    assert result.counts == {"renamed": 2}
    assert "--root" in result.errors
    assert tool.sign(tree, "--root", ".", *mode, expect=1).counts == {"renamed": 4}
    tool.verify(tree, *mode)
    assert tool.sign("tree/boot", "--force", *mode).counts == {"signed": 2}
    tool.verify("tree/boot", *mode)


def test_a_file_operand_is_signed_under_its_last_component_or_within_the_root(tool, tree):
    assert tool.sign("tree/boot/app.bin").statuses == {"app.bin": "signed"}
    assert tool.sign("./tree/boot/../boot.txt", "--root", f"{tool.folder}/").statuses == {"tree/boot.txt": "signed"}


@pytest.mark.parametrize(
    ("operands", "cause"),
    [
        (["tree", "other"], "need --root"),
        (["tree/VERSION", "other/VERSION"], "two files have the name VERSION"),
        (["--root", "tree", "tree", "tree/VERSION"], "two files have the name VERSION"),
        (["--root", "tree", "other"], "not inside the root"),
        (["empty"], "nothing to"),
        (["tree", "--exclude", "*"], "nothing to"),
        (["absent"], "No such file"),
        ([""], "no file or folder"),
    ],
)
def test_a_job_that_cannot_be_named_ends_with_2(tool, tree, operands, cause):
    make_tree(tool.folder / "other")
    (tool.folder / "empty").mkdir()
    for run in (tool.sign, tool.verify):
        assert cause in run(*operands, expect=2).errors
    assert not list(tool.folder.rglob("*.fsig"))


def test_several_folders_share_a_root(tool, tree):
    make_tree(tool.folder / "other")
    assert set(tool.sign("--root", ".", "tree", "other/").statuses) == {
        f"{top}/{name}" for top in ("tree", "other") for name in FILES
    }


def test_a_shell_star_may_include_the_sidecars(tool, tree):
    tool.sign("tree/VERSION")
    assert tool.verify("tree/VERSION", "tree/VERSION.fsig").statuses == {"VERSION": "valid"}


def test_operands_that_look_like_options_or_lists_are_files(tool):
    names = ["sign", "[a,b]", "{}", "-x", "--report"]
    make_tree(tool.folder, dict.fromkeys(names, b"x"))
    assert set(tool.sign(*names[:3], "--", *names[3:]).statuses) == set(names)


@MODES
def test_any_bytes_in_a_name_are_signed_and_never_reach_the_terminal(tool, mode):
    names = [os.fsdecode(b"caf\xe9"), "new\nline", "\x1b[31mred", 'quo"te\\', "\u202eright", "日本語", " ", "it's $(x)"]
    tree = make_tree(tool.folder / "odd", dict.fromkeys(names, b"x"))
    assert set(tool.sign(tree, *mode).statuses) == set(names)
    tool.verify(tree, *mode)
    make_tree(tree, dict.fromkeys(names, b"y"))
    result = tool.verify(tree, *mode, expect=1)
    assert result.statuses == dict.fromkeys(names, "changed")
    assert not set(result.errors) & {"\x1b", "\u202e"}
    assert all(shown in result.errors for shown in (r"caf\xe9", r"new\x0aline", "日本語"))


@MODES
def test_links_in_a_walk_are_signed_and_never_followed(tool, tree, mode):
    for name, target in {"latest": "boot/app.bin", "loop": ".", "dangling": "/nowhere"}.items():
        (tree / name).symlink_to(target)
    assert tool.sign(tree, *mode).counts == {"signed": 7}
    (tree / "latest").unlink()
    (tree / "latest").symlink_to("VERSION")
    (tree / "dangling").unlink()
    (tree / "dangling").write_text("/nowhere")
    assert tool.verify(tree, *mode, expect=1).failures == {"latest": "changed", "dangling": "changed"}


def test_a_named_link_is_followed(tool, tree):
    (tool.folder / "current").symlink_to(tree / "VERSION")
    tool.sign("current")
    assert read_lines(tool.folder / "current.fsig")[0]["kind"] == "file"


def test_a_link_where_a_sidecar_goes_is_not_written_through(tool, tree):
    (tree / "VERSION.fsig").symlink_to(tool.folder / "b.key")
    key = (tool.folder / "b.key").read_bytes()
    tool.sign(tree, "--force")
    assert (tool.folder / "b.key").read_bytes() == key
    assert not (tree / "VERSION.fsig").is_symlink()


def test_pipes_and_sockets_are_errors_and_hang_nothing(tool, tree, monkeypatch):
    os.mkfifo(tree / "pipe")
    os.mkfifo(tree / "VERSION.fsig")
    monkeypatch.chdir(tree)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
    for run in (tool.sign, tool.verify):
        assert run(tree, expect=2).failures == {"pipe": "error", "socket": "error", "VERSION": "error"}
        assert "pipe" in run("tree/pipe", expect=2).errors
        assert "device" in run("/dev/zero", expect=2).errors
        assert "pipe" in run("--manifest", "tree/pipe", expect=2).errors
        assert "pipe" in run(tree, "--bundle", "tree/pipe", expect=2).errors


def test_unreadable_files_and_folders_fail_alone(tool, tree):
    (tree / "VERSION").chmod(0)
    (tree / "boot/old").chmod(0)
    result = tool.sign(tree, expect=2, prefix=WITHOUT_PRIVILEGE)
    (tree / "boot/old").chmod(0o700)
    assert result.statuses == {"VERSION": "error", "boot.txt": "signed", "boot/app.bin": "signed", "boot/old": "error"}
    assert "Permission denied" in result.errors


@MODES
@pytest.mark.parametrize(
    ("glob", "left"),
    [
        ("*.bin", set(FILES) - {"boot/app.bin"}),
        ("old", set(FILES) - {"boot/old/empty"}),
        ("./boot/", {"VERSION", "boot.txt"}),
        ("boot/[o]ld", set(FILES) - {"boot/old/empty"}),
    ],
)
def test_exclude_matches_names_and_components_and_is_not_signed(tool, tree, mode, glob, left):
    assert set(tool.sign(tree, "--exclude", glob, *mode).statuses) == left
    assert set(tool.verify(tree, "--exclude", glob, *mode).statuses) == left
    assert tool.verify(tree, *mode, expect=1).failures == dict.fromkeys(set(FILES) - left, "unsigned")
