"""The Python package's jobs on files do what the command does."""

import os
import pickle
from datetime import date, datetime, timedelta, timezone

import falcongpu
import pytest
from support import FILES, flip_byte


@pytest.mark.parametrize("bundle", [None, "all.fsig"])
def test_the_command_and_the_package_check_each_other(each, tree, key, bundle):
    options, path = (["--bundle", bundle], each.folder / bundle) if bundle else ([], None)
    report = falcongpu.sign_files(tree, keys=[key], bundle=path, note="v1", backend=each.backend)
    assert (report["counts"], report["backend"]) == ({"signed": len(FILES)}, each.backend)
    expected = each.verify(tree, *options, "--note", "v1").report
    report = falcongpu.verify_files(tree, keys=[key.public_key], bundle=path, note="v1", backend=each.backend)
    apart = {"seconds": 0, "time": 0}
    assert report | apart == expected | apart

    each.sign(tree, *options, keys="b")
    other = falcongpu.PublicKey.load(each.folder / "b.pub")
    assert falcongpu.verify_files(tree, [other], path)["counts"] == {"valid": len(FILES)}
    with pytest.raises(falcongpu.Rejected) as wrong_note:
        falcongpu.verify_files(tree, [key.public_key], path, note="")
    assert wrong_note.value.report["counts"] == {"wrong-note": len(FILES)}
    flip_byte(tree / "VERSION")
    with pytest.raises(falcongpu.Rejected, match="VERSION: changed") as changed:
        falcongpu.verify_files(tree, [other], path)
    assert changed.value.report["exit"] == 1


def test_the_other_options(tool, tree, key):
    bundle = tool.folder / "all.fsig"
    (tree / os.fsdecode(b"boot/\xff")).touch()
    options = {"root": tree, "exclude": "old"}
    for _ in range(2):
        report = falcongpu.sign_files(
            [tree / "boot"], [key], bundle, sidecars=True, hash="fsverity-sha256", force=True, **options
        )
        assert report["counts"] == {"signed": 2}
    assert {entry["hash"] for entry in report["files"]} == {"fsverity-sha256"}
    for layout in (bundle, None):
        assert falcongpu.verify_files(tree / "boot", [key.public_key], layout, **options)["counts"] == {"valid": 2}


def test_a_job_that_cannot_finish_is_not_a_rejection(tool, tree, key):
    (tool.folder / "empty").mkdir()
    os.mkfifo(tree / "pipe")
    for call, cause in [
        (lambda: falcongpu.verify_files(tool.folder / "empty", [key.public_key]), "nothing to verify"),
        (lambda: falcongpu.sign_files(tree, [key], tool.folder / "all.fsig"), "pipe"),
        (lambda: falcongpu.sign_files(tree, [key], tool.folder / "b.key", force=True), "overwrite a key"),
    ]:
        with pytest.raises(falcongpu.Error, match=cause) as raised:
            call()
        assert (raised.type, raised.value.report["exit"]) == (falcongpu.Error, 2)
    for paths, keys in (([], [key.public_key]), ("", [key.public_key]), (tree, [])):
        with pytest.raises(ValueError, match="no path|empty|no key"):
            falcongpu.verify_files(paths, keys)


def test_an_exception_from_progress_cancels_the_job(tmp_path, key):
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(1 << 40)

    def stop_once_begun(now):
        if now.bytes_done:
            raise KeyboardInterrupt(now)

    with pytest.raises(KeyboardInterrupt) as raised:
        falcongpu.sign_files(tmp_path / "huge", [key], tmp_path / "all.fsig", progress=stop_once_begun)
    assert raised.value.args[0].bytes == 1 << 40
    assert os.listdir(tmp_path) == ["huge"]


def test_trust_and_signing_again(each, tree, key):
    bundle, seen, revoked = (each.folder / name for name in ("all.fsig", "seen", "revoked"))
    keys = [key, falcongpu.SecretKey.generate("ed25519"), falcongpu.SecretKey.generate()]
    publics = [pickle.loads(pickle.dumps(secret.public_key)) for secret in keys]

    def sign(path=tree, keys=keys, **options):
        return falcongpu.sign_files(path, keys, bundle, backend=each.backend, **options)

    def statuses(keys=publics, **options):
        try:
            return set(falcongpu.verify_files(tree, keys, bundle, backend=each.backend, **options)["counts"])
        except falcongpu.Rejected as rejected:
            return set(rejected.report["counts"])

    assert sign(serial=0, dry_run=True)["dry_run"]
    assert not bundle.exists()
    assert sign(serial=0, expires=date(2099, 1, 1))["files"][0]["expires"] == "2099-01-01T00:00:00Z"
    assert statuses(serial_file=seen) == statuses(publics[::2], threshold=2) == {"valid"}
    assert statuses(min_serial=1) == {"too-old"}
    assert statuses(at=datetime(2099, 1, 1, tzinfo=timezone.utc)) == {"expired"}
    revoked.write_text(publics[1].fingerprint)
    assert statuses(revoked=revoked) == {"too-few-signers"}

    (tree / "new").touch()
    sign(tree / "new", add=True, min_serial=0, serial=1, expires=timedelta(days=1))
    assert statuses(serial_file=seen) == {"valid"}
    flip_byte(tree / "VERSION")
    with pytest.raises(falcongpu.Rejected, match="VERSION: changed"):
        sign(only_new=True)
    sign(keys=[key], serial=0, drop_key=[public.fingerprint for public in publics[1:]])
    assert statuses(publics[:1], serial_file=seen) == {"too-old"}

    for options in ({"serial": -1}, {"expires": "soon"}, {"expires": datetime(2099, 1, 1)}, {"drop_key": "ab"}):
        with pytest.raises(ValueError, match="-1|soon|zone|ab"):
            sign(**options)
    for options in ({"force": "false"}, {"serial": 1.5}, {"progress": 5}):
        with pytest.raises(TypeError):
            sign(**options)
    with pytest.raises(ValueError, match="Ed25519"):
        keys[1].sign(b"raw")
    with pytest.raises(ValueError, match="Ed25519"):
        publics[1].verify_many([b"raw"], [bytes(64)])


def test_a_key_that_others_can_read_is_warned_of(tool, tree):
    (tool.folder / "a.key").chmod(0o644)
    [warning] = falcongpu.sign_files(tree, [falcongpu.SecretKey.load(tool.folder / "a.key")])["warnings"]
    assert "readable by others" in warning
