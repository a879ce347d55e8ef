"""No signature is lost to a failed write or to another run, and none is written where it does harm."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from seam import FAULTY, in_turn, needs_seam, run_faulty
from support import FILES, WITHOUT_PRIVILEGE, Tool, make_tree, raw_key_pairs, read_lines, shell, snapshot

LAYOUTS = {"sidecars": [], "bundle": ["--bundle", "all.fsig"], "raw": ["--raw"]}
TEMPORARIES = ".falcongpu-tmp-*"


def start(tool, *arguments, **options):
    return subprocess.Popen(tool.command(*arguments, "--quiet"), cwd=tool.folder, **options)


def paused_before_renaming(tool, *arguments, prefix=()):
    command = [*prefix, *Tool(tool.folder, "cpu", FAULTY).command(*arguments, "--quiet", "--threads", "1")]
    run = subprocess.Popen(command, cwd=tool.folder, env={**os.environ, "FALCONGPU_FAULT": "pause:1"})
    assert os.WIFSTOPPED(os.waitpid(run.pid, os.WUNTRACED)[1])
    return run


@needs_seam
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_write_that_fails_only_on_closing_fails_the_run_and_loses_nothing(tool, tree, layout):
    tool.sign("tree", *layout)

    def attempt(copy, fault):
        result = run_faulty(copy, fault, "sign", "-k", "a.key", "tree", "--force", *layout, "--report", "report.json")
        assert result.exit == (2 if result.struck else 0), result.errors
        copy.verify("tree", *layout)
        return result.struck

    in_turn(tool, "close", attempt)


@needs_seam
def test_keys_and_standard_output_that_fail_on_closing_fail_the_run(tool):
    for fault in ("close:1", "close:2"):
        assert run_faulty(tool, fault, "keygen", "-o", "new").exit == 2
        assert not list(tool.folder.glob("new.*"))
    redirected = ["sh", "-c", 'exec "$@" >key.h', "sh"]
    result = run_faulty(tool, "close:1", "inspect", "--c-array", "a.pub", prefix=redirected)
    assert result.exit == 2 and "standard output" in result.errors


@needs_seam
@pytest.mark.parametrize("signed_before", [False, True])
@pytest.mark.parametrize("layout", [[], ["--bundle", "all.fsig"]], ids=["sidecars", "bundle"])
def test_a_signer_that_is_overtaken_keeps_the_others_lines(tool, tree, layout, signed_before):
    if signed_before:
        tool.sign("tree", *layout, keys="b")
    first = paused_before_renaming(tool, "sign", "-k", "a.key", "tree", *layout)
    second = start(tool, "sign", "-k", "c.key", "tree", *layout)
    with contextlib.suppress(subprocess.TimeoutExpired):  # it waits for the first
        second.wait(timeout=1)
    first.send_signal(signal.SIGCONT)
    assert (first.wait(), second.wait()) == (0, 0)
    for key in "abc" if signed_before else "ac":
        tool.verify("tree", *layout, keys=key)


@pytest.mark.parametrize("layout", [[], ["--bundle", "all.fsig"], ["--bundle", "all.fsig", "--sidecars"]])
def test_three_signers_at_once_lose_no_line(tool, layout):
    make_tree(tool.folder / "tree", {f"{number:03}": b"x" for number in range(300)})
    runs = [start(tool, "sign", "-k", f"{key}.key", "tree", *layout) for key in "abc"]
    assert [run.wait() for run in runs] == [0, 0, 0]
    for key in "abc":
        tool.verify("tree", *layout[:2], keys=key)


@needs_seam
def test_another_machines_temporary_file_stays_for_a_day(tool, tree):
    first = paused_before_renaming(tool, "sign", "-k", "a.key", "tree")
    first.kill()
    first.wait()
    (ours,) = tree.rglob(TEMPORARIES)
    theirs = ours.with_name(ours.name.partition("@")[0] + "1@00000000")
    theirs.write_bytes(ours.read_bytes())
    assert run_faulty(tool, "local-locks", "sign", "-k", "a.key", "tree").exit == 0
    assert list(tree.rglob(TEMPORARIES)) == [theirs]
    os.utime(theirs, (time.time() - 90_000,) * 2)
    tool.sign("tree")
    assert not theirs.exists()


@needs_seam
def test_keys_and_sidecars_are_written_without_hard_links(tool, tree):
    assert run_faulty(tool, "exfat", "keygen", "-o", "new").exit == 0
    assert run_faulty(tool, "exfat", "sign", "-k", "new.key", "tree").exit == 0
    tool.verify("tree", keys=["new"])


@pytest.mark.parametrize("layout", [[], ["--raw"], ["--bundle", "all.fsig", "--sidecars"]])
def test_nothing_is_written_into_a_git_repository(tool, tree, layout):
    shell("git", "init", "--quiet", tree)
    before = snapshot(tool.folder)
    assert "--exclude .git" in tool.sign("tree", *layout, expect=2).errors
    assert snapshot(tool.folder) == before
    assert set(tool.sign("tree", *layout, "--exclude", ".git").statuses) == set(FILES)


def test_nothing_is_written_into_an_oci_layouts_blobs(tool):
    make_tree(tool.folder / "image", {"oci-layout": b"{}", "index.json": b"{}", "blobs/sha256/00": b"layer"})
    before = snapshot(tool.folder)
    for path in ("image", "image/blobs/sha256/00"):
        assert "--bundle" in tool.sign(path, expect=2).errors
    assert snapshot(tool.folder) == before
    assert tool.sign("image", "--bundle", "image.fsig").counts == {"signed": 3}


def test_no_sidecar_is_written_that_is_too_large_to_read(tool):
    make_tree(tool.folder / "tree", {"file": b"x"})
    note = ["--note", "n" * 65_000]
    for name in ("first", "second"):
        tool.run("keygen", "-o", name, "--count", "130")
    tool.sign("tree", *note, keys=["first"])
    assert "16 MiB" in tool.sign("tree", *note, keys=["second"], expect=2).errors
    assert "16 MiB" in tool.sign("tree", *note, keys=["first", "second"], expect=2).errors
    tool.verify("tree", keys=["first"])


def test_force_replaces_a_sidecar_that_cannot_be_read(tool, tree):
    tool.sign("tree")
    (tree / "VERSION.fsig").chmod(0)
    assert tool.sign("tree", prefix=WITHOUT_PRIVILEGE, expect=2).failures == {"VERSION": "error"}
    tool.sign("tree", "--force", prefix=WITHOUT_PRIVILEGE)
    assert len(read_lines(tree / "VERSION.fsig")) == 1


@pytest.mark.parametrize("victim", ["a.key", "b.key", "password", "list", "tree/VERSION"])
def test_not_even_force_puts_a_bundle_over_a_key_or_an_input(tool, tree, victim):
    make_tree(tool.folder, {"password": b"secret\n", "list": b"tree/VERSION\ntree/boot.txt\n"})
    before = snapshot(tool.folder)
    tool.sign("--manifest", "list", "--password-file", "password", "--force", "--bundle", victim, expect=2)
    assert snapshot(tool.folder) == before


def test_a_bundle_does_not_take_over_a_sidecar(tool, tree):
    tool.sign("tree", keys="ab")
    assert "sidecar" in tool.sign("tree", "--bundle", "tree/VERSION.fsig", expect=2).errors
    tool.verify("tree", keys="b")


@pytest.mark.parametrize("victim", ["bundle", "tree/VERSION.falcon", "tree/boot.txt", "tree/boot/old/empty", "pem"])
@pytest.mark.parametrize("verb", [["sign", "-k", "a.key"], ["verify", "-p", "a.pub"]])
def test_a_report_replaces_no_key_signature_or_signed_file_of_any_job(tool, tree, verb, victim):
    for layout in (["--bundle", "bundle"], ["--raw"], []):
        tool.sign("tree", *layout)
    (tool.folder / "b.key").rename(tool.folder / "pem")
    before = snapshot(tool.folder)
    tool.run(*verb, "tree/VERSION", "--report", victim, expect=2)
    assert snapshot(tool.folder) == before


@pytest.mark.parametrize(("layout", "target"), [(["--bundle", "all"], "all"), ([], "tree/VERSION.fsig")])
def test_a_report_behind_a_dangling_link_spares_what_the_run_has_just_written(tool, tree, layout, target):
    (tool.folder / "report").symlink_to(target)
    tool.run("sign", "-k", "a.key", "tree", *layout, "--report", "report", expect=2)
    tool.verify("tree", *layout)


@pytest.mark.parametrize(("option", "content"), [("--manifest", b"tree/VERSION\n"), ("--records", b'{"message":""}\n')])
def test_a_report_spares_the_file_on_standard_input(tool, tree, option, content):
    (tool.folder / "input").write_bytes(content)
    redirected = ["sh", "-c", 'exec "$@" <input', "sh"]
    tool.run("sign", "-k", "a.key", option, "-", "--report", "input", prefix=redirected, expect=2)
    assert (tool.folder / "input").read_bytes() == content


def test_a_report_spares_an_excluded_file_in_a_list_of_paths(tool, tree):
    (tree / "list").write_text("VERSION\nboot.txt\n")
    job = ["--manifest", "tree/list", "--exclude", "boot.txt", "--report", "tree/boot.txt"]
    tool.run("sign", "-k", "a.key", *job, expect=2)
    assert (tree / "boot.txt").read_bytes() == FILES["boot.txt"]


@pytest.mark.parametrize("text", [":- a Prolog program\n", "9 lives\n"])
def test_text_that_starts_as_a_raw_signature_does_is_not_replaced(tool, tree, text):
    (tree / "VERSION.falcon").write_text(text)
    assert tool.sign("tree", "--raw", expect=2).failures == {"VERSION": "error"}
    assert (tree / "VERSION.falcon").read_text() == text


def test_pruning_leaves_no_new_orphan(tool, tree):
    tool.sign("tree")
    tool.sign("tree/VERSION.fsig")
    (tree / "VERSION").unlink()
    assert tool.sign("tree", "--prune").report["pruned"] == ["VERSION.fsig", "VERSION.fsig.fsig"]
    tool.verify("tree")


def test_two_names_for_one_file_do_not_share_a_sidecar(tool, tree):
    (tree / "again").symlink_to("boot")
    for _ in range(2):
        failures = tool.sign("--root", "tree", "tree/again", "tree/boot", expect=2).failures
        assert failures == {"boot/app.bin": "error", "boot/old/empty": "error"}
    tool.verify("--root", "tree", "tree/again")


def test_a_report_behind_a_link_replaces_only_a_report(tool, tree):
    (tool.folder / "notes").write_text("keep")
    (tree / "report.json").symlink_to("../notes")
    tool.run("sign", "-k", "a.key", "--root", "tree", "tree/VERSION", "--report", "tree/report.json", expect=2)
    assert (tool.folder / "notes").read_text() == "keep"


def test_verify_removes_nothing(tool, tree):
    tool.sign("tree")
    (tree / ".falcongpu-tmp-1").write_text("x")
    tool.run("verify", "-p", "a.pub", "tree", "--report", "tree/report.json", expect=1)
    assert (tree / ".falcongpu-tmp-1").exists()


def test_two_keys_sign_the_same_shards(tool):
    make_tree(tool.folder / "tree", {f"{number}": b"x" for number in range(12)})
    shards = {f"{index}.fsig": ["--shard", f"{index}/3", "--note", "n"] for index in (1, 2, 3)}
    for key in "baa":
        for bundle, shard in shards.items():
            assert tool.sign("tree", "--bundle", bundle, *shard, keys=key).report["warnings"] == []
    assert " cat" in tool.verify("tree", "--bundle", "1.fsig", expect=1).errors
    joined = b"".join((tool.folder / bundle).read_bytes() for bundle in shards)
    for key in "ab":
        assert tool.verify("tree", "--bundle", "-", stdin=joined, keys=key).counts == {"valid": 12}


@pytest.mark.parametrize("place", [0, 1, 200, 301])
def test_a_damaged_bundle_keeps_the_keys_that_are_whole(tool, place):
    make_tree(tool.folder / "tree", {f"{i:03}": b"" for i in range(300)})
    tool.sign("tree", "--bundle", "all", keys="b")
    lines = (tool.folder / "all").read_text().splitlines(keepends=True)
    (tool.folder / "all").write_text("".join([*lines[:place], "junk\n", *lines[place:], "more junk\n"]))
    warnings = tool.sign("tree", "--bundle", "all").errors
    assert f"damaged bundle: all:{place + 1}:" in warnings and "dropped" not in warnings
    tool.verify("tree", "--bundle", "all", keys="b")


NOT_MERELY_DAMAGED = {
    "notes that quote a line": lambda lines: ["notes\n", lines[0], "more notes\n"],
    "notes that start with one": lambda lines: [lines[0], "notes\n", "more notes\n"],
    "a later format after junk": lambda lines: [*lines, "junk\n", lines[0].replace("falcongpu/1", "falcongpu/9")],
    "lines after a hundred bad ones": lambda lines: [lines[0][:50] + "\n"] * 100 + lines,
    "lines after a stray brace": lambda lines: ["{\n", *lines],
    "a later format after a stray brace": lambda lines: ["{\n", lines[0].replace("falcongpu/1", "falcongpu/9")],
    "junk after a spread line": lambda lines: [json.dumps(json.loads(lines[0]), indent=2), "\njunk\n"],
    "a sentence around a line": lambda lines: [f"we sent {lines[0].strip()} on Monday\n"],
    "a sentence that names the format": lambda lines: ['we use "falcongpu/1"\n'],
    "a document around a line": lambda lines: [f'{{"example":{lines[0].strip()}}}\n'],
    "two lines joined": lambda lines: [lines[0].strip(), *lines],
    "a cut line joined to a whole one": lambda lines: [lines[0][:50], *lines],
    "a line wrapped before a member": lambda lines: [lines[0].replace(',"sig"', ',\n"sig"'), *lines[1:]],
    "a line wrapped before its end": lambda lines: [lines[0][:-2], "\n}\n", *lines[1:]],
    "a later format cut short": lambda lines: [lines[0].replace("falcongpu/1", "falcongpu/9")[:200]],
    "zeros before a line": lambda lines: ["\0\0", *lines],
    "junk at the end of a line": lambda lines: [lines[0].strip(), "junk\n", *lines[1:]],
}


@pytest.mark.parametrize("kind", NOT_MERELY_DAMAGED)
@pytest.mark.parametrize(("layout", "name"), [([], "tree/VERSION.fsig"), (["--bundle", "all"], "all")])
def test_only_force_replaces_what_may_be_more_than_a_damaged_signature(tool, tree, layout, name, kind):
    tool.sign("tree", *layout, keys="b")
    path = tool.folder / name
    text = "".join(NOT_MERELY_DAMAGED[kind](path.read_text().splitlines(keepends=True)))
    path.write_text(text)
    assert "--force" in tool.sign("tree", *layout, expect=2).errors
    assert path.read_text() == text
    tool.sign("tree", *layout, "--force")
    tool.verify("tree", *layout)


def test_force_keeps_the_whole_keys_after_two_joined_lines(tool, tree):
    for key in "ab":
        tool.sign("tree", "--bundle", key, keys=key)
    both = (tool.folder / "a").read_text() + (tool.folder / "b").read_text()
    (tool.folder / "all").write_text(both.replace("\n", "", 1))
    tool.sign("tree", "--bundle", "all", expect=2)
    tool.sign("tree", "--bundle", "all", "--force")
    for key in "ab":
        tool.verify("tree", "--bundle", "all", keys=key)


@pytest.mark.parametrize("damage", ["{\n", "\0" * 3_000_000], ids=["open brace", "zeros"])
def test_damage_that_swallows_the_lines_after_it_needs_force(tool, tree, damage):
    tool.sign("tree", "--bundle", "all", keys="ab")
    lines = (tool.folder / "all").read_text().splitlines(keepends=True)
    (tool.folder / "all").write_text("".join([lines[0], damage, *lines[1:]]))
    assert "all:2:" in tool.sign("tree", "--bundle", "all", expect=2).errors
    assert "all that followed is lost" in tool.sign("tree", "--bundle", "all", "--force").errors


def test_a_shard_that_takes_the_place_of_more_says_so(tool, tree):
    job = ["tree", "--bundle", "all", "--note", "1"]
    tool.sign(*job)
    assert "now holds only shard 1/2" in tool.sign(*job, "--shard", "1/2").errors
    assert tool.sign(*job, "--shard", "1/2").report["warnings"] == []
    assert "now holds only shard 2/2" in tool.sign(*job, "--shard", "2/2").errors
    assert tool.sign(*job).report["warnings"] == []


def test_no_line_is_said_to_be_dropped_from_a_bundle_that_stays(tool, tree):
    tool.sign("tree", "--bundle", "all", keys="b")
    os.mkfifo(tree / "pipe")
    assert tool.sign("tree", "--bundle", "all", expect=2).report["warnings"] == []


KEY_FILES = {
    "after a public key": lambda folder: (folder / "b.pub").read_bytes() + (folder / "b.key").read_bytes(),
    "after a damaged key": lambda folder: (folder / "c.key").read_bytes()[:900] + (folder / "b.key").read_bytes(),
    "after a comment": lambda folder: b"# comment\n" * 3000 + (folder / "b.key").read_bytes(),
    "raw": lambda folder: raw_key_pairs(folder / "b.key")[0][0] * 5,
}


@pytest.mark.parametrize("option", ["--bundle", "--report"])
@pytest.mark.parametrize("kind", KEY_FILES)
def test_no_output_replaces_a_file_of_keys(tool, tree, kind, option):
    content = KEY_FILES[kind](tool.folder)
    (tool.folder / "other").write_bytes(content)
    tool.run("sign", "-k", "a.key", "tree", "--force", option, "other", expect=2)
    assert (tool.folder / "other").read_bytes() == content


def test_a_report_spares_a_raw_signature_under_any_name(tool, tree):
    tool.sign("tree", "--raw")
    shutil.copy(tree / "VERSION.falcon", tool.folder / "version.sig")
    tool.run("verify", "-p", "a.pub", "tree", "--raw", "--report", "version.sig", expect=2)
    assert (tool.folder / "version.sig").read_bytes() == (tree / "VERSION.falcon").read_bytes()


@pytest.mark.parametrize(("layout", "name"), [([], "VERSION.fsig"), (["--raw"], "VERSION.falcon")])
def test_a_forced_signature_spares_the_key_that_makes_it(tool, tree, layout, name):
    shutil.copy(tool.folder / "a.key", tree / name)
    tool.run("sign", "-k", tree / name, "tree/VERSION", "--force", *layout, expect=2)
    assert (tree / name).read_bytes() == (tool.folder / "a.key").read_bytes()


def test_only_temporary_files_that_a_run_could_have_named_are_removed(tool, tree):
    make_tree(tree, {f".falcongpu-tmp-{name}": b"x" for name in ("notes", "1", "12-34", "0123456789ab-0")})
    tool.sign("tree")
    assert {path.name for path in tree.glob(TEMPORARIES)} == {".falcongpu-tmp-notes", ".falcongpu-tmp-1"}
