import json
import os
import re
import subprocess
import sys

import pytest
from support import BINARY, FILES, SOURCE, environment_with, flip_byte, make_tree, require_program, shell

EXAMPLES = SOURCE / "examples"


def example(tool, name, *arguments, expect=0, env=None):
    command = [sys.executable, EXAMPLES / name] if name.endswith(".py") else [EXAMPLES / name]
    environment = environment_with(BINARY) | (env or {})
    done = subprocess.run(
        [*command, *arguments],
        cwd=tool.folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout


def test_apt_repository(tool):
    for program in ("apt-ftparchive", "dpkg-deb", "gpg", "gpgv"):
        require_program(program)
    example(tool, "apt-repository.sh", "work")
    release = "work/repo/dists/stable/Release"
    assert (
        "pool/main/hello-firmware_1.0_all.deb"
        in tool.verify("-p", "work/archive.pub", "--checksums", release, keys="").statuses
    )
    flip_byte(tool.folder / "work/repo/pool/main/hello-firmware_1.0_all.deb", -1)
    assert len(tool.verify("-p", "work/archive.pub", "--checksums", release, keys="", expect=1).failures) == 1


def test_firmware_release(tool):
    example(tool, "firmware-release.sh", "work")
    assert (tool.folder / "work/release/board-a.bin.falcon").stat().st_size == 666
    tool.verify(
        "-p",
        "work/release.pub",
        "--bundle",
        "work/release/release.fsig",
        "--note",
        "firmware 2.1.0",
        "work/release",
        keys="",
    )


def test_sign_model(tool):
    model = make_tree(tool.folder / "-tiny", {"config.json": b"{}", ".cache/huggingface/lock": b""})
    (model / "model.safetensors").write_bytes(bytes(17 << 20))
    example(tool, "sign-model.sh", "a.key", "a.pub", "-tiny", "made-up/tiny")
    flip_byte(model / "model.safetensors", -1)
    result = tool.verify(model, "--bundle", model / "model.fsig", "--exclude", ".cache", expect=1)
    assert {(entry["name"], entry["hash"], entry["status"]) for entry in result.report["files"]} == {
        ("config.json", "fsverity-sha256", "valid"),
        ("model.safetensors", "fsverity-sha256", "changed"),
    }
    (model / "more.safetensors").symlink_to("../blob")
    example(tool, "sign-model.sh", "a.key", "a.pub", "-tiny", "made-up/tiny", expect=2)


def test_key_rotation(tool):
    example(tool, "key-rotation.sh", "work")
    tool.verify("-p", "work/new.pub", "work/site", keys="")
    assert tool.verify("-p", "work/old.pub", "work/site", keys="", expect=1).failures == {"app-2.0.tar": "untrusted"}


def test_release_life(tool):
    assert example(tool, "release-life.sh", "work").count("OK: ") == 3
    assert sorted(json.loads((tool.folder / "work/updater/serials.json").read_text())["serials"].values()) == [2, 3, 3]


@pytest.mark.parametrize("key", "ab")
def test_check_sidecar(tool, tree, key):
    tool.sign(tree, keys="abc")
    assert "boot/app.bin" in example(tool, "check_sidecar.py", f"{key}.pub", "tree/boot/app.bin")
    for ending in ("", ".fsig"):
        (tree / f"VERSION{ending}").rename(tree / f"OTHER{ending}")
    example(tool, "check_sidecar.py", f"{key}.pub", "tree/OTHER", expect=1)
    flip_byte(tree / "boot/app.bin")
    example(tool, "check_sidecar.py", f"{key}.pub", "tree/boot/app.bin", expect=1)


def test_the_ci_jobs_script(tool):
    tool.run("keygen", "-o", "e", "--password-env", "P", env={"P": "test"})
    make_tree(tool.folder / "dist")
    secrets = {"FALCON_KEY": (tool.folder / "e.key").read_text(), "FALCON_PASSWORD": "test"}
    example(tool, "sign-release.sh", "dist", "e.pub", "v1.2", env=secrets)
    assert json.loads((tool.folder / "verify.json").read_text())["counts"] == {"valid": len(FILES)}
    example(tool, "sign-release.sh", "dist", "a.pub", "v1.2", env=secrets, expect=1)


def test_what_the_github_job_uploads_verifies(tool):
    job = (EXAMPLES / "github-actions.yml").read_text()
    dist = make_tree(tool.folder / "dist", FILES | {".hidden": b""})
    (dist / "latest").symlink_to("boot/app.bin")
    (tool.folder / "ci").symlink_to(EXAMPLES)
    (tool.folder / "a.pub").rename(tool.folder / "release.pub")
    secrets = {"FALCON_KEY": (tool.folder / "a.key").read_text(), "FALCON_PASSWORD": "-", "GITHUB_REF_NAME": "v1"}
    for step in re.findall(r"run: (.*)", job.partition("Sign and verify")[2]):
        shell("bash", "-c", step, cwd=tool.folder, env=environment_with(BINARY) | secrets)
    [uploaded] = re.findall(r"path: (.*)", job)
    shell("tar", "-xf", tool.folder / uploaded, "--one-top-level=fetched", cwd=tool.folder)
    result = tool.verify("fetched/dist", "--bundle", "fetched/dist/release.fsig", "--note", "v1", keys=["release"])
    assert result.counts == {"valid": len(FILES) + 2}


@pytest.mark.parametrize(
    ("name", "steps", "then"),
    [
        ("github-actions.yml", r"(?m)^ {10}((?:cd|curl|echo|tar) .*)", 'PATH=$(cat "$GITHUB_PATH"); falcongpu'),
        ("gitlab-ci.yml", r"(?m)^ {4}- (?!if|ci/)(.*)", "falcongpu"),
    ],
)
def test_the_ci_jobs_install_only_the_pinned_package(tmp_path, name, steps, then):
    require_program("curl")
    make_tree(tmp_path, {"package/bin/falcongpu": b"#!/bin/sh\necho the pinned one"})
    (tmp_path / "package/bin/falcongpu").chmod(0o755)
    shell("tar", "-czf", "package.tar.gz", "package", cwd=tmp_path)
    script = "\n".join([*re.findall(steps, (EXAMPLES / name).read_text()), then])
    variables = dict.fromkeys(("RUNNER_TEMP", "TMPDIR"), str(tmp_path)) | {"GITHUB_PATH": f"{tmp_path}/path"}
    variables["FALCONGPU_URL"] = (tmp_path / "package.tar.gz").as_uri()
    for digest in ("0" * 64, shell("sha256sum", tmp_path / "package.tar.gz")[:64]):
        environment = os.environ | variables | {"FALCONGPU_SHA256": digest}
        done = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True, check=False)
        assert done.stdout.endswith("FAILED\n" if digest == "0" * 64 else "the pinned one\n"), done.stderr


def test_the_gitlab_job_says_to_protect_its_tags():
    assert "Protected tags" in (EXAMPLES / "gitlab-ci.yml").read_text()


def test_provision_devices(tool):
    example(tool, "provision-devices.sh", "work", "12")
    assert len(list((tool.folder / "work/devices").glob("*.key"))) == 12
    tool.sign("a.pub", "-k", "work/devices/device-000011.key", keys="")
    tool.verify("a.pub", "-p", "work/registry/device-000011.pub", keys="")


def test_shards_with_gnu_parallel_redo_only_the_one_that_failed(tool, tree):
    require_program("parallel")
    note = "build {1} $(7) 'a' \"b\""
    command = [SOURCE / "examples/shards-parallel.sh", "a.key", "tree", note, "the work", "5"]
    options = {"cwd": tool.folder, "env": environment_with(BINARY) | {"HOME": str(tool.folder)}}
    os.mkfifo(tree / "late")
    assert subprocess.run(command, **options, capture_output=True, check=False).returncode != 0
    assert len(list(tool.folder.glob("the work/*.fsig"))) == 4
    (tree / "late").unlink()
    (tree / "late").write_text("here now")
    assert shell(*command, **options).count("OK: ") == 1
    assert tool.verify(tree, "--bundle", "the work/all.fsig", "--note", note).counts == {"valid": 5}
