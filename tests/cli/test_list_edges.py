"""Lists that could leave something unchecked without a word."""

import gzip
import hashlib
import io
import json
import tarfile

import pytest
from support import checksum_list, flip_byte, make_tree

GOOD = {"path": "a", "sha256": hashlib.sha256(b"a").hexdigest()}
OTHER = {"path": "b", "sha256": "0" * 64}


def release_of(indexes):
    rows = "".join(f" {hashlib.sha256(text).hexdigest()} {len(text)} {name}\n" for name, text in indexes.items())
    return f"Suite: stable\nSHA256:\n{rows}".encode()


@pytest.mark.parametrize(
    "document",
    [
        {"files": [GOOD], "bootloader": OTHER},
        {"files": [GOOD], "extra": [OTHER]},
        {**OTHER, "files": [GOOD]},
        [{**GOOD, "files": [OTHER]}],
        [GOOD, {"path": "d", "type": "directory", "children": [{"name": "b", "sha256": "0" * 64}]}],
        {"files": {"a": GOOD["sha256"]}, "optional": {"b": "0" * 64}},
        [GOOD, {"path": "d", "type": "dir", "files": {"b": "0" * 64}}],
        [{**GOOD, "files": {"b": {"sha256": "0" * 64}}}],
        [{**GOOD, "children": [{"Path": "b", "SHA256": "0" * 64}]}],
    ],
)
def test_files_that_json_lists_elsewhere_are_not_dropped(tool, document):
    make_tree(tool.folder, {"a": b"a", "b": b"b", "list": json.dumps(document).encode()})
    assert "not read" in tool.sign("--manifest", "list", expect=2).errors


def test_other_digests_beside_the_files_bring_a_warning(tool):
    make_tree(tool.folder, {"a": b"a", "list": json.dumps({"files": [GOOD], "cc": {"sha256": "0" * 64}}).encode()})
    assert tool.sign("--manifest", "list").report["warnings"] == [
        'list: only the entries\' own digests are checked, not "cc.sha256"'
    ]


@pytest.mark.parametrize("option", ["--name=manifest-sha256.txt", "--any-name"])
def test_a_bag_is_known_by_the_name_that_was_signed(tool, option):
    listed = checksum_list({"data/100%25": b"a", "data/b": b"b"}).encode()
    make_tree(tool.folder, {"manifest-sha256.txt": listed, "copy": listed, "data/100%": b"x", "data/b": b"b"})
    tool.sign("manifest-sha256.txt")
    names = ["--signature", "manifest-sha256.txt.fsig", option]
    assert tool.verify("--checksums", "copy", *names, "--ignore-missing", expect=1).failures == {"data/100%": "changed"}


def test_renaming_a_plain_list_does_not_make_it_a_bag(tool):
    listed = checksum_list({"100%25": b"a"}).encode()
    make_tree(tool.folder, {"SUMS": listed, "manifest-sha256.txt": listed, "100%": b"a"})
    tool.sign("SUMS")
    result = tool.verify("--checksums", "manifest-sha256.txt", "--signature", "SUMS.fsig", "--any-name", expect=1)
    assert result.failures == {"100%25": "missing"}


def test_a_tag_manifest_warns_that_the_payload_is_left_out(tool):
    payload = {"data/a": b"a"}
    tags = {"bagit.txt": b"BagIt-Version: 1.0\n", "manifest-sha256.txt": checksum_list(payload).encode()}
    make_tree(tool.folder, {**payload, **tags, "tagmanifest-sha256.txt": checksum_list(tags).encode()})
    tool.sign("manifest-sha256.txt", "tagmanifest-sha256.txt")
    [warning] = tool.verify("--checksums", "tagmanifest-sha256.txt").report["warnings"]
    assert "not its payload" in warning
    assert tool.verify("--checksums", "tagmanifest-sha256.txt", "bagit.txt").report["warnings"] == []
    assert "not its payload" in tool.verify("--checksums", "tagmanifest-sha256.txt", "data/a", expect=1).errors
    assert tool.verify("--checksums", "manifest-sha256.txt").report["warnings"] == []


def test_an_index_with_an_unknown_compression_is_no_ordinary_file(tool):
    make_tree(tool.folder, {"Packages.lz": b"LZIP", "Release": release_of({"Packages.lz": b"LZIP"})})
    tool.sign("Release")
    assert tool.verify("--checksums", "Release", expect=2).failures == {"Packages.lz": "error"}


def test_excluding_every_index_warns_that_no_package_is_checked(tool):
    indexes = {"Packages": f"Package: a\nFilename: a\nSHA256: {GOOD['sha256']}\n".encode(), "Contents": b""}
    make_tree(tool.folder, {**indexes, "Release": release_of(indexes), "a": b"a"})
    tool.sign("Release")
    flip_byte(tool.folder / "a")
    [warning] = tool.verify("--checksums", "Release", "--exclude", "Packages*").report["warnings"]
    assert "excluded indexes, such as Packages, were not checked" in warning


def test_archives_are_not_taken_for_lists(tool):
    with tarfile.open(tool.folder / "tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("a.pub"), io.BytesIO())
    (tool.folder / "twice").write_bytes(gzip.compress(gzip.compress(b"a.pub\n")))
    assert "a tar archive" in tool.sign("--manifest", "tar", expect=2).errors
    assert "compressed twice" in tool.sign("--manifest", "twice", expect=2).errors


def test_deep_names_take_no_memory_for_each_folder(tool):
    (tool.folder / "list").write_text("".join(f"{GOOD['sha256']}  {n}/{'a/' * 1900}a\n" for n in range(100)))
    options = ["-k", "a.key", "--manifest", "list", "--trust-digests", "--dry-run"]
    assert tool.peak_megabytes("sign", *options) < 100


def test_a_report_does_not_replace_a_signed_image(tool):
    tool.sign("--raw", "--append", "-o", "image", "a.pub")
    tool.run("sign", "-k", "a.key", "--report", "image", "b.pub", expect=2)
    assert tool.verify("--raw", "--appended", "image").counts == {"valid": 1}
    assert "signed image" in tool.run("inspect", "image").output


def test_a_followed_link_to_the_key_brings_the_warning(tool, tree):
    (tree / "innocent").symlink_to("../a.key")
    assert "lies among the files" in tool.sign("--bundle", "all.fsig", "--follow-links", tree).errors


@pytest.mark.parametrize("ending", ["gz", "xz", "bz2", "zst", "lzma"])
def test_a_compressed_index_of_no_bytes_is_not_an_empty_one(tool, ending):
    indexes = {f"main/binary-all/Packages.{ending}": b""}
    make_tree(tool.folder / "dists/stable", {**indexes, "Release": release_of(indexes)})
    tool.sign("dists/stable/Release")
    assert "cut short" in tool.verify("--checksums", "dists/stable/Release", expect=2).errors


@pytest.mark.parametrize("victim", ["repo/dists/stable/Release.gpg", "repo/pool/a.deb"])
def test_a_report_replaces_nothing_in_a_repository(tool, victim):
    indexes = {"main/binary-all/Packages": b""}
    make_tree(tool.folder / "repo/dists/stable", {**indexes, "Release": release_of(indexes)})
    make_tree(tool.folder, {victim: b"precious"})
    for _ in range(2):  # but it does replace a report
        tool.run("sign", "-k", "a.key", "--manifest", "repo/dists/stable/Release", "--report", "repo/report")
    tool.run("sign", "-k", "a.key", "--manifest", "repo/dists/stable/Release", "--report", victim, expect=2)
    assert (tool.folder / victim).read_bytes() == b"precious"


def test_a_release_that_only_chooses_files_says_that_packages_are_left_out(tool):
    indexes = {"main/binary-all/Packages": b""}
    make_tree(tool.folder / "dists/stable", {**indexes, "Release": release_of(indexes)})
    tool.sign("--manifest", "dists/stable/Release")
    assert "packages are not checked" in tool.run("verify", "-p", "a.pub", "--manifest", "dists/stable/Release").errors


@pytest.mark.parametrize(
    ("document", "member"),
    [
        ([{**GOOD, "parts": {"b.bin": {"sha256": "0" * 64}}}], "parts"),
        ([{**GOOD, "parts": [{"url": "b.bin", "sha256": "0" * 64}]}], "parts"),
        ([{**GOOD, "parts": ["0" * 64 + "  b.bin"]}], "parts"),
        ([{"path": "a", "id": "sha256:" + "0" * 64}], "id"),
        ([{"path": "a", "url": "a#sha256=" + "0" * 64}], "url"),
        ([{**GOOD, "b.bin": "0" * 64}], "b.bin"),
        ([{**GOOD, "checksums": {"b.bin": "0" * 64}}], "checksums"),
        ([{**GOOD, "lfs": {"parts/b": {"oid": "0" * 64}}}], "lfs"),
        ([{**GOOD, "lfs": {"oid": GOOD["sha256"]}, "xetHash": "0" * 64}], None),
        ({"files": [GOOD], "b.bin": "0" * 64}, "b.bin"),
        ({"files": {"a": GOOD["sha256"]}, "b": "0" * 64}, "b"),
        ({"files": [GOOD], "url": "https://example.org/b", "sha256": "0" * 64}, "sha256"),
        ([{**GOOD, "debug_file": "b", "debug_sha256": "0" * 64}], "debug_sha256"),
        ([{**GOOD, "hashes": {"sha256": GOOD["sha256"], "b": "0" * 64}}], "hashes"),
        ([{**GOOD, "digests": {"blake2b_256": "0" * 64}, "url": "https://example.org/a#sha256=" + "0" * 64}], None),
        ({"files": [GOOD], "extra": [["b.bin", "0" * 64]]}, "extra"),
        ({"files": [{**GOOD, "core-metadata": {"sha256": "0" * 64}}], "source": {"commit": "0" * 40}}, None),
    ],
)
def test_digests_in_any_other_layout_bring_a_warning(tool, document, member):
    make_tree(tool.folder, {"a": b"a", "list": json.dumps(document).encode()})
    warnings = tool.sign("--manifest", "list").report["warnings"]
    assert [text.split(", not ")[1] for text in warnings] == ([f'"{member}"'] if member else [])


def test_installer_images_bring_a_note(tool):
    sums = {"main/installer-amd64/current/images/SHA256SUMS": checksum_list({"mini.iso": b"iso"}).encode()}
    make_tree(tool.folder, {**sums, "Release": release_of(sums)})
    tool.sign("Release")
    assert "images/SHA256SUMS are not followed" in tool.verify("--checksums", "Release").errors


@pytest.mark.parametrize(("content", "exit"), [(b"a", 0), (b"other", 1)])
def test_a_digest_under_hash_is_checked_beside_one_under_digest(tool, content, exit):
    entry = {"path": "a", "digest": GOOD["sha256"], "hash": f"sha512:{hashlib.sha512(content).hexdigest()}"}
    make_tree(tool.folder, {"a": b"a", "list": json.dumps([entry]).encode()})
    assert tool.sign("--manifest", "list", expect=exit).failures == ({"a": "changed"} if exit else {})
