"""Repositories as their own tools make them, followed from one signed list to the packages."""

import functools
import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support import flip_byte, make_tree, require_program, shell, snapshot

SUITE = "dists/stable/"
PACKAGES = "main/binary-amd64/Packages"
DEB = "pool/main/h/hello/hello_1.0_amd64.deb"
OTHER_DEB = "pool/main/t/tool/tool_1.0_arm64.deb"
RPM = "noarch/hello-1-1.noarch.rpm"
SPEC = """Name: hello
Version: 1
Release: 1
Summary: sample
License: MIT
BuildArch: noarch
%description
%package doc
Summary: sample
%description doc
%files
%files doc
"""
DISTRIBUTION = """Codename: stable
Architectures: amd64 arm64
Components: main
DebIndices: Packages Release . .gz
SignWith: yes
ValidFor: 7d
"""


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def run_in(folder, *command, **options):
    require_program(command[0])
    return shell(*command, cwd=folder, **options)


def made_once(make):
    """Turns what fills `repo` in a scratch folder into a function that returns those files."""

    @functools.cache
    def files(*arguments):
        with tempfile.TemporaryDirectory() as scratch:
            make(Path(scratch), *arguments)
            return snapshot(Path(scratch, "repo"))

    return files


@made_once
def rpm_files(folder, *options):
    (folder / "hello.spec").write_text(SPEC)
    run_in(folder, "rpmbuild", "-bb", f"-D_topdir {folder}", f"-D_rpmdir {folder}/repo", "hello.spec")
    run_in(folder, "createrepo_c", *options, "repo")


@made_once
def debian_files(folder):
    make_tree(folder, {"conf/distributions": DISTRIBUTION.encode()})
    for name, architecture in (("hello", "amd64"), ("tool", "arm64")):
        control = f"Package: {name}\nVersion: 1.0\nArchitecture: {architecture}\nSection: misc\nPriority: optional\n"
        control += "Maintainer: Example <packages@example.org>\nDescription: sample\n"
        (make_tree(folder / name, {"DEBIAN/control": control.encode()}) / "DEBIAN").chmod(0o755)
        run_in(folder, "dpkg-deb", "--root-owner-group", "--build", name, f"{name}.deb")
    (folder / "gpg").mkdir(mode=0o700)
    run = functools.partial(run_in, folder, env={**os.environ, "GNUPGHOME": str(folder / "gpg")})
    try:
        run("gpg", "--batch", "--passphrase", "", "--quick-generate-key", "packages@example.org", "ed25519", "sign")
        run("reprepro", "--basedir", folder, "--outdir", "+b/repo", "includedeb", "stable", "hello.deb", "tool.deb")
    finally:
        run("gpgconf", "--kill", "all")


@made_once
def oci_files(folder):
    (folder / "app").write_text("app")
    run_in(folder, "umoci", "init", "--layout", "repo")
    run_in(folder, "umoci", "new", "--image", "repo:v1")
    run_in(folder, "umoci", "insert", "--rootless", "--image", "repo:v1", "app", "/app")
    run_in(folder, "umoci", "gc", "--layout", "repo")


def conda_files():
    def table(name):
        return {name: {"name": "a", "depends": [], "md5": "0" * 32, "sha256": sha256(files[name]), "size": 3}}

    files = {"a-1-0.tar.bz2": b"old", "a-2-0.conda": b"new"}
    index = {"info": {"subdir": "noarch"}, "packages": table("a-1-0.tar.bz2"), "packages.conda": table("a-2-0.conda")}
    return {**files, "repodata.json": json.dumps(index).encode()}


def blob_of(descriptor):
    return "blobs/" + descriptor["digest"].replace(":", "/")


def nest(repo, levels):
    """Moves index.json that many levels down among the blobs, and returns its names there."""
    names = []
    for _ in range(levels):
        inner = (repo / "index.json").read_bytes()
        kind = "application/vnd.oci.image.index.v1+json"
        descriptor = {"mediaType": kind, "digest": f"sha256:{sha256(inner)}", "size": len(inner)}
        names.append(blob_of(descriptor))
        outer = json.dumps({"schemaVersion": 2, "manifests": [descriptor]})
        make_tree(repo, {names[-1]: inner, "index.json": outer.encode()})
    return names


def publish(tool, kind, *options):
    """Fills `repo` and signs its top list. Returns that list's path, and the name of a file at each level."""
    repo = tool.folder / "repo"
    if kind == "rpm":
        files = rpm_files(*options)
        make_tree(repo, files)
        [primary], [other] = ([name for name in files if part in name] for part in ("primary.xml", "other.xml"))
        top, levels = "repodata/repomd.xml", {"index": primary, "beside": other, "package": RPM}
    elif kind == "conda":
        make_tree(repo, conda_files())
        top, levels = "repodata.json", {"package": "a-1-0.tar.bz2", "new package": "a-2-0.conda"}
    elif kind == "oci":
        make_tree(repo, oci_files())
        name = blob_of(json.loads((repo / "index.json").read_text())["manifests"][0])
        manifest = json.loads((repo / name).read_text())
        top, levels = "index.json", {"index": name, "nested": nest(repo, 2)[0]}
        levels |= {"config": blob_of(manifest["config"]), "package": blob_of(manifest["layers"][0])}
    else:
        make_tree(repo, debian_files())
        top, levels = SUITE + kind, {"index": PACKAGES, "beside": "main/binary-amd64/Release", "package": DEB}
    tool.sign(f"repo/{top}")
    return f"repo/{top}", levels


def path_of(tool, name):
    return tool.folder / "repo" / (SUITE + name if name.startswith("main/") else name)


def remove(tool, name):
    """Every form of it."""
    path = path_of(tool, name)
    for form in path.parent.glob(path.name + "*"):
        form.unlink()


@pytest.mark.parametrize(
    "options",
    [
        *([f"--general-compress-type={kind}"] for kind in ("gz", "bz2", "xz", "zstd")),
        ["--checksum=sha512"],
        ["--simple-md-filenames", "--no-database", "--baseurl=https://example.org/repo"],
    ],
    ids=" ".join,
)
def test_every_file_that_createrepo_writes_is_covered(tool, options):
    if "zstd" in options[0] and "Version: 0." in run_in(tool.folder, "createrepo_c", "--version"):
        pytest.skip("createrepo_c has zstd from version 1.0")
    top, _ = publish(tool, "rpm", *options)
    listed = set(rpm_files(*options)) - {"repodata/repomd.xml"}
    assert tool.verify("--checksums", top).statuses == dict.fromkeys({*listed, "repomd.xml"}, "valid")
    assert tool.sign("--manifest", top, "--bundle", "all.fsig").statuses == dict.fromkeys(listed, "signed")


@pytest.mark.parametrize("kind", ["Release", "InRelease", "oci", "conda"])
def test_every_file_of_a_repository_is_covered(tool, kind):
    top, _ = publish(tool, kind)
    names = {name.removeprefix(SUITE) for name in snapshot(tool.folder / "repo")}
    names -= {"Release.gpg", "oci-layout", Path(top).name + ".fsig"}
    result = tool.verify("--checksums", top)
    assert result.statuses == dict.fromkeys(names, "valid")
    assert result.report["warnings"] == []
    assert kind != "InRelease" or f"the OpenPGP signature in {top} is not checked" in result.errors


@pytest.mark.parametrize("status", ["changed", "missing"])
@pytest.mark.parametrize(
    ("kind", "level"),
    [
        *((kind, level) for kind in ("rpm", "InRelease") for level in ("index", "beside", "package")),
        *(("oci", level) for level in ("nested", "index", "config", "package")),
        *(("conda", level) for level in ("package", "new package")),
    ],
)
def test_a_file_that_is_altered_or_deleted_is_named_at_any_level(tool, kind, level, status):
    top, levels = publish(tool, kind)
    manifest = ("--manifest", top, "--bundle", "all.fsig")
    tool.sign(*manifest)
    name = levels[level]
    flip_byte(path_of(tool, name), -1) if status == "changed" else remove(tool, name)
    result = tool.verify("--checksums", top, expect=1)
    assert result.failures == {name: status}
    if level in ("index", "nested") and (kind, status) != ("InRelease", "changed"):  # which has a second form
        assert levels["package"] not in result.statuses
    if (kind, level) == ("InRelease", "package"):
        assert name not in tool.verify(*manifest).statuses
    else:
        assert tool.verify(*manifest, expect=1).failures[name] == status
        assert tool.sign("--manifest", top, "--bundle", "new.fsig", expect=1).failures == {name: status}
        assert not (tool.folder / "new.fsig").exists()


@pytest.mark.parametrize("kind", ["rpm", "InRelease", "oci", "conda"])
def test_a_top_list_that_is_altered_or_deleted_leads_nowhere(tool, kind):
    top, _ = publish(tool, kind)
    path = tool.folder / top
    path.write_bytes(path.read_bytes() + b"\n")
    assert tool.verify("--checksums", top, expect=1).statuses == {path.name: "changed"}
    path.unlink()
    for option in ("--checksums", "--manifest"):
        assert top in tool.verify(option, top, expect=2).report["errors"][0]


def test_packages_are_signed_from_a_repomd_without_being_there(tool):
    top, _ = publish(tool, "rpm")
    (tool.folder / "repo/noarch").rename(tool.folder / "away")
    tool.sign("--manifest", top, "--trust-digests", "--bundle", "all.fsig")
    (tool.folder / "away").rename(tool.folder / "repo/noarch")
    assert tool.verify(f"repo/{RPM}", "--root", "repo", "--bundle", "all.fsig").statuses == {RPM: "valid"}


def test_an_oci_layout_is_signed_only_with_a_bundle(tool):
    top, _ = publish(tool, "oci")
    before = snapshot(tool.folder / "repo")
    for source in (["--manifest", top], ["repo"]):
        errors = tool.sign(*source, expect=2).errors
        assert "--bundle" in errors
        assert "--exclude" not in errors
    assert snapshot(tool.folder / "repo") == before


def test_condas_other_indexes_bring_a_note(tool):
    top, _ = publish(tool, "conda")
    assert "note" not in tool.verify("--checksums", top).errors
    make_tree(tool.folder, {f"{top}.zst": b""})
    assert f"note: {top}.zst is an index too" in tool.verify("--checksums", top).errors


def test_the_manifest_of_docker_save_brings_a_note(tool):
    top, _ = publish(tool, "oci")
    assert "note" not in tool.verify("--checksums", top).errors
    make_tree(tool.folder, {"repo/manifest.json": b"[]"})
    assert "note: repo/manifest.json is an index too" in tool.verify("--checksums", top).errors


def test_oci_indexes_nest_up_to_the_stated_depth(tool):
    repo = make_tree(tool.folder / "repo", oci_files())
    nest(repo, 15)  # and the image's manifest is the sixteenth
    tool.sign("repo/index.json")
    assert tool.verify("--checksums", "repo/index.json").counts == {"valid": 19}
    nest(repo, 1)
    tool.sign("repo/index.json")
    assert "nested more than 16 deep" in tool.verify("--checksums", "repo/index.json", expect=2).errors


@pytest.mark.parametrize(("signed", "twin"), [("Release", "InRelease"), ("InRelease", "Release")])
def test_release_and_inrelease_must_agree(tool, signed, twin):
    top, _ = publish(tool, signed)
    path = tool.folder / "repo" / SUITE / twin
    path.write_text(path.read_text().replace("Codename: stable", "Codename: other"))
    assert tool.verify("--checksums", top, expect=1).failures == {twin: "changed"}
    path.unlink()
    assert tool.verify("--checksums", top).statuses[DEB] == "valid"


def test_valid_until_warns_and_binds_only_at_a_given_time(tool):
    top, _ = publish(tool, "InRelease")
    assert tool.verify("--checksums", top, "--at", "now").report["warnings"] == []
    assert tool.verify("--checksums", top, "--at", "2200-01-01", expect=1).statuses == {"InRelease": "expired"}
    path = tool.folder / top
    path.write_text(path.read_text().replace("Valid-Until:", "Valid-Until: Wed, 01 Jan 2020 12:00:00 UTC\nWas:"))
    path.with_name("Release").unlink()
    tool.sign(top)
    assert tool.verify("--checksums", top).report["warnings"] == [f"{top}: it was valid until 2020-01-01T12:00:00Z"]
    tool.verify("--checksums", top, "--at", "2020-01-01T11:59:59Z")
    assert tool.verify("--checksums", top, "--at", "2020-01-01T12:00:01Z", expect=1).counts == {"expired": 1}


@pytest.mark.parametrize("acquires", ["yes", "no"])
def test_by_hash_copies_must_match_and_may_stand_for_the_index(tool, acquires):
    repo = make_tree(tool.folder / "repo", debian_files())
    for name in ("Release", "InRelease"):
        (repo / SUITE / name).unlink()
    options = ["-oAPT::FTPArchive::DoByHash=true", f"-oAPT::FTPArchive::Release::Acquire-By-Hash={acquires}"]
    (repo / SUITE / "Release").write_text(run_in(repo, "apt-ftparchive", *options, "release", SUITE))
    top = f"repo/{SUITE}Release"
    tool.sign(top)
    copy = "main/binary-amd64/by-hash/SHA256/" + sha256(path_of(tool, PACKAGES).read_bytes())
    path_of(tool, copy).with_name("0" * 64).write_text("of an earlier release")
    assert tool.verify("--checksums", top).statuses[copy] == "valid"
    flip_byte(path_of(tool, copy))
    assert tool.verify("--checksums", top, expect=1).failures == {copy: "changed"}
    flip_byte(path_of(tool, copy))
    remove(tool, PACKAGES)
    flip_byte(repo / DEB)
    failures = tool.verify("--checksums", top, expect=1).failures
    assert failures == ({DEB: "changed"} if acquires == "yes" else {PACKAGES: "missing"})


@pytest.mark.parametrize("folder", ["debs", "dists/flat/debs"])
@pytest.mark.parametrize("name", ["hello.deb", "debs/hello.deb"])
def test_a_flat_repository_finds_its_root(tool, folder, name):
    debs = make_tree(tool.folder / folder, {"hello.deb": debian_files()[DEB]})
    start, scanned = (debs.parent, "debs") if "/" in name else (debs, ".")
    (debs / "Packages").write_text(run_in(start, "apt-ftparchive", "-qq", "packages", scanned))
    (debs / "Release").write_text(run_in(debs, "apt-ftparchive", "release", "."))
    tool.sign(debs / "Release")
    top = f"{folder}/Release"
    assert tool.verify("--checksums", top).statuses == dict.fromkeys(["Release", "Packages", name], "valid")
    assert tool.sign("--manifest", debs / "Packages", "--bundle", "all.fsig").statuses == {name: "signed"}
    (debs / "debs").mkdir()
    shutil.copy(debs / "hello.deb", debs / "debs")  # a good copy at the other reading excuses nothing
    flip_byte(debs / "hello.deb")
    files = tool.verify("--checksums", top, expect=1).report["files"]
    assert [(entry["name"], entry["status"]) for entry in files if entry["status"] != "valid"] == [(name, "changed")]
