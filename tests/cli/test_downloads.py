"""Checking only what was fetched, against a signed list or a signature given by name."""

import re

import pytest
from support import checksum_list, flip_byte, make_tree
from test_repositories import DEB, OTHER_DEB, PACKAGES, path_of, publish, remove

RELEASE = {"app.tgz": b"app", "doc/guide.pdf": b"guide", "arm/fw.bin": b"arm", "x86/fw.bin": b"x86"}
SUMS = ("--checksums", "site/SUMS")


@pytest.fixture
def site(tool):
    folder = make_tree(tool.folder / "site", {**RELEASE, "SUMS": checksum_list(RELEASE).encode()})
    tool.sign("site/SUMS")
    return folder


def places(result):
    """Each name's status, or why it was skipped. None may have two places."""
    report = result.report
    found = result.statuses | {entry["name"]: entry["why"] for entry in report["skipped"]}
    assert len(found) == len(report["files"]) + len(report["skipped"])
    return found


def all_but(why, changes):
    return {**dict.fromkeys(RELEASE, why), "SUMS": "valid", **changes}


@pytest.mark.parametrize("name", ["app.tgz", "x86/fw.bin"])
def test_only_the_named_file_is_checked(tool, site, name):
    flip_byte(site / "arm/fw.bin")
    (site / "doc/guide.pdf").unlink()
    result = tool.verify(*SUMS, f"site/{name}")
    assert places(result) == all_but("not-named", {name: "valid"})
    assert "OK: 2 files: 2 valid; 3 skipped, 1 signature file" in result.errors
    flip_byte(site / name)
    assert places(tool.verify(*SUMS, site / name, expect=1)) == all_but("not-named", {name: "changed"})


def test_a_file_elsewhere_is_found_by_its_last_component(tool, site):
    make_tree(tool.folder, {"fetched/guide.pdf": b"guide"})
    result = tool.verify(*SUMS, "fetched/guide.pdf")
    assert places(result) == {"SUMS": "valid", "guide.pdf": "valid"} | {
        name: "not-named" for name in RELEASE if name != "doc/guide.pdf"
    }
    assert "fetched/guide.pdf is checked as doc/guide.pdf" in result.errors
    flip_byte(tool.folder / "fetched/guide.pdf")  # while the listed place still holds a good copy
    assert tool.verify(*SUMS, "fetched/guide.pdf", expect=1).failures == {"guide.pdf": "changed"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("app (1).tgz", b"app", "it is not in the list"), ("fw.bin", b"arm", "such as arm/fw.bin and x86/fw.bin")],
)
def test_a_file_without_exactly_one_entry_is_unsigned(tool, site, name, content, cause):
    make_tree(tool.folder, {name: content})
    result = tool.verify(*SUMS, name, "site/app.tgz", expect=1)
    assert places(result) == all_but("not-named", {name: "unsigned", "app.tgz": "valid"})
    assert cause in result.errors


@pytest.mark.parametrize(
    ("path", "code", "failures"),
    [("site/app.tgz", 1, {"app.tgz": "missing"}), ("typo", 2, {"typo": "error"}), ("site/doc", 2, {"doc": "error"})],
)
def test_an_operand_that_is_no_file_fails(tool, site, path, code, failures):
    (site / "app.tgz").unlink()
    assert tool.verify(*SUMS, path, "site/arm/fw.bin", expect=code).failures == failures


def test_a_glob_may_name_the_list_and_its_signature_and_a_file_twice(tool, site):
    result = tool.verify(*SUMS, "site/SUMS", "site/SUMS.fsig", "site/app.tgz", "./site/app.tgz")
    assert places(result) == all_but("not-named", {"app.tgz": "valid"})
    assert result.report["signature_files"] == 1


@pytest.mark.parametrize("choice", ["site/app.tgz", "--ignore-missing"])
def test_an_untrusted_list_vouches_for_no_download(tool, site, choice):
    assert tool.verify(*SUMS, choice, keys="c", expect=1).statuses == {"SUMS": "untrusted"}


def test_ignore_missing_checks_what_is_there(tool, site):
    for name in ("doc/guide.pdf", "arm/fw.bin"):
        (site / name).unlink()
    assert "give --ignore-missing" in tool.verify(*SUMS, expect=1).errors
    expected = all_but("absent", {"app.tgz": "valid", "x86/fw.bin": "valid"})
    assert places(tool.verify(*SUMS, "--ignore-missing")) == expected
    flip_byte(site / "app.tgz")
    assert places(tool.verify(*SUMS, "--ignore-missing", expect=1)) == expected | {"app.tgz": "changed"}


@pytest.mark.parametrize(
    "arguments",
    [
        "site/SUMS",
        "site/SUMS site/SUMS.fsig",
        "site/app.tgz --exclude app.tgz",
        "app.tgz --exclude app.tgz",
        "--ignore-missing --exclude app.tgz",
        "--ignore-missing --root site/doc",
        "--exclude *",
    ],
)
def test_checking_only_the_list_is_no_success(tool, site, arguments):
    make_tree(tool.folder, {"app.tgz": b"app"})
    for name in set(RELEASE) - {"app.tgz"}:
        (site / name).unlink()
    result = tool.verify(*SUMS, *arguments.split(), expect=2)
    assert result.statuses == {"SUMS": "valid"}
    assert set(places(result)) == {"SUMS", *RELEASE}
    assert "nothing to verify" in result.errors
    assert "FAILED: stopped by the error above" in result.errors
    assert not re.search(r"FAILED.*\d valid", result.errors)


def test_a_signed_list_that_is_refused_is_not_summed_up_as_valid(tool, site):
    (site / "SUMS").write_text(checksum_list(RELEASE, "md5"))
    tool.sign("site/SUMS")
    [summary] = re.findall("FAILED.*", tool.verify(*SUMS, expect=2).errors)
    assert "valid" not in summary


@pytest.mark.parametrize("kind", ["rpm", "InRelease", "conda"])
def test_one_package_is_checked_against_its_index(tool, kind):
    top, levels = publish(tool, kind)
    everything = set(tool.verify("--checksums", top).statuses)
    name = levels["package"]
    found = places(tool.verify("--checksums", top, f"repo/{name}"))
    assert (set(found), found[name], set(found.values())) == (everything, "valid", {"valid", "not-named"})
    path = path_of(tool, name)
    path = path.rename(tool.folder / path.name)
    assert places(tool.verify("--checksums", top, path))[path.name] == "valid"
    flip_byte(path, -1)
    assert tool.verify("--checksums", top, path, expect=1).failures == {path.name: "changed"}


@pytest.mark.parametrize("status", ["changed", "missing"])
@pytest.mark.parametrize("kind", ["rpm", "InRelease"])
def test_one_package_needs_its_index(tool, kind, status):
    top, levels = publish(tool, kind)
    remove(tool, levels["index"])
    if status == "changed":
        path_of(tool, levels["index"]).write_text("other")
    package = path_of(tool, levels["package"])
    result = tool.verify("--checksums", top, package, expect=1)
    assert result.failures == {levels["index"]: status, package.name: "unsigned"}
    assert "it may be listed there" in result.errors


def test_a_package_in_an_excluded_index_is_not_called_unlisted(tool):
    top, _ = publish(tool, "InRelease")
    assert "it is not in the list" in tool.verify("--checksums", top, "a.pub", expect=1).errors
    errors = tool.verify("--checksums", top, f"repo/{DEB}", "--exclude", "binary-amd64", expect=1).errors
    assert f"the index {PACKAGES} was not read" in errors


def test_one_package_does_not_need_the_other_indexes(tool):
    top, _ = publish(tool, "InRelease")
    remove(tool, PACKAGES)
    found = places(tool.verify("--checksums", top, f"repo/{OTHER_DEB}"))
    assert (found[OTHER_DEB], found[PACKAGES], found.get(DEB)) == ("valid", "not-named", None)


@pytest.mark.parametrize("kind", ["rpm", "InRelease", "oci"])
def test_ignore_missing_neither_counts_nor_excuses_an_index(tool, kind):
    top, levels = publish(tool, kind)
    partial = ("--checksums", top, "--ignore-missing")
    remove(tool, levels["package"])
    assert places(tool.verify(*partial))[levels["package"]] == "absent"
    remove(tool, {"rpm": "noarch/hello", "InRelease": OTHER_DEB}.get(kind) or levels["config"])
    assert "nothing to verify" in tool.verify(*partial, expect=2).errors
    remove(tool, levels["index"])
    assert tool.verify(*partial, expect=1).failures == {levels["index"]: "missing"}


@pytest.mark.parametrize("source", ["given.sig", "-"])
@pytest.mark.parametrize(
    ("options", "ending", "status"),
    [([], ".fsig", "changed"), (["--raw"], ".falcon", "invalid"), (["--checksums"], ".fsig", "changed")],
)
def test_a_signature_may_be_given_by_name_or_on_standard_input(tool, site, source, options, ending, status):
    tool.sign("site/SUMS", "--raw")
    signature = (site / f"SUMS{ending}").rename(tool.folder / "given.sig").read_bytes()
    assert tool.verify(*options, "site/SUMS", expect=1).statuses == {"SUMS": "unsigned"}
    (site / f"SUMS{ending}").write_text("not looked at")
    arguments = ("--signature", source, *options, "site/SUMS")
    stdin = signature if source == "-" else b""
    assert tool.verify(*arguments, stdin=stdin).counts == {"valid": 5 if "--checksums" in options else 1}
    flip_byte(site / "SUMS")
    assert tool.verify(*arguments, stdin=stdin, expect=1).statuses == {"SUMS": status}


def test_a_given_signature_binds_the_name_and_is_of_one_kind(tool, site):
    tool.sign("site/SUMS", "--raw")
    make_tree(tool.folder, {"other": (site / "SUMS").read_bytes()})
    assert tool.verify("other", "--signature", "site/SUMS.fsig", expect=1).statuses == {"other": "renamed"}
    assert "add --raw" in tool.verify("site/SUMS", "--signature", "site/SUMS.falcon", expect=1).errors
    assert "leave out --raw" in tool.verify("site/SUMS", "--raw", "--signature", "site/SUMS.fsig", expect=1).errors
    assert "typo" in tool.verify("site/SUMS", "--signature", "typo", expect=2).errors
    for options in ([], ["--raw"]):
        assert "valid" not in tool.verify("site/SUMS", *options, "--signature", "-", expect=1).counts


def test_a_lists_signature_given_for_a_download_points_to_the_list(tool, site):
    result = tool.verify("site/app.tgz", "--signature", "site/SUMS.fsig", expect=1)
    assert result.statuses == {"app.tgz": "changed"}
    assert "the signature is that of SUMS" in result.errors
    assert "give that file to --checksums" in result.errors


def test_a_files_own_line_is_reported_before_those_of_other_files(tool, site):
    tool.sign("--bundle", "all.fsig", site)
    flip_byte(site / "doc/guide.pdf")
    errors = tool.verify("site/doc/guide.pdf", "--signature", "all.fsig", expect=1).errors
    assert "its content is not what was signed" in errors


@pytest.mark.parametrize(("options", "ending"), [([], ".fsig"), (["--raw"], ".falcon"), (["--checksums"], ".fsig")])
@pytest.mark.parametrize(
    "content", [b"", b"-----BEGIN PGP SIGNATURE-----\n", b"untrusted comment: x\n", b"\x89\x02\x33"]
)
def test_a_given_file_that_is_no_signature_is_called_that(tool, site, content, options, ending):
    make_tree(tool.folder, {"given": content})
    result = tool.verify("--signature", "given", *options, "site/SUMS", expect=1)
    assert result.statuses == {"SUMS": "malformed"}
    assert f"give --signature the {ending} file" in result.errors


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("site --ignore-missing", "--ignore-missing needs --checksums"),
        ("--checksums site/SUMS site/app.tgz --ignore-missing", "no files beside it"),
        ("site --signature site/SUMS.fsig", "for a single file"),
        ("site/SUMS site/app.tgz --signature site/SUMS.fsig", "for a single file"),
        ("site/SUMS --signature site/SUMS.fsig --bundle all.fsig", "does not go with --bundle"),
    ],
)
def test_options_that_do_not_go_together(tool, site, arguments, cause):
    assert cause in tool.run("verify", "-p", "a.pub", *arguments.split(), expect=2).errors


def test_a_list_that_is_verified_as_a_plain_file_brings_a_note(tool, site):
    assert "--checksums checks those" in tool.verify("site/SUMS").errors
    assert "note:" not in tool.verify(*SUMS).errors
    tool.sign("site/app.tgz")
    assert "note:" not in tool.verify("site/app.tgz").errors


@pytest.mark.parametrize("options", [[], ["--ignore-missing"]])
def test_a_wrong_root_does_not_let_the_report_replace_a_listed_file(tool, site, options):
    make_tree(tool.folder, {"other/a": b""})
    tool.run("verify", "-p", "a.pub", *SUMS, *options, "--root", "other", "--report", "site/app.tgz", expect=2)
    assert (site / "app.tgz").read_bytes() == b"app"


@pytest.mark.parametrize(("signed", "given"), [("Release", "InRelease"), ("InRelease", "Release")])
def test_the_hint_names_the_form_of_a_release_that_is_signed(tool, signed, given):
    top, _ = publish(tool, signed)
    errors = tool.verify("--checksums", top.removesuffix(signed) + given, expect=1).errors
    assert f"give --checksums {top}," in errors


@pytest.mark.parametrize("altered", ["Release", "InRelease"])
@pytest.mark.parametrize("signed", ["Release", "InRelease"])
def test_a_renamed_release_is_compared_with_both_forms_beside_it(tool, signed, altered):
    top, _ = publish(tool, signed)
    suite = (tool.folder / top).parent
    (suite / "copy").write_bytes((suite / signed).read_bytes())
    arguments = ("--checksums", suite / "copy", "--signature", f"{top}.fsig", "--any-name")
    tool.verify(*arguments)
    (suite / altered).write_text((suite / altered).read_text().replace("Codename: stable", "Codename: other"))
    assert tool.verify(*arguments, expect=1).failures == {altered: "changed"}


@pytest.mark.parametrize("patterns", [["pool"], ["binary-arm64", "hello*"]])
def test_exclusions_that_leave_no_package_bring_a_warning(tool, patterns):
    top, _ = publish(tool, "InRelease")
    excludes = [f"--exclude={pattern}" for pattern in patterns]
    assert len(tool.verify("--checksums", top, *excludes).report["warnings"]) == 1
    assert tool.verify("--checksums", top, "--exclude=hello*").report["warnings"] == []


@pytest.mark.parametrize("operands", [[], ["site/doc/guide.pdf"]])
def test_a_report_does_not_replace_a_download_that_lies_elsewhere(tool, site, operands):
    (site / "app.tgz").rename(tool.folder / "app.tgz")
    tool.run("verify", "-p", "a.pub", *SUMS, "--report", "app.tgz", *operands, expect=2)
    assert (tool.folder / "app.tgz").read_bytes() == b"app"


@pytest.mark.parametrize("option", ["--name=SUMS", "--any-name"])
def test_a_list_cannot_take_the_place_of_a_file_that_it_lists(tool, site, option):
    for ending in ("", ".fsig"):
        (site / f"SUMS{ending}").rename(site / f"app.tgz{ending}")
    result = tool.verify("--checksums", "site/app.tgz", option, expect=1)
    assert {entry["status"] for entry in result.report["files"] if entry["name"] == "app.tgz"} == {"valid", "changed"}


def test_a_renamed_list_still_passes_over_its_entries_for_itself(tool, site):
    (site / "SUMS").write_text(checksum_list({**RELEASE, "SUMS": b"", "SUMS.fsig": b""}))
    tool.sign("site/SUMS")
    for ending in ("", ".fsig"):
        (site / f"SUMS{ending}").rename(site / f"new{ending}")
    result = tool.verify("--checksums", "site/new", "--name", "SUMS")
    assert places(result) == all_but("valid", {"new": "valid", "SUMS": "list", "SUMS.fsig": "list"})
    assert result.report["signature_files"] == 1


def test_a_folder_after_the_list_is_told_what_to_name_instead(tool):
    top, _ = publish(tool, "InRelease")
    errors = tool.verify("--checksums", top, "repo/pool", expect=2).errors
    assert "name the downloads themselves" in errors
    assert "--bundle" not in errors


def test_a_download_with_an_epoch_in_its_name_is_told_the_listed_name(tool):
    top, _ = publish(tool, "InRelease")
    path_of(tool, DEB).rename(tool.folder / "hello_1%3a1.0_amd64.deb")
    errors = tool.verify("--checksums", top, "hello_1%3a1.0_amd64.deb", expect=1).errors
    assert "but hello_1.0_amd64.deb is" in errors


def test_a_list_that_is_renamed_to_release_is_compared_with_in_release(tool):
    top, _ = publish(tool, "Release")
    suite = (tool.folder / top).parent
    (suite / "draft").write_bytes((suite / "Release").read_bytes())
    tool.sign(suite / "draft")
    (suite / "InRelease").write_text("other")
    result = tool.verify("--checksums", top, "--signature", suite / "draft.fsig", "--name", "draft", expect=1)
    assert result.failures == {"InRelease": "changed"}


def test_a_list_outside_the_root_is_not_taken_for_its_namesake_inside(tool, site):
    make_tree(tool.folder, {"SUMS": checksum_list({**RELEASE, "SUMS": b"inner"}).encode()})
    tool.sign("SUMS")
    arguments = ("--checksums", "SUMS", "--root", "site")
    assert tool.verify(*arguments, expect=1).counts["changed"] == 1
    tool.verify(*arguments, "--exclude", "SUMS")
