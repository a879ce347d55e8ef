import gzip
import hashlib
import lzma

import pytest
from support import FILES, checksum_list, flip_byte, make_tree, writable_copy

RELEASE = "repo/dists/stable/Release"
POOL = {"pool/a_amd64.deb": b"a", "pool/b_arm64.deb": b"b", "pool/c_all.deb": b"c", "pool/src/c.dsc": b"source"}


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def repo(tool):
    def packages(*names):
        return "".join(
            f"Package: p\nFilename: {name}\nSize: 1\nSHA256: {sha256(POOL[name])}\n\n" for name in names
        ).encode()

    sources = f"Package: c\nDirectory: pool/src\nChecksums-Sha256:\n {sha256(b'source')} 6 c.dsc\n"
    indexes = {"main/i18n/Translation-en": b"text", "Release": b"as it was while being written"}
    for name, content in {
        "main/binary-amd64/Packages": packages("pool/a_amd64.deb", "pool/c_all.deb"),
        "main/binary-arm64/Packages": packages("pool/b_arm64.deb", "pool/c_all.deb"),
        "main/binary-s390x/Packages": b"",
        "main/source/Sources": sources.encode(),
    }.items():
        indexes |= {
            name: content,
            f"{name}.gz": gzip.compress(content),
            f"{name}.xz": lzma.compress(content),
            f"{name}.lz4": b"\x04\x22\x4d\x18" + content,
        }
    release = "Suite: stable\nSHA256:\n" + "".join(
        f" {sha256(content)} {len(content):8} {name}\n" for name, content in indexes.items()
    )
    make_tree(tool.folder / "repo/dists/stable", {**indexes, "Release": release.encode()})
    tool.sign(RELEASE)
    return make_tree(tool.folder / "repo", POOL)


def test_one_command_checks_a_signed_list_and_its_files(each, tree):
    (tree / "SUMS").write_text(checksum_list())
    each.sign("tree/SUMS", "--note", "1.0")
    assert each.verify("--checksums", "tree/SUMS", "--note", "1.0").statuses == dict.fromkeys(["SUMS", *FILES], "valid")
    flip_byte(tree / "boot/app.bin")
    (tree / "VERSION").rename(tree / "renamed")
    assert each.verify("--checksums", "tree/SUMS", expect=1).failures == {
        "boot/app.bin": "changed",
        "VERSION": "missing",
    }


def test_a_list_that_is_not_trusted_is_not_followed(tool, tree):
    (tree / "SUMS").write_text(checksum_list())
    assert tool.verify("--checksums", "tree/SUMS", expect=1).statuses == {"SUMS": "unsigned"}
    tool.sign("tree/SUMS")
    assert tool.verify("--checksums", "tree/SUMS", keys="c", expect=1).statuses == {"SUMS": "untrusted"}
    assert tool.verify("--checksums", "tree/SUMS", "--note", "2", expect=1).statuses == {"SUMS": "wrong-note"}
    (tree / "SUMS").write_text(checksum_list({"VERSION": FILES["VERSION"]}))
    assert tool.verify("--checksums", "tree/SUMS", expect=1).statuses == {"SUMS": "changed"}


@pytest.mark.parametrize(("content", "cause"), [("VERSION\n", "without digests"), ("", "nothing to verify")])
def test_a_signed_list_that_checks_nothing_is_no_success(tool, tree, content, cause):
    (tree / "SUMS").write_text(content)
    tool.sign("tree/SUMS")
    assert cause in tool.verify("--checksums", "tree/SUMS", expect=2).errors


def test_a_release_is_followed_to_the_pool(tool, repo):
    assert set(tool.verify("--checksums", RELEASE).statuses) >= {"Release", "main/binary-arm64/Packages.xz", *POOL}
    flip_byte(repo / "pool/c_all.deb")
    (repo / "pool/src/c.dsc").unlink()
    assert tool.verify("--checksums", repo.parent / RELEASE, expect=1).failures == {
        "pool/c_all.deb": "changed",
        "pool/src/c.dsc": "missing",
    }


@pytest.mark.parametrize("kept", ["", ".gz", ".xz"])
def test_a_mirror_may_keep_one_form_of_each_index(tool, repo, kept):
    for path in [*repo.rglob("Packages*"), *repo.rglob("Sources*")]:
        if path.suffix != kept:
            path.unlink()
    assert set(tool.verify("--checksums", RELEASE).statuses) >= set(POOL)


def test_an_index_that_is_absent_altered_or_unreadable_fails(tool, repo):
    folder = repo / "dists/stable/main/binary-arm64"
    flip_byte(folder / "Packages.xz", 30)
    assert tool.verify("--checksums", RELEASE, expect=1).failures == {"main/binary-arm64/Packages.xz": "changed"}
    for ending in ("", ".gz", ".xz"):
        (folder / f"Packages{ending}").unlink()
    assert tool.verify("--checksums", RELEASE, expect=2).failures == {"main/binary-arm64/Packages.lz4": "error"}
    (folder / "Packages.lz4").unlink()
    assert tool.verify("--checksums", RELEASE, expect=1).failures == {"main/binary-arm64/Packages": "missing"}
    tool.verify("--checksums", RELEASE, "--exclude", "binary-arm64")


def test_the_pool_may_lie_elsewhere(tool, repo):
    (tool.folder / "store").mkdir()
    (repo / "pool").rename(tool.folder / "store/pool")
    assert tool.verify("--checksums", RELEASE, expect=1).counts["missing"] == 4
    tool.verify("--checksums", RELEASE, "--root", "store")


def test_packages_are_signed_from_their_index(tool, repo):
    assert set(tool.sign("--manifest", "repo/dists/stable/main/binary-amd64/Packages.gz").statuses) == {
        "pool/a_amd64.deb",
        "pool/c_all.deb",
    }
    tool.verify("repo/pool/c_all.deb")


def test_the_outside_flat_repository(tool, outside):
    writable_copy(outside / "manifests/debian", tool.folder / "flat")
    tool.sign("flat/Release")
    assert tool.verify("--checksums", "flat/Release").counts == {"valid": 5}
