"""Every entry is checked or skipped for a stated reason, and exit 0 leaves nothing unchecked."""

import gzip
import hashlib
import json
import os

import pytest
from support import FILES, checksum_list, flip_byte, make_tree, name_in, snapshot

RELEASE = "repo/dists/stable/Release"
PACKAGES = "main/binary-amd64/Packages"


def skipped(result):
    return {name_in(entry): entry["why"] for entry in result.report["skipped"]}


def packages(pool):
    entry = "Package: p\nFilename: {}\nSize: {}\nSHA256: {}\n\n"
    return "".join(entry.format(n, len(c), hashlib.sha256(c).hexdigest()) for n, c in pool.items()).encode()


def release(indexes):
    lines = [f" {hashlib.sha256(content).hexdigest()} {len(content)} {name}\n" for name, content in indexes.items()]
    return "Suite: stable\nSHA256:\n" + "".join(lines)


def clear_signed(text):
    return (
        f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{text}"
        "-----BEGIN PGP SIGNATURE-----\n\niQ==\n-----END PGP SIGNATURE-----\n"
    )


@pytest.fixture
def repo(tool):
    """A mirror that keeps only the gzip form of its index."""
    pool = {"pool/a.deb": b"a"}
    indexes = {PACKAGES: packages(pool), f"{PACKAGES}.gz": gzip.compress(packages(pool)), "main/Contents": b"c"}
    make_tree(tool.folder / "repo/dists/stable", {**indexes, "Release": release(indexes).encode()})
    (tool.folder / "repo/dists/stable" / PACKAGES).unlink()
    tool.sign(RELEASE)
    return make_tree(tool.folder / "repo", pool)


def test_the_report_and_the_summary_account_for_every_entry(tool, tree):
    tool.sign("tree", "--raw")
    tool.sign("tree")
    result = tool.verify("tree", "--exclude", "old")
    assert set(result.statuses) == set(FILES) - {"boot/old/empty"}
    assert skipped(result) == {"boot/old": "excluded", **{f"{name}.falcon": "signature" for name in result.statuses}}
    assert result.report["signature_files"] == 3
    assert "3 valid; 4 skipped, 3 signature files" in result.errors


@pytest.mark.parametrize(("target", "status"), [("extra.php", "unsigned"), ("VERSION", "changed")])
def test_a_link_in_the_bundles_place_does_not_hide_its_target(tool, tree, target, status):
    tool.sign("tree", "--bundle", "tree/all.fsig")
    (tree / "all.fsig").rename(tree / target)
    (tree / "all.fsig").symlink_to(target)
    result = tool.verify("tree", "--bundle", "tree/all.fsig", expect=1)
    assert result.failures == {target: status}
    assert skipped(result) == {"all.fsig": "bundle"}


def test_a_link_to_a_bundle_by_its_ending_is_skipped_with_it(tool, tree):
    tool.sign("tree", "--bundle", "tree/1.0.fsig")
    (tree / "latest").symlink_to("1.0.fsig")
    assert skipped(tool.verify("tree", "--bundle", "tree/latest")) == {"1.0.fsig": "bundle", "latest": "bundle"}


@pytest.mark.parametrize(
    ("layout", "name"),
    [([], "VERSION.falcon"), (["--raw"], "VERSION.fsig"), (["--bundle", "all.fsig"], "VERSION.falcon")],
)
@pytest.mark.parametrize("as_link", [False, True])
def test_another_layouts_ending_hides_nothing(tool, tree, layout, name, as_link):
    tool.sign("tree", *layout)
    (tree / name).symlink_to("boot.txt") if as_link else (tree / name).write_text("<?php evil();")
    result = tool.verify("tree", *layout, expect=None)
    assert result.exit != 0 and set(result.failures) == {name}


@pytest.mark.parametrize("signing", [[], ["--sidecars"]])
def test_what_a_bundle_names_is_checked_even_if_it_now_looks_like_a_signature(tool, tree, signing):
    (tree / "VERSION.falcon").write_text("a program in the Falcon language")
    assert "VERSION.falcon" in tool.sign("tree", "--bundle", "all.fsig", *signing).statuses
    tool.sign("tree/VERSION", "--raw", "--force")
    assert tool.verify("tree", "--bundle", "all.fsig", expect=1).failures == {"VERSION.falcon": "changed"}


def test_excluding_the_only_form_that_is_there_does_not_excuse_the_pool(tool, repo):
    flip_byte(repo / "pool/a.deb")
    assert tool.verify("--checksums", RELEASE, "--exclude", "*.gz", expect=1).failures == {PACKAGES: "missing"}
    result = tool.verify("--checksums", RELEASE, "--exclude", "Packages*")
    assert skipped(result) == {PACKAGES: "excluded", f"{PACKAGES}.gz": "excluded"}


def test_an_absent_form_is_skipped_when_another_is_checked(tool, repo):
    assert skipped(tool.verify("--checksums", RELEASE)) == {PACKAGES: "other-form"}


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_an_inrelease_must_say_what_the_release_says(tool, repo, line_ending):
    signed = (tool.folder / RELEASE).read_text()
    other = release({PACKAGES: packages({"pool/evil.deb": b"evil"})})
    in_release = repo / "dists/stable/InRelease"
    in_release.write_text(clear_signed(signed), newline=line_ending)
    assert tool.verify("--checksums", RELEASE).statuses["InRelease"] == "valid"
    for text in (clear_signed(other), other + clear_signed(signed), clear_signed(signed) + clear_signed(other), other):
        in_release.write_text(text, newline=line_ending)
        assert tool.verify("--checksums", RELEASE, expect=1).failures == {"InRelease": "changed"}


@pytest.mark.parametrize(("written", "read"), [("bin\\app", "bin/app"), ("app ", "app")])
def test_both_readings_of_a_listed_name_must_match(tool, written, read):
    make_tree(tool.folder / "d", {written: b"good", read: b"good", "SUMS": checksum_list({written: b"good"}).encode()})
    tool.sign("d/SUMS")
    assert set(tool.verify("--checksums", "d/SUMS").statuses) == {"SUMS", written, read}
    flip_byte(tool.folder / "d" / read)
    assert tool.verify("--checksums", "d/SUMS", expect=1).failures == {read: "changed"}


def test_a_link_cannot_make_an_entry_pass_for_the_list(tool):
    files = {"app": b"a", "sub/SUMS": b"another list"}
    folder = make_tree(tool.folder / "d", {"app": b"a", "SUMS": checksum_list(files).encode()})
    (folder / "sub").symlink_to(".")
    tool.sign("d/SUMS")
    assert tool.verify("--checksums", "d/SUMS", expect=1).failures == {"sub/SUMS": "changed"}


@pytest.mark.parametrize("content", [b"data", b"", b'{"format":"falcongpu-report/1"}', None])
@pytest.mark.parametrize("source", [["--checksums", "tree/SUMS"], ["tree", "--bundle", "all.fsig"]])
def test_a_report_takes_the_place_of_no_signed_file(tool, tree, source, content):
    (tree / "SUMS").write_text(checksum_list())
    tool.sign("tree/SUMS")
    tool.sign("tree", "--bundle", "all.fsig")
    (tree / "VERSION").unlink() if content is None else (tree / "VERSION").write_bytes(content)
    before = snapshot(tool.folder)
    assert "--report" in tool.run("verify", "-p", "a.pub", *source, "--report", "tree/VERSION", expect=2).errors
    assert snapshot(tool.folder) == before


def test_a_report_overwrites_nothing_beside_a_list_that_did_not_verify(tool, tree):
    (tree / "SUMS").write_text(checksum_list())
    tool.run("verify", "-p", "a.pub", "--checksums", "tree/SUMS", "--report", "tree/VERSION", expect=2)
    assert (tree / "VERSION").read_bytes() == FILES["VERSION"]
    for _ in range(2):
        tool.run("verify", "-p", "a.pub", "--checksums", "tree/SUMS", "--report", "tree/report.json", expect=1)
        assert json.loads((tree / "report.json").read_text())["counts"] == {"unsigned": 1}


def test_an_operand_from_elsewhere_fills_no_gap(tool, tree):
    tool.sign("tree", "--bundle", "all.fsig")
    (tree / "VERSION").rename(tool.folder / "VERSION")
    result = tool.verify("tree", "VERSION", "--bundle", "all.fsig", expect=1)
    assert sorted(entry["status"] for entry in result.report["files"] if entry["name"] == "VERSION") == [
        "missing",
        "valid",
    ]


def test_an_operand_is_not_dropped_for_a_name_like_a_signatures(tool, tree):
    tool.sign("tree")
    make_tree(tool.folder / "other", {"VERSION.fsig": b"not a signature"})
    assert tool.verify("tree/VERSION", "other/VERSION.fsig", expect=1).failures == {"VERSION.fsig": "unsigned"}

    both = ["other/model", "other/model.falcon", "--bundle", "all.fsig"]
    make_tree(tool.folder / "other", {"model": b"launcher", "model.falcon": b"weights"})
    assert tool.sign(*both).counts == {"signed": 2}
    flip_byte(tool.folder / "other/model.falcon")
    assert tool.verify(*both, expect=1).failures == {"model.falcon": "changed"}


@pytest.mark.parametrize("verb", ["sign", "verify"])
@pytest.mark.parametrize("path", ["empty", "absent"])
@pytest.mark.parametrize("shard", ["1/2", "2/2"])
def test_a_shard_of_nothing_is_no_success(tool, verb, path, shard):
    (tool.folder / "empty").mkdir()
    getattr(tool, verb)(path, "--shard", shard, "--note", "run", expect=2)


def test_a_shard_may_be_empty_if_others_are_not(tool):
    make_tree(tool.folder / "tree", {"only": b"1"})
    tool.sign("tree")
    shards = [tool.verify("tree", "--shard", f"{index}/2") for index in (1, 2)]
    empty, full = sorted(shards, key=lambda shard: len(shard.statuses))
    assert full.statuses == {"only": "valid"}
    assert skipped(empty) == {"only": "other-shard", "only.fsig": "other-shard"}


def test_a_deep_tree_needs_no_deep_stack(tool):
    path = tool.folder / "tree"
    for _ in range(1500):
        os.mkdir(path)
        path /= "d"
    path.write_text("x")
    try:
        assert tool.sign("tree", prefix=["prlimit", "--stack=400000"]).counts == {"signed": 1}
    finally:  # pytest would recurse
        os.spawnlp(os.P_WAIT, "rm", "rm", "-r", tool.folder / "tree")


def test_a_report_does_not_become_an_inrelease(tool, repo):
    tool.run("verify", "-p", "a.pub", "--checksums", RELEASE, "--report", "repo/dists/stable/InRelease", expect=2)
    assert tool.verify("--checksums", RELEASE).report["signature_files"] == 1


@pytest.mark.parametrize("layout", [[], ["--bundle", "all.fsig"]])
def test_a_signed_file_that_became_an_empty_folder_is_not_skipped(tool, tree, layout):
    (tree / "list").write_text("VERSION\nboot.txt\nvoid\n")
    (tree / "void").mkdir()
    tool.sign("--manifest", "tree/list", *layout)
    (tree / "VERSION").unlink()
    (tree / "VERSION").mkdir()
    result = tool.verify("--manifest", "tree/list", *layout, expect=2)
    assert (result.failures, skipped(result)) == ({"VERSION": "error"}, {"void": "folder"})


def test_what_is_named_twice_over_has_one_place(tool, tree):
    (tree / "SUMS").write_text(checksum_list({**FILES, "SUMS": b"", "SUMS.fsig": b""}))
    tool.sign("tree")
    result = tool.verify("--checksums", "tree/SUMS")
    assert (skipped(result), result.report["signature_files"]) == ({"SUMS.fsig": "list"}, 0)
    assert tool.verify("--root", "tree", "tree", "tree/boot/app.bin.fsig").report["signature_files"] == 5


@pytest.mark.parametrize("comment", ["# a comment", "TIMESTAMP = 1"])
def test_a_lone_carriage_return_hides_no_entry_in_a_comment(tool, tree, comment):
    good = hashlib.sha256((tree / "VERSION").read_bytes()).hexdigest()
    (tree / "SUMS").write_bytes(f"{comment}\r{good}  boot.txt\n{good}  VERSION\n".encode())
    tool.sign("tree/SUMS")
    assert "SUMS:1" in tool.verify("--checksums", "tree/SUMS", expect=2).errors
