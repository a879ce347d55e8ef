import base64
import gzip
import hashlib
import json
import lzma
import subprocess

import pytest
from support import FILES, SAVED_FORMS, checksum_list, flip_byte, make_tree, read_lines, snapshot, writable_copy

HEX = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
GNU = checksum_list()
ENTRIES = [{"path": name, "sha256": digest, "size": len(FILES[name])} for name, digest in HEX.items()]


def lines(pattern):
    return "".join(
        pattern.format(
            name=name,
            hex=digest,
            upper=digest.upper(),
            b64=base64.b64encode(bytes.fromhex(digest)).decode(),
            windows=name.replace("/", "\\"),
            md5="0" * 32,
        )
        for name, digest in HEX.items()
    )


PACKAGES = lines("Package: p\nFilename: ./{name}\nMD5sum: {md5}\nSHA256: {hex}\nDescription: d\n more\n\n")
TEXT_FORMS = {
    "gnu": GNU,
    "gnu binary": lines("{hex} *./{name}\n"),
    "bsd -r": lines("{hex} {name}\n"),
    "tab": lines("{upper}\t{name}\n"),
    "wide gap": lines("{hex}     {name}\n"),
    "bsd": lines("SHA256 ({name}) = {hex}\n"),
    "bsd with md5": lines("MD5 ({name}) = {md5}\nSHA256 ({name}) = {hex}\n"),
    "openbsd": lines("SHA256 ({name}) = {b64}\n"),
    "openssl": lines("SHA2-256({name})= {hex}\n"),
    "lower-case tag": lines("sha256({name})= {hex}\n"),
    "windows": lines("{upper}  .\\{windows}\n"),
    "comments": "# release\n#1.0\n" + GNU,
    "listed twice": GNU + GNU,
    "paths": lines("{name}\n"),
    "json": json.dumps(ENTRIES, indent=1) + "\n",
    "json lines": "".join(json.dumps(entry) + "\n" for entry in ENTRIES),
    "json map": json.dumps(HEX) + "\n",
    "json files": json.dumps(
        {"version": 1, "files": [{"Name": name, "digest": f"sha256:{digest}"} for name, digest in HEX.items()]},
        indent=1,
    )
    + "\n",
    "json algorithm": json.dumps(
        [{"Algorithm": "SHA256", "Hash": digest.upper(), "Path": name} for name, digest in HEX.items()]
    )
    + "\n",
}
OTHER_FORMS = {
    "packages": PACKAGES.encode(),
    "packages crlf": ("\ufeff" + PACKAGES.replace("\n", " \r\n").replace("SHA256", "Sha256")).encode(),
    "gzip": gzip.compress(PACKAGES.encode()),
    "gzip in two members": gzip.compress(GNU[:100].encode()) + gzip.compress(GNU[100:].encode()),
    "xz": lzma.compress(PACKAGES.encode()),
    "sizes with a point": json.dumps([{**entry, "size": float(entry["size"])} for entry in ENTRIES]).encode(),
}


def check_signs_the_tree(tool, content):
    result = tool.sign("--manifest", "-", "--root", "tree", "--bundle", "all.fsig", stdin=content)
    assert {entry["name"]: entry["digest"] for entry in result.report["files"]} == HEX
    if any(digest.encode() in content.lower() for digest in HEX.values()):
        flip_byte(tool.folder / "tree/boot.txt")
        assert tool.sign("--manifest", "-", "--root", "tree", stdin=content, expect=1).failures == {
            "boot.txt": "changed"
        }
        flip_byte(tool.folder / "tree/boot.txt")


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_text_lists_read_the_same_however_they_were_saved(tool, tree, form):
    for save in (str, *SAVED_FORMS.values()):
        check_signs_the_tree(tool, save(TEXT_FORMS[form]).encode())


@pytest.mark.parametrize("form", OTHER_FORMS)
def test_other_lists(tool, tree, form):
    check_signs_the_tree(tool, OTHER_FORMS[form])


@pytest.mark.parametrize(
    "command",
    [
        "find . -type f -exec sha256sum {} +",
        "find . -type f -exec sha256sum --tag {} +",
        "find . -type f -exec sha512sum --zero {} +",
        "find . -type f -exec sha256sum --tag --zero {} +",
        "find . -print0",
    ],
)
def test_real_tools_lists_with_odd_names(tool, tree, command):
    odd = dict.fromkeys(["new\nline", "back\\slash", "a) = b", " edges ", "#hash", "*star"], b"x")
    make_tree(tree, odd)
    (tree / "no files").mkdir()
    listed = subprocess.run(command, shell=True, cwd=tree, capture_output=True, check=True).stdout
    assert set(tool.sign("--manifest", "-", "--root", tree, stdin=listed).statuses) == {*FILES, *odd}
    assert tool.verify(tree).counts == {"valid": 10}


def test_a_folder_whose_files_are_not_listed_is_an_error(tool, tree):
    assert tool.sign("--manifest", "-", "--root", tree, stdin=b"VERSION\nboot\n", expect=2).failures == {
        "boot": "error"
    }


REFUSED = {
    "md5": (checksum_list(algorithm="md5"), "list:1: the digests are MD5"),
    "sha1": (checksum_list(algorithm="sha1"), "SHA-1"),
    "sha384": (checksum_list(algorithm="sha384"), "SHA-384"),
    "one md5 line": (GNU + "0" * 32 + "  other\n", "list:5: the digests are MD5"),
    "blake": (lines("BLAKE2b ({name}) = {hex}{hex}\n"), "BLAKE2b"),
    "sha3": (lines("SHA3-256({name})= {hex}\n"), "SHA3-256"),
    "crc": (lines("4294967295 12 {name}\n"), "CRC"),
    "short first digest": (GNU[1:], "list:1: the digest has 63 hex digits"),
    "not hex": ("g" + GNU[1:], "not hexadecimal"),
    "cut short": (GNU[: GNU.rindex("  ")], "list:4: the digest has no file name"),
    "bare digest": (HEX["VERSION"] + "\n", "no file name"),
    "standard input": (HEX["VERSION"] + "  -\n", "standard input"),
    "title": ("Checksums\n" + GNU, "list:1"),
    "error message inside": (GNU + "sha256sum: boot: Is a directory\n", "list:5"),
    "parent": (lines("{hex}  boot/../../{name}\n"), "leaves the root"),
    "windows parent": (lines("{hex}  ..\\{name}\n"), "leaves the root"),
    "absolute": (lines("{hex}  /{name}\n"), "is absolute"),
    "drive": (lines("{hex}  C:\\{name}\n"), "is absolute"),
    "contradiction": (GNU + "0" * 64 + "  ./VERSION\n", "list:5: VERSION is already listed on line 1"),
    "csv": (lines("{name},{hex}\n"), "CSV"),
    "git quoting": ('"caf\\303\\251"\n', "in quotes"),
    "clearsigned": ("-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n" + GNU, "OpenPGP"),
    "markdown": ("```\n" + TEXT_FORMS["json"] + "```\n", "Markdown"),
    "json comment": ("// exported\n" + TEXT_FORMS["json"], "JSON with comments"),
    "xml": ("<?xml version='1.0'?><project/>", "XML"),
    "json cut short": (json.dumps(ENTRIES)[:-9], "ends too soon"),
    "json lines cut short": (TEXT_FORMS["json lines"][:-9], "list:4"),
    "json md5": (json.dumps([{"path": "VERSION", "md5": "0" * 32}]), "MD5"),
    "json without a digest": (json.dumps([*ENTRIES, {"path": "x"}]), "entry 5: x has no SHA-256"),
    "json without a path": (json.dumps([{"sha256": HEX["VERSION"]}]), "no member called path"),
    "json repeated member": ('[{"path":"a","path":"b"}]', "repeated"),
    "json nested": ("[" * 100_000, "nested"),
    "package without a digest": (PACKAGES + "Package: q\nFilename: q\nMD5sum: " + "0" * 32 + "\n", "MD5"),
    "package cut short": (PACKAGES + "Package: q\nVersion: 1\n", "no Filename"),
    "empty": ("", "nothing to sign"),
    "long line": ("x" * (2 << 20), "1 MiB"),
    "utf-16": (GNU.encode("utf-16"), "UTF-16"),
    "utf-16 without a mark": (GNU.encode("utf-16-le"), "UTF-16"),
    "lz4": (b"\x04\x22\x4d\x18" + GNU.encode(), "lz4"),
    "gzip cut short": (gzip.compress(GNU.encode())[:-4], "cut short"),
    "gzip with a wrong checksum": (gzip.compress(GNU.encode())[:-8] + bytes(8), "damaged"),
    "xz cut short": (lzma.compress(GNU.encode())[:-20], "cut short"),
    "gzip bomb": (gzip.compress(bytes(1 << 20)) * 600, "512 MiB"),
    "binary": (bytes(range(256)), "binary"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_bad_list_is_refused_whole_by_its_cause(tool, tree, kind):
    content, cause = REFUSED[kind]
    (tool.folder / "list").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert cause in tool.sign("--manifest", "list", "--root", tree, expect=2).report["errors"][0]
    assert snapshot(tree) == FILES


def test_outside_manifests_give_their_entries(tool, outside):
    folder = writable_copy(outside / "manifests", tool.folder / "manifests")
    expected = json.loads((folder / "expected.json").read_text())
    assert len(expected) == 19
    for name, sample in expected.items():
        root = folder / sample["root"]
        make_tree(root, {new: (root / old).read_bytes() for new, old in sample.get("copy_first", {}).items()})
        files = tool.sign("--manifest", folder / name, "--root", root, "--bundle", "all.fsig", "--force").report[
            "files"
        ]
        assert [file["name"] for file in files] == sorted(entry["path"] for entry in sample["entries"]), name
        found = {file["name"]: (file["hash"], file["digest"]) for file in files}
        assert all(
            found[entry["path"]] == (entry["algorithm"], entry["digest"])
            for entry in sample["entries"]
            if entry["digest"]
        ), name


def test_outside_bad_manifests_give_their_refusals(tool, outside):
    folder = outside / "manifests"
    expected = json.loads((folder / "bad/expected.json").read_text())
    assert len(expected) == 6
    for name, refusal in expected.items():
        result = tool.sign(
            "--manifest", folder / "bad" / name, "--root", folder / "tree", "--bundle", "all.fsig", expect=2
        )
        place = f"{name}:{refusal['line']}" if refusal["line"] else name
        assert f"{place}: {refusal['cause']}" in result.errors


@pytest.mark.parametrize("mode", [[], ["--bundle", "all.fsig"], ["--raw"]], ids=["sidecars", "bundle", "raw"])
def test_listed_files_are_held_to_the_list_and_their_signatures(each, tree, mode):
    (tree / "SUMS").write_text(GNU)
    assert each.sign("--manifest", "tree/SUMS", *mode, keys="b").counts == {"signed": 4}
    (tree / "unlisted").write_text("x")
    assert each.verify("--manifest", "tree/SUMS", *mode, keys="b").counts == {"valid": 4}
    (tree / "VERSION").rename(tree / "renamed")
    flip_byte(tree / "boot.txt")
    (tree / "SUMS").write_text(checksum_list({**FILES, "boot/app.bin": b"other", "unlisted": b"x"}))
    assert each.verify("--manifest", "tree/SUMS", *mode, keys="b", expect=1).failures == {
        "VERSION": "missing",
        "boot.txt": "changed",
        "boot/app.bin": "changed",
        "unlisted": "unsigned",
    }


def test_only_matching_files_are_signed_and_the_lists_hash_is_kept(tool, tree):
    (tree / "SUMS").write_text(checksum_list({**FILES, "VERSION": b"other", "gone": b""}, "sha512"))
    assert tool.sign("--manifest", "tree/SUMS", expect=1).failures == {"VERSION": "changed", "gone": "missing"}
    assert not (tree / "VERSION.fsig").exists()
    assert read_lines(tree / "boot.txt.fsig")[0]["hash"] == "sha512"


def test_a_listed_file_is_verified_even_under_a_temporary_name(tool, tree):
    listed = checksum_list({".falcongpu-tmp-1": b""}).encode()
    assert tool.verify("--manifest", "-", "--root", tree, stdin=listed, expect=1).counts == {"missing": 1}


def test_a_listed_size_is_checked(tool, tree):
    listed = json.dumps([{**ENTRIES[0], "size": 5}]).encode()
    assert tool.sign("--manifest", "-", "--root", tree, stdin=listed, expect=1).failures == {"VERSION": "changed"}


def test_a_signing_host_needs_no_files(each, tree):
    each.sign(
        "--manifest", "-", "--trust-digests", "--root", "host", "--bundle", "all.fsig", "--sidecars", stdin=GNU.encode()
    )
    each.verify(tree, "--bundle", "all.fsig")
    make_tree(tree, snapshot(each.folder / "host"))
    assert each.verify(tree).counts == {"valid": 4}
    assert "without digests" in each.sign("--manifest", "-", "--trust-digests", stdin=b"VERSION\n", expect=2).errors


def test_a_list_that_names_itself_and_old_signatures_is_not_tampering(tool, tree):
    for _ in range(2):
        subprocess.run(": > SUMS; find . -type f -exec sha256sum {} + > SUMS", shell=True, cwd=tree, check=True)
        tool.sign("tree/SUMS")
        assert set(tool.verify("--checksums", "tree/SUMS").statuses) >= {"SUMS", *FILES}
        assert set(tool.sign("--manifest", "tree/SUMS", "--force").statuses) == set(FILES)
        assert tool.verify("--manifest", "tree/SUMS").counts == {"valid": 4}
