"""An index is read as it is meant, or refused whole."""

import base64
import bz2
import gzip
import hashlib
import json
import lzma
import re
import subprocess

import pytest
from support import FILES, SAVED_FORMS, checksum_list, flip_byte, make_tree, require_program

HEX = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
ONE = HEX["VERSION"]
HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n<metadata xmlns="http://linux.duke.edu/metadata/common">\n'


def zstd(content):
    require_program("zstd")
    return subprocess.run(["zstd", "-c"], input=content, capture_output=True, check=True).stdout


COMPRESSIONS = {
    "gzip": gzip.compress,
    "xz": lambda content: lzma.compress(content, preset=0),
    "lzma": lambda content: lzma.compress(content, lzma.FORMAT_ALONE, preset=0),
    "bzip2": bz2.compress,
    "zstd": zstd,
}


def package(name, digest, more=""):
    checksum = f'<checksum type="sha256" pkgid="YES">{digest}</checksum>'
    return f'<package type="rpm">\n{checksum}\n<location href="{name}"/>{more}\n</package>\n'


def primary(digests=HEX):
    return HEAD + "".join(package(*entry) for entry in digests.items()) + "</metadata>\n"


def repomd(digests=HEX, kind="primary"):
    item = '<data type="{}">\n<checksum type="sha256">{}</checksum>\n<location href="{}"/>\n</data>\n'
    return "<repomd>\n" + "".join(item.format(kind, digest, name) for name, digest in digests.items()) + "</repomd>\n"


def conda(digests=HEX):
    records = {name: {"sha256": digest} for name, digest in digests.items()}
    return json.dumps({"info": {"subdir": "noarch"}, "packages": records}, indent=1) + "\n"


def oci(digest=f"sha256:{ONE}"):
    return json.dumps({"schemaVersion": 2, "manifests": [{"mediaType": "text/plain", "digest": digest}]}, indent=1)


def in_release(digests=HEX):
    entries = "".join(f" {digest} {len(FILES.get(name, ''))} {name}\n" for name, digest in digests.items())
    return (
        f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nSuite: stable\nSHA256:\n{entries}"
        "-----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n"
    )


def each_file(entry):
    return [entry(name, digest) for name, digest in HEX.items()]


def sign_from(tool, content, *options, name="list", **more):
    make_tree(tool.folder, {name: content.encode() if isinstance(content, str) else content})
    return tool.sign("--manifest", name, "--root", "tree", "--bundle", "all.fsig", *options, **more)


def check_read(tool, content, digests=HEX):
    """The digests come from the list alone, since the files are not read."""
    result = sign_from(tool, content, "--trust-digests")
    assert {entry["name"]: entry["digest"] for entry in result.report["files"]} == digests


def refusal_of(tool, content):
    result = sign_from(tool, content, expect=2)
    assert result.report["files"] == []
    assert not (tool.folder / "all.fsig").exists()
    [error] = result.report["errors"]
    return error


def cases(**table):
    return [pytest.param(*row, id=name) for name, row in table.items()]


@pytest.mark.parametrize("text", [primary(), conda(), in_release(), checksum_list()], ids=["xml", "json", "pgp", "gnu"])
@pytest.mark.parametrize("kind", COMPRESSIONS)
def test_a_compressed_index_is_read_whole_or_not_at_all(tool, tree, kind, text):
    packed = COMPRESSIONS[kind](text.encode())
    damaged = bytearray(packed)
    damaged[len(packed) // 2] ^= 0x55
    for content in (packed[:-1], packed[: len(packed) // 2], damaged, packed + b"more text"):
        assert re.match(f"list: the {kind} data is damaged or cut short, near byte \\d", refusal_of(tool, content))
    check_read(tool, packed)


@pytest.mark.parametrize("kind", ["gzip", "xz", "bzip2", "zstd"])
def test_streams_may_follow_each_other(tool, tree, kind):
    text = primary().encode()
    check_read(tool, COMPRESSIONS[kind](text[:20]) + COMPRESSIONS[kind](text[20:]))


@pytest.mark.parametrize("kind", COMPRESSIONS)
def test_a_bomb_meets_the_limit(tool, tree, kind):
    piece = b" " * (1 << 20)
    if kind == "lzma":  # which has only one stream
        packer = lzma.LZMACompressor(lzma.FORMAT_ALONE, preset=0)
        bomb = b"".join([packer.compress(HEAD.encode()), *map(packer.compress, [piece] * 513), packer.flush()])
    else:
        bomb = COMPRESSIONS[kind](HEAD.encode()) + COMPRESSIONS[kind](piece) * 2000
    assert "decompresses to more than 512 MiB" in refusal_of(tool, bomb)


@pytest.mark.parametrize(("window_log", "refused"), [(29, False), (30, True)])
def test_a_zstd_window_meets_the_limit(tool, tree, window_log, refused):
    text = checksum_list().encode()
    last_raw_block = (len(text) << 3 | 1).to_bytes(3, "little") + text
    frame = b"\x28\xb5\x2f\xfd\0" + bytes([window_log - 10 << 3]) + last_raw_block
    if refused:
        assert "window of more than 512 MiB" in refusal_of(tool, frame)
    else:
        check_read(tool, frame)


def test_empty_streams_meet_a_limit(tool, tree):
    assert "more than 10,000 compressed streams" in refusal_of(tool, gzip.compress(b"") * 10_001)


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_an_index_may_be_saved_in_any_form(tool, tree, form):
    save = SAVED_FORMS[form]
    check_read(tool, save(primary()))
    check_read(tool, save(conda()))
    check_read(tool, save(oci()), {f"blobs/sha256/{ONE}": ONE})
    index = gzip.compress(save(primary()).encode())
    listed = {"primary.xml.gz": hashlib.sha256(index).hexdigest()}
    make_tree(tree, {"primary.xml.gz": index})
    check_read(tool, save(repomd(listed)), HEX | listed)


# Indenting and blank lines inside a paragraph have a meaning in Debian's format.
@pytest.mark.parametrize("form", ["crlf", "cr", "bom", "no final newline", "trailing spaces", "blank lines around"])
def test_inrelease_may_be_saved_in_any_form(tool, tree, form):
    save = SAVED_FORMS.get(form, lambda text: f"\n\n{text}\n\n")
    release = in_release().split("\n\n")[1].partition("-----")[0]
    make_tree(tree, {"InRelease": save(in_release()).encode(), "Release": release.encode()})
    for top in ("tree/InRelease", "tree/Release"):
        tool.sign(top)
        assert tool.verify("--checksums", top).statuses == dict.fromkeys([*FILES, "Release", "InRelease"], "valid")


@pytest.mark.parametrize(
    "text",
    cases(
        one_line=[primary().replace("\n", "")],
        single_quotes=[primary().replace('"', "'")],
        spaced=[primary().replace('YES">', 'YES" >\n\t').replace("</checksum>", "\n</checksum >")],
        prefixed=[re.sub(r"<(/?)(?=\w)", r"<\1c:", primary()).replace("xmlns=", "xmlns:c=")],
        references=[primary().replace("boot/", "boot&#47;").replace(ONE, f"<![CDATA[{ONE.upper()}]]>")],
        commented_out=[primary().replace("</metadata>", f"<!-- {package('gone', ONE)} --></metadata>")],
        compact_json=[json.dumps(json.loads(conda()), separators=(",", ":")).replace("/", "\\/")],
        info_last=[json.dumps(dict(reversed(json.loads(conda()).items())))],
    ),
)
def test_spelling_does_not_change_the_meaning(tool, tree, text):
    check_read(tool, text)


@pytest.mark.parametrize(
    ("text", "message"),
    cases(
        cut_xml=[primary().removesuffix("</metadata>\n"), "list:19: not valid XML: it ends too soon"],
        wrong_tag=[primary().replace("</package>", "</pack>", 1), "list:6: not valid XML: mismatched tag"],
        after_the_end=[primary() + "<metadata/>", "list:20: not valid XML: junk"],
        short_digest=[primary().replace(ONE, ONE[1:]), r"list:\d: the digest has 63 hex digits"],
        weak_digest=[primary().replace("sha256", "sha"), r"list:\d: the digests are SHA-1"],
        no_location=[primary().replace("<location", "<place", 1), r"list:\d: a package element has no location"],
        two_locations=[HEAD + package("a", ONE, '<location href="b"/>'), "list:5: the element location is repeated"],
        no_primary=[repomd(kind="other"), "list: it has no primary index"],
        two_primaries=[repomd(), r"list:\d: it has a second primary index"],
        deep_xml=[HEAD + "<a>" * 64, "list:3: XML is nested more than 64 deep"],
        long_tag=[HEAD + "<!--" + "a" * (6 << 20), "list:3: a tag or comment is longer than 4 MiB"],
        entity=[primary().replace("VERSION", "&name;"), "list:5: not valid XML: undefined entity"],
        cut_conda=[conda()[:-4], "list: not valid JSON: it ends too soon"],
        cut_oci=[oci()[:-4], "list: not valid JSON: it ends too soon"],
        no_colon=[conda().replace('"packages":', '"packages"'), "list: not valid JSON at line 5, column 13"],
        deep_json=[conda().replace('"noarch"', "[" * 65 + "]" * 65), "list: .*nested.* 64"],
        conda_md5=[conda().replace("sha256", "md5", 1), "list: entry 1: the digests are MD5"],
        conda_more=[conda().replace("{", f'{{"v3": {{"a": {{"sha256": "{ONE}"}}}},', 1), "list: .* under .?v3"],
        cut_pgp=[in_release()[:-20], "list: the OpenPGP message is cut short"],
        after_pgp=[in_release() + f" {ONE} 4 more\n", "list: .*has other text after it"],
        inside_pgp=[in_release().replace(ONE, ONE[1:]), "list:6: the digest has 63 hex digits"],
    ),
)
def test_a_damaged_index_is_refused_with_place_and_cause(tool, tree, text, message):
    assert re.match(message, refusal_of(tool, text))


def test_nesting_up_to_the_limit_is_read(tool, tree):
    check_read(tool, primary().replace("</metadata>", "<a>" * 63 + "</a>" * 63 + "</metadata>"))


def test_a_cut_index_under_a_good_signature_vouches_for_no_package(tool, tree):
    index = primary().removesuffix("</metadata>\n").encode()
    top = repomd({"repodata/primary.xml": hashlib.sha256(index).hexdigest()})
    make_tree(tree, {"repodata/primary.xml": index, "repodata/repomd.xml": top.encode()})
    tool.sign("tree/repodata/repomd.xml")
    result = tool.verify("--checksums", "tree/repodata/repomd.xml", expect=2)
    assert result.report["errors"] == ["tree/repodata/primary.xml:19: not valid XML: it ends too soon"]
    assert not set(result.statuses) & set(FILES)


@pytest.mark.parametrize("rest", ['[<!ENTITY name "VERSION">]', '[<!ENTITY name SYSTEM "name">]', 'SYSTEM "name"'])
def test_a_doctype_is_refused(tool, tree, rest):
    (tool.folder / "name").write_text("VERSION")
    text = primary().replace("VERSION", "&name;").replace("\n", f"\n<!DOCTYPE metadata {rest}>\n", 1)
    assert refusal_of(tool, text).startswith("list:2: it has a DOCTYPE")


@pytest.mark.parametrize("index", [primary, repomd, conda, in_release])
def test_a_name_cannot_leave_the_root(tool, tree, index):
    make_tree(tool.folder, {"VERSION": FILES["VERSION"]})
    for name, cause in {"../VERSION": "..", "boot/../../VERSION": "..", f"{tool.folder}/VERSION": "absolute"}.items():
        assert cause in refusal_of(tool, index({name: ONE})).partition(f"the path {name} ")[2]


@pytest.mark.parametrize(
    ("text", "cause"),
    cases(
        escaped=[primary({"&#46;&#46;/VERSION": ONE}), "the path ../VERSION"],
        url=[primary({"https://example.org/VERSION": ONE}), "is a URL"],
        oci_digest=[oci("sha256:../../VERSION"), "not of the form sha256:HEX"],
        oci_algorithm=[oci(f"../..:{ONE}"), "the path blobs/../../"],
    ),
)
def test_nor_can_a_name_in_disguise(tool, tree, text, cause):
    assert cause in refusal_of(tool, text)


def npm_integrity(name):
    return "sha512-" + base64.b64encode(hashlib.sha512(FILES[name]).digest()).decode()


@pytest.mark.parametrize(
    "content",
    cases(
        ansible=[
            {
                "files": [
                    *({"name": name, "ftype": "dir", "chksum_sha256": None} for name in (".", "boot")),
                    *each_file(lambda name, digest: {"name": name, "ftype": "file", "chksum_sha256": digest}),
                ],
                "format": 1,
            }
        ],
        pep_691=[
            {
                "meta": {"api-version": "1.0"},
                "name": "demo",
                "files": each_file(
                    lambda name, digest: {
                        "filename": name,
                        "url": "../elsewhere",
                        "hashes": {"md5": "0" * 32, "sha256": digest},
                        "core-metadata": {"sha256": "0" * 64},
                    }
                ),
            }
        ],
        npm_pack=[
            each_file(
                lambda name, _: {
                    "name": "demo",
                    "filename": name,
                    "shasum": hashlib.sha1(FILES[name]).hexdigest(),
                    "integrity": npm_integrity(name),
                    "files": [{"path": "package.json", "size": 2}],
                }
            )
        ],
        shasum=[each_file(lambda name, digest: {"path": name, "shasum": digest})],
        lfs=[each_file(lambda name, digest: {"path": name, "oid": "0" * 40, "lfs": {"oid": digest}})],
        prefix_in_json=[each_file(lambda name, digest: {"path": name, "hash": f"sha256={digest}"})],
        prefix_in_text=["".join(each_file(lambda name, digest: f"sha256={digest}  {name}\n"))],
    ),
)
def test_other_tools_digests_are_checked(tool, tree, content):
    text = content if isinstance(content, str) else json.dumps(content)
    assert sign_from(tool, text).statuses == dict.fromkeys(FILES, "signed")
    flip_byte(tree / "boot.txt")
    assert sign_from(tool, text, expect=1).failures == {"boot.txt": "changed"}


@pytest.mark.parametrize(
    ("members", "named"),
    [({"sha": ONE}, "sha"), ({"contentHash": ONE}, "contentHash"), ({"meta": {"etag": ONE}}, "meta.etag")],
)
def test_a_member_that_suggests_a_digest_is_never_dropped(tool, tree, members, named):
    error = refusal_of(tool, json.dumps([{"path": "boot.txt"}, {"path": "VERSION", **members}]))
    assert re.match(f"list: entry 2: VERSION seems to have a digest under .?{named}", error)
    check_read(tool, json.dumps([{"path": "VERSION", "sha256": ONE, **members}]), {"VERSION": ONE})


def test_other_members_do_no_harm(tool, tree):
    entry = {"path": "VERSION", "shape": "round", "summary": "text", "hash_type": "none", "contentHash": None}
    assert sign_from(tool, json.dumps([entry])).statuses == {"VERSION": "signed"}


@pytest.mark.parametrize(
    ("document", "what"),
    [
        ({"bomFormat": "CycloneDX", "components": [{"name": "VERSION"}]}, "a CycloneDX document"),
        ({"_type": "https://in-toto.io/Statement/v1", "subject": [{"name": "VERSION"}]}, "an in-toto statement"),
        ({"digestAlgorithm": "sha256", "manifest": {ONE: ["VERSION"]}}, "an OCFL inventory"),
        ({"version": "1", "artifacts": [{"path": "VERSION", "sha256": ONE}]}, "a layout that is not read"),
        ({"files": ["VERSION"], "checksums": {"VERSION": ONE}}, "a layout that is not read"),
        ([["VERSION", ONE]], "a layout that is not read"),
        ([{"key": "VERSION", "sha256": ONE}], "a layout that is not read"),
    ],
)
def test_json_of_another_layout_is_refused_as_that(tool, tree, document, what):
    error = refusal_of(tool, json.dumps(document))
    assert what in error
    assert "entry 1" not in error


@pytest.mark.parametrize("line", ["VERSION {}", "VERSION: {}", "VERSION|4|{}", "demo==1.0 --hash=sha256:{}"])
def test_text_with_digests_is_not_taken_for_names(tool, tree, line):
    assert re.match("list:1: .*(digest|layout)", refusal_of(tool, line.format(ONE) + "\n"))


def test_a_file_may_have_a_digest_in_its_name(tool, tree):
    make_tree(tree, {f"copy ({ONE}).txt": b""})
    assert sign_from(tool, f"copy ({ONE}).txt\n").statuses == {f"copy ({ONE}).txt": "signed"}


def test_bagit_names_are_decoded_and_only_those(tool):
    names = {"data/100%25": "data/100%", "data/a%0Ab%0dc": "data/a\nb\rc", "data/a%20b": "data/a%20b"}
    tree = make_tree(tool.folder / "tree", dict.fromkeys(names.values(), b"x"))
    text = checksum_list(dict.fromkeys(names, b"x"))
    assert set(sign_from(tool, text, name="manifest-sha256.txt").statuses) == set(names.values())
    assert sign_from(tool, text, expect=1).counts["missing"] == 2
    make_tree(tree, {"data/100%25": b"the other reading"})
    assert sign_from(tool, text, name="manifest-sha256.txt", expect=1).failures == {"data/100%25": "changed"}


@pytest.mark.parametrize(
    ("sample", "count", "name", "start"),
    [
        ("conda-repodata.json", 1, "demo-1.0-0.tar.bz2", "e8dd704f"),
        ("rpm-primary.xml.gz", 2, "Packages/hello-1.0-1.noarch.rpm", "fd5f74d1"),
        ("debian-Packages.zst", 2, "pool/main/hello-b_1.0_amd64.deb", "5415d40b"),
        ("debian-by-hash-Release", 5, "main/Contents-amd64.gz", "5215ba73"),
        ("debian-InRelease", 15, "main/source/Sources", "e3b0c442"),
    ],
)
def test_outside_indexes_are_read(tool, tree, outside, sample, count, name, start):
    files = sign_from(tool, (outside / "cases/samples" / sample).read_bytes(), "--trust-digests").report["files"]
    assert len(files) == count
    assert [entry["digest"][:8] for entry in files if entry["name"] == name] == [start]


def test_outside_top_lists_are_followed(tool, tree, outside):
    samples = outside / "cases/samples"
    index = (samples / "rpm-primary.xml.gz").read_bytes()
    make_tree(tree, {f"repodata/{hashlib.sha256(index).hexdigest()}-primary.xml.gz": index})
    result = sign_from(tool, (samples / "rpm-repomd.xml").read_bytes(), "--trust-digests")
    assert (result.counts, result.statuses["Packages/hello-1.0-1.noarch.rpm"]) == ({"signed": 8}, "signed")
    layout = (samples / "oci-index.json").read_text()
    manifest = "blobs/sha256/" + re.search(r"sha256:(\w+)", layout)[1]
    assert sign_from(tool, layout, expect=1).statuses == {manifest: "missing"}


@pytest.mark.parametrize(
    ("sample", "what"),
    [("syft.spdx.json", "SPDX"), ("tuf-targets.json", "TUF"), ("pip-requirements.txt", "holds a digest")],
)
def test_other_outside_files_are_refused_as_what_they_are(tool, tree, outside, sample, what):
    assert what in refusal_of(tool, (outside / "cases/samples" / sample).read_bytes())


def test_a_large_primary_index_is_read_in_little_memory(tool, tree):
    more = "<format>" + '<rpm:entry name="libexample.so.1(EXAMPLE_1.0)(64bit)" flags="EQ" ver="1.0"/>\n' * 24
    with gzip.open(tree / "primary.xml.gz", "wt", compresslevel=1) as index:
        size = index.write(HEAD)
        for number in range(99_999):
            size += index.write(package(f"Packages/example-{number}.rpm", f"{number:064x}", more + "</format>"))
        index.write(package("VERSION", ONE) + "</metadata>\n")
    assert size > 200e6
    digest = hashlib.sha256((tree / "primary.xml.gz").read_bytes()).hexdigest()
    (tree / "repomd.xml").write_text(repomd({"primary.xml.gz": digest}))
    tool.sign("tree/repomd.xml")
    arguments = ("-p", "a.pub", "--report", "report.json", "--checksums", "tree/repomd.xml", "--ignore-missing")
    assert tool.peak_megabytes("verify", *arguments) < 300
    report = json.loads((tool.folder / "report.json").read_text())
    assert (report["counts"], len(report["skipped"])) == ({"valid": 3}, 99_999)


def test_a_package_under_another_prefix_is_not_passed_over(tool, tree):
    hidden = '<c:package xmlns:c="http://linux.duke.edu/metadata/common"/></metadata>'
    errors = sign_from(tool, primary().replace("</metadata>", hidden), expect=2).errors
    assert '"c:package" has another prefix' in errors


@pytest.mark.parametrize(
    ("content", "cause", "advice"),
    [
        ('[{"path": "a\\u0000b"}]', "a\\x00b has a NUL in it", "mend the list"),
        ('[{"path": "../a"}]', "leaves the root", "relative to the root"),
        ('[{"path": "a", "path": "b"}]', "is repeated", "mend the list"),
        ("[draft].txt\n", "not valid JSON", "./["),
    ],
)
def test_a_refusal_is_whole_and_its_hint_fits(tool, tree, content, cause, advice):
    errors = sign_from(tool, content, expect=2).errors
    assert cause in errors
    assert advice in errors.partition("hint:")[2]


def test_an_oci_descriptor_with_an_empty_media_type_is_followed(tool):
    manifest = json.dumps({"schemaVersion": 2, "layers": [{"digest": f"sha256:{ONE}"}]}).encode()
    digest = hashlib.sha256(manifest).hexdigest()
    index = oci(f"sha256:{digest}").replace("text/plain", "")
    make_tree(tool.folder, {"index.json": index.encode(), f"blobs/sha256/{digest}": manifest})
    tool.sign("index.json")
    assert tool.verify("--checksums", "index.json", expect=1).failures == {f"blobs/sha256/{ONE}": "missing"}
