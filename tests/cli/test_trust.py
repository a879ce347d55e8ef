"""Serials, expiry, revocation, several signers and Ed25519: falcongpu(1), TRUST."""

import base64
import json
import os
import shutil
import subprocess
from datetime import datetime, timedelta, timezone

import pytest
from support import (
    FILES,
    FIXTURES,
    LIBRARIES,
    SAVED_FORMS,
    WITHOUT_PRIVILEGE,
    checksum_list,
    fingerprint,
    flip_byte,
    make_tree,
    raw_public_keys,
    read_lines,
    shell,
    snapshot,
    statement,
    writable_copy,
    write_lines,
)

BUNDLE = ["--bundle", "all.fsig"]
LATER = "2099-01-01T00:00:00Z"


class Layout:
    """Signs and verifies the tree in one of the three ways that the trust rules cover alike."""

    def __init__(self, tool, name):
        self.tool = tool
        (tool.folder / "tree/SUMS").write_text(checksum_list())
        self.to_sign = {"sidecars": ["tree"], "bundle": ["tree", *BUNDLE], "checksums": ["tree/SUMS"]}[name]
        self.to_verify = ["--checksums", "tree/SUMS"] if name == "checksums" else self.to_sign

    def sign(self, keys, *options):
        return self.tool.sign(*self.to_sign, *options, keys=keys)

    def verify(self, keys, *options, **more):
        return self.tool.verify(*self.to_verify, *options, keys=keys, **more)

    def status(self, keys, *options):
        result = self.verify(keys, *options, expect=None)
        [status] = result.counts
        assert result.exit == (status != "valid")
        return status


@pytest.fixture(params=["sidecars", "bundle", "checksums"])
def layout(request, each, tree):
    for name in "ef":
        for ending in (".key", ".pub"):
            shutil.copyfile(FIXTURES / f"format-2/{name}{ending}", each.folder / f"{name}{ending}")
            (each.folder / f"{name}{ending}").chmod(0o600)
    return Layout(each, request.param)


def revoking(tool, keys):
    (tool.folder / "revoked").write_text("".join(fingerprint(tool.folder / f"{key}.pub") + "\n" for key in keys))
    return ["--revoked", "revoked"]


def test_the_outside_cases_as_bundles_and_as_sidecars(each, outside):
    folder = writable_copy(outside / "vectors/format-2", each.folder / "vectors")
    each.folder = folder
    cases = json.loads((folder / "cases.json").read_text())
    assert len(cases) >= 16
    for case in cases:
        each.verify("tree", "--bundle", case["bundle"], *case["options"], keys="", expect=case["exit"])
        copy = writable_copy(folder / "tree", folder / "copy")
        lines = read_lines(folder / case["bundle"])
        for name in snapshot(folder / "tree"):
            write_lines(copy / f"{name}.fsig", [line for line in lines if line["name"] == name])
        result = each.verify("copy", *case["options"], keys="", expect=case["exit"])
        assert result.counts == {case["status_as_sidecars"]: 3}, case


def test_our_stored_samples(each):
    each.folder = FIXTURES / "format-2"
    options = ["-p", "../keys/a.pub", "-p", "../keys/b.pub", "-p", "e.pub", "-p", "f.pub", "--threshold", "2"]
    for place in (["tree", "--bundle", "terms.fsig", "--exclude", "*.fsig"], ["with-terms"]):
        report = each.verify(*place, *options, "--at", "2027-01-01", keys="").report
        assert {(len(entry["signers"]), entry["note"], entry["serial"]) for entry in report["files"]} == {(4, "v2", 42)}
        assert set(each.verify(*place, *options, "--at", "2099-01-01", keys="", expect=1).counts) == {"expired"}
    assert json.loads((FIXTURES / "format-2/serials.json").read_text())["format"] == "falcongpu-serials/1"
    each.verify("with-terms/VERSION", "-p", "../keys/a.pub", "--serial-file", "serials.json", keys="")


def test_other_libraries_accept_our_lines(each, tree):
    shell("openssl", "genpkey", "-algorithm", "ed25519", "-out", "theirs.key", cwd=each.folder)
    shell("openssl", "pkey", "-in", "theirs.key", "-pubout", "-out", "theirs.pub", cwd=each.folder)
    each.run("keygen", "-o", "ours", "-a", "ed25519")
    assert (
        shell("openssl", "pkey", "-in", "ours.key", "-pubout", cwd=each.folder)
        == (each.folder / "ours.pub").read_text()
    )
    keys = {fingerprint(each.folder / f"{name}.pub"): name for name in ("a", "b", "ours", "theirs")}
    each.sign(tree, *BUNDLE, "--serial", "0", "--expires", LATER, keys=keys.values())
    lines = read_lines(each.folder / "all.fsig")
    assert len(lines) == 4 * (len(FILES) + 1)
    for line in lines:
        assert (line["format"], line["serial"], line["expires"]) == ("falcongpu/2", 0, LATER)
        public, signature = f"{keys[line['key']]}.pub", base64.b64decode(line["sig"])
        if line["alg"] in LIBRARIES:
            assert LIBRARIES[line["alg"]].verify(raw_public_keys(each.folder / public)[0], statement(line), signature)
        else:
            make_tree(each.folder, {"statement": statement(line), "signature": signature})
            check = ["-verify", "-rawin", "-pubin", "-inkey", public, "-in", "statement", "-sigfile", "signature"]
            shell("openssl", "pkeyutl", *check, cwd=each.folder)


def test_serials_and_expiry(layout):
    layout.sign("a")
    assert layout.status("a", "--min-serial", "0") == "too-old"
    layout.sign("a", "--serial", "10", "--expires", "2099-01-01T01:30:00.9+01:30", "--note", "v1")
    assert layout.status("a", "--min-serial", "9") == layout.status("a", "--min-serial", "10") == "valid"
    assert layout.status("a", "--min-serial", "11") == "too-old"
    assert layout.status("a", "--at", "now") == layout.status("a", "--at", "2098-12-31T23:59:59Z") == "valid"
    assert layout.status("a", "--at", "2099-01-01", "--min-serial", "11") == "expired"
    assert layout.status("a", "--at", "2099-01-01", *revoking(layout.tool, "a")) == "revoked"
    assert layout.status("a", "--note", "v2", "--at", "2099-01-01", *revoking(layout.tool, "a")) == "wrong-note"

    result, key = layout.verify("a", "--at", "2030-01-01"), fingerprint(layout.tool.folder / "a.pub")
    assert (result.report["time"], result.report["version"]) == ("2030-01-01T00:00:00Z", "0.2.0")
    for entry in result.report["files"]:
        assert (entry["signers"], entry["note"], entry["serial"], entry["expires"]) == ([key], "v1", 10, LATER)
    assert result.errors.endswith(f'signed by key {key[:16]}, note "v1", serial 10, expires {LATER}\n')


def test_several_signers_must_agree(layout):
    two = ["--threshold", "2"]
    layout.sign("a", "--serial", "1")
    assert layout.status("ab", *two) == "too-few-signers"
    for other_terms in (["--serial", "2"], [], ["--serial", "1", "--note", "x"]):
        layout.sign("b", *other_terms)
        assert layout.status("ab", *two) == "too-few-signers"
    layout.sign("b", "--serial", "1", "--expires", LATER)
    assert {len(entry["signers"]) for entry in layout.verify("abc", *two).report["files"]} == {2}
    assert layout.status("abc", "--threshold", "3") == "too-few-signers"
    assert layout.status("ab", *two, "--at", LATER) == layout.status("ab", *two, *revoking(layout.tool, "a"))
    assert layout.status("ab", *two, "--at", LATER) == "too-few-signers"
    assert "expired at" in layout.verify("ab", *two, "--at", LATER, expect=1).errors
    assert layout.status("ab", *revoking(layout.tool, "a")) == "valid"
    assert "only 1 Falcon key" in layout.verify("aa", *two, expect=2).errors


def test_with_both_kinds_of_key_both_must_accept(layout):
    layout.sign("e")
    assert layout.status("ae") == "too-few-signers"
    assert layout.status("a") == "untrusted"
    assert "only Ed25519 keys" in layout.verify("e", expect=2).errors
    layout.sign("ab")
    assert layout.status("ae") == layout.status("ea") == layout.status("a") == layout.status("aef") == "valid"
    assert layout.status("af") == layout.status("ae", *revoking(layout.tool, "e")) == "too-few-signers"
    assert layout.status("abef", "--threshold", "2") == "too-few-signers"
    assert "only 1 Ed25519 key" in layout.verify("abe", "--threshold", "2", expect=2).errors
    layout.sign("f")
    assert layout.status("abef", "--threshold", "2") == "valid"


def test_one_key_is_one_signer_and_a_bundle_s_keys_sign_one_set(tool, tree):
    tool.sign("tree/VERSION")
    once = (tree / "VERSION.fsig").read_text()
    tool.sign("tree/VERSION", "--force")
    (tree / "VERSION.fsig").write_text(once + (tree / "VERSION.fsig").read_text())
    assert tool.verify("tree/VERSION", "--threshold", "2", keys="ab", expect=1).counts == {"too-few-signers": 1}

    tool.sign(tree, "--bundle", "a.fsig")
    (tree / "extra").touch()
    tool.sign(tree, "--bundle", "b.fsig", keys="b")
    (tool.folder / "all.fsig").write_text("".join((tool.folder / f"{key}.fsig").read_text() for key in "ab"))
    assert set(tool.verify(tree, *BUNDLE, "--threshold", "2", keys="ab", expect=1).counts) == {"too-few-signers"}


@pytest.mark.parametrize(
    "edit", [{"serial": 8}, {"expires": "2100-01-01T00:00:00Z"}, {"serial": None}, {"expires": None}]
)
def test_terms_cannot_be_edited(tool, tree, edit):
    tool.sign("tree/VERSION", "--serial", "7", "--expires", LATER)
    [line] = read_lines(tree / "VERSION.fsig")
    write_lines(tree / "VERSION.fsig", [{name: value for name, value in (line | edit).items() if value is not None}])
    assert tool.verify("tree/VERSION", expect=1).counts == {"invalid": 1}


@pytest.mark.parametrize(
    "member",
    ['"serial":07', '"serial":7.0', '"serial":"7"', '"serial":-7', '"serial":null', f'"serial":{2**53}', '"serial":']
    + [f'"serial":7,"expires":"{text}"' for text in ("", "2099-01-01", "2099-02-30T00:00:00Z", "2099-01-01T00:00:00z")],
)
def test_terms_have_one_spelling(tool, tree, member):
    tool.sign("tree/VERSION", "--serial", "7")
    (tree / "VERSION.fsig").write_text((tree / "VERSION.fsig").read_text().replace('"serial":7', member))
    assert tool.verify("tree/VERSION", expect=1).counts == {"malformed": 1}


def test_shards_of_two_releases_do_not_join_and_an_empty_shard_still_heeds_the_rules(tool, tree):
    for shard, serial in (("1", "1"), ("2", "2")):
        tool.sign(tree, "--bundle", shard, "--shard", f"{shard}/2", "--note", "n", "--serial", serial)
    (tool.folder / "all.fsig").write_text((tool.folder / "1").read_text() + (tool.folder / "2").read_text())
    assert "the serial is 2, but earlier lines have 1" in tool.verify(tree, *BUNDLE, expect=1).errors
    tool.sign(tree, *BUNDLE, "--serial", "1")
    assert tool.verify(tree, *BUNDLE, "--shard", "1/1000").counts == {}
    for rule in (["--min-serial", "2"], revoking(tool, "a"), ["-p", "b.pub", "--threshold", "2"]):
        tool.verify(tree, *BUNDLE, "--shard", "1/1000", *rule, expect=1)


def test_a_span_counts_from_now(tool, tree):
    before = datetime.now(timezone.utc).replace(microsecond=0)
    expires = tool.sign("tree/VERSION", "--expires", "36h").report["files"][0]["expires"]
    then = datetime.strptime(expires, "%Y-%m-%dT%H:%M:%S%z") - timedelta(hours=36)
    assert before <= then <= datetime.now(timezone.utc)


@pytest.mark.parametrize(
    ("verb", "option", "value"),
    [("sign", "--serial", value) for value in ("-1", "1.5", "0x10", "", str(2**53))]
    + [("sign", "--expires", value) for value in ("2099-02-30", "01/02/2099", "2099-01-01T10:00:00", "30", "3y", "now")]
    + [("sign", "--expires", value) for value in ("2020-01-01", "0d", "999999999d", "2099-01-01T24:00:00Z")]
    + [("sign", "--drop-key", "abc123"), ("verify", "--at", "30d"), ("verify", "--at", "tomorrow")]
    + [("verify", "--min-serial", "v2"), ("verify", "--threshold", "0"), ("verify", "--threshold", "two")],
)
def test_a_bad_value_is_named(tool, tree, verb, option, value):
    result = getattr(tool, verb)(tree, f"{option}={value}", expect=2)
    assert option in result.errors
    assert f'"{value}"' in result.errors
    assert snapshot(tree) == FILES


def test_what_raw_signatures_and_records_cannot_honour_is_refused(tool, tree):
    tool.run("keygen", "-o", "e", "-a", "ed25519")
    tool.sign("--raw", "tree/VERSION")
    key = fingerprint(tool.folder / "b.pub")
    for place in (["--raw", "tree/VERSION"], ["--records", "-"]):
        for options in (["--serial", "1"], ["--expires", "1d"], ["--drop-key", key], ["--add"], ["-k", "e.key"]):
            tool.run("sign", "-k", "a.key", *place, *options, stdin=b'{"message":""}\n', expect=2)
        for options in (["--min-serial", "0"], ["--at", "now"], ["--serial-file", "s"], ["-p", "e.pub"]):
            tool.run("verify", "-p", "a.pub", *place, *options, stdin=b"{}\n", expect=2)
        tool.run("verify", "-p", "a.pub", "-p", "c.pub", *place, "--threshold", "2", stdin=b"{}\n", expect=2)
    tool.run("verify", "-p", "a.pub", "--records", "-", *revoking(tool, "a"), stdin=b"{}\n", expect=2)
    assert tool.verify("--raw", "tree/VERSION", *revoking(tool, "a"), expect=1).counts == {"revoked": 1}
    tool.sign(tree, *BUNDLE, "--shard", "1/2", "--note", "n", "--expires", "1d", expect=2)


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_list_of_revoked_keys_as_people_save_it(tool, tree, form):
    tool.sign("tree/VERSION", keys="ab")
    a, b = (fingerprint(tool.folder / f"{key}.pub") for key in "ab")
    (tool.folder / "revoked").write_bytes(SAVED_FORMS[form](f"# lost\n{a.upper()}  # in June\n{b}\n").encode())
    assert tool.verify("tree/VERSION", "--revoked", "revoked", keys="ab", expect=1).counts == {"revoked": 1}


def test_a_list_of_revoked_keys_is_read_whole_or_not_at_all(tool, tree):
    tool.sign("tree/VERSION")
    key = fingerprint(tool.folder / "a.pub")
    for content, cause in [
        (f"\n{key[:16]}".encode(), f'revoked:2: "{key[:16]}"'),
        (key.encode("utf-16"), "UTF-16"),
        ((tool.folder / "a.pub").read_bytes(), "not a whole fingerprint"),
    ]:
        (tool.folder / "revoked").write_bytes(content)
        assert cause in tool.verify("tree/VERSION", "--revoked", "revoked", expect=2).errors
    tool.verify("tree/VERSION", "--revoked", "absent", expect=2)
    tool.run("verify", "-p", "a.pub", "tree/VERSION", *revoking(tool, "b"), "--report", "revoked", expect=2)


def recorded(tool):
    serials = json.loads((tool.folder / "seen").read_text())["serials"]
    return {key: serials[it] for key in "abc" if (it := fingerprint(tool.folder / f"{key}.pub")) in serials}


@pytest.mark.parametrize("how", ["bundle", "checksums", "one file"])
def test_a_serial_file_follows_releases_and_survives_a_stolen_key(each, tree, how):
    layout, seen = Layout(each, "checksums" if how == "one file" else how), ["--serial-file", "seen"]
    if how == "one file":
        layout.to_verify = layout.to_sign
    layout.sign("a")
    assert layout.status("ab", *seen) == "too-old"
    assert not (each.folder / "seen").exists()
    for serial, status in (("5", "valid"), ("5", "valid"), ("7", "valid"), ("6", "too-old")):
        layout.sign("a", "--serial", serial)
        assert layout.status("ab", *seen) == status
    layout.sign("a", "--serial", "9")
    layout.verify("ab", *seen, "--note", "other", expect=1)
    assert recorded(each) == {"a": 7}

    layout.sign("b", "--serial", "1000")
    layout.verify("ab", *seen)
    assert recorded(each) == {"a": 9, "b": 1000}
    assert layout.status("a", *seen) == layout.status("ab", *seen, *revoking(each, "b")) == "valid"
    layout.sign("c", "--serial", "8")
    assert layout.status("c", *seen) == "valid"
    assert recorded(each) == {"a": 9, "b": 1000, "c": 8}


def test_a_serial_is_recorded_only_if_every_file_is_valid(tool, tree):
    layout = Layout(tool, "checksums")
    layout.sign("a", "--serial", "1")
    flip_byte(tree / "VERSION")
    layout.verify("a", "--serial-file", "seen", expect=1)
    assert not (tool.folder / "seen").exists()


def test_a_serial_file_that_cannot_be_used_is_an_error_and_stays(tool, tree):
    tool.sign(tree, *BUNDLE, "--sidecars", "--serial", "1")
    seen, key = tool.folder / "seen", fingerprint(tool.folder / "a.pub")
    wrong = [{}, {"serials": []}, {"serials": {"a": 1}}, {"serials": {key: -1}}, {"serials": {key: "2"}}]
    for content in ["", "7\n", "{", *(json.dumps({"format": "falcongpu-serials/1"} | each) for each in wrong)]:
        seen.write_text(content)
        assert "seen cannot be read" in tool.verify(tree, *BUNDLE, "--serial-file", "seen", expect=2).errors
        assert seen.read_text() == content
    seen.chmod(0)
    assert "denied" in tool.verify(tree, *BUNDLE, "--serial-file", "seen", prefix=WITHOUT_PRIVILEGE, expect=2).errors
    (tool.folder / "dangling").symlink_to("unmounted/seen")
    os.mkfifo(tool.folder / "pipe")
    for path in ("dangling", "pipe", "absent/seen", "tree/seen", "a.key", "-", "."):
        tool.verify(tree, *BUNDLE, "--serial-file", path, expect=2)
    tool.verify(tree, "--serial-file", "new", expect=2)
    tool.verify(tree, *BUNDLE, "--serial-file", "new", "--min-serial", "0", expect=2)
    tool.run("verify", "-p", "a.pub", tree, *BUNDLE, "--serial-file", "new", "--report", "new", expect=2)
    assert not (tool.folder / "new").exists()


def test_verifiers_at_once_lose_no_update(tool):
    names = [f"k{number}" for number in range(12)]
    (tool.folder / "names").write_text("\n".join(names))
    tool.run("keygen", "-o", ".", "--names", "names")
    for serial, name in enumerate(names):
        (tool.folder / name).touch()
        tool.sign(name, "--serial", str(serial), keys=[name])
    for _ in range(3):
        (tool.folder / "seen").unlink(missing_ok=True)
        commands = [tool.command("verify", "-q", "-p", f"{name}.pub", name, "--serial-file", "seen") for name in names]
        assert [run.wait() for run in [subprocess.Popen(each, cwd=tool.folder) for each in commands]] == [0] * 12
        assert sorted(json.loads((tool.folder / "seen").read_text())["serials"].values()) == list(range(12))


def test_a_release_past_its_valid_until(tool, tree):
    rows = "".join(f" {line[:64]} {len(FILES[line[66:]])} {line[66:]}\n" for line in checksum_list().splitlines())
    for until in ("Sat, 06 Mar 2021 08:00:00 UTC", "Sat, 6 Mar 2021 09:00:00 +0100"):
        (tree / "Release").write_text(f"Suite: stable\nValid-Until: {until}\nSHA256:\n{rows}")
        tool.sign("tree/Release")
        assert "valid until 2021-03-06T08:00:00Z" in tool.verify("--checksums", "tree/Release").report["warnings"][0]
        assert tool.verify("--checksums", "tree/Release", "--at", "2021-03-06").report["warnings"] == []
        assert tool.verify("--checksums", "tree/Release", "--at", "now", expect=1).counts == {"expired": 1}


def test_a_repeated_failure_is_told_once_and_names_both_keys(tool):
    make_tree(tool.folder / "many", {str(number): b"" for number in range(50)})
    tool.sign("many")
    (tool.folder / "many/new").touch()
    errors = tool.verify("many", keys="b", expect=1).errors
    assert all(fingerprint(tool.folder / f"{key}.pub") in errors for key in "ab")
    assert (errors.count("untrusted: "), errors.count("hint: "), errors.count("unsigned: new")) == (10, 2, 1)
    assert "and 40 more such failures" in errors


@pytest.mark.parametrize("bundle", ["tree/all.fsig", "tree/release.sig", "tree.fsig"])
def test_verifying_a_folder_without_sidecars_points_to_its_bundle(tool, tree, bundle):
    tool.sign("tree", "--bundle", bundle)
    advice = tool.verify("tree", expect=1).errors.partition("to verify against it, add ")[2].splitlines()[0]
    tool.verify("tree", *advice.split())


def test_one_bad_file_in_a_bundle_does_not_excuse_the_others_from_the_threshold(tool, tree):
    for keys, status in (("a", "too-few-signers"), ("ab", "valid")):
        tool.sign(tree, *BUNDLE, "--exclude", "extra", keys=keys)
        (tree / "extra").touch()
        result = tool.verify(tree, *BUNDLE, "--threshold", "2", keys="ab", expect=1)
        assert result.counts == {status: len(FILES), "unsigned": 1}
