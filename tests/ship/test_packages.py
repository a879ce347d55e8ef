"""Installs as a user would, outside the checkout, and signs and verifies there."""

import os
import re
import sys

import pytest
from support import BINARY, SOURCE, Tool, check_python_installation, environment_with, make_tree, shell

COMPLETIONS = [
    "bash-completion/completions/falcongpu",
    "zsh/site-functions/_falcongpu",
    "fish/vendor_completions.d/falcongpu.fish",
]
PROGRAM = """
#include <falcongpu_verify.h>
#include <stdio.h>
#include "public_key.h"
int main(void) {
  uint8_t signature[2000];
  falcongpu_verifier verifier;
  const size_t size = fread(signature, 1, sizeof signature, stdin);
  falcongpu_verify_init(&verifier, falcongpu_public_key, sizeof falcongpu_public_key, signature, size);
  falcongpu_verify_update(&verifier, "1.0\\n", 4);
  return falcongpu_verify_finish(&verifier);
}
"""
USER_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(user C)
find_package(falcongpu 0.2 REQUIRED)
find_package(falcongpu_verify REQUIRED)
add_executable(verify_batch ${EXAMPLE})
target_compile_options(verify_batch PRIVATE "SHELL:-include falcongpu_verify.h" "SHELL:-include ../public_key.h")
target_link_libraries(verify_batch falcongpu::falcongpu falcongpu::verify)
"""


def check_installation(prefix, folder, back_ends):
    binary = prefix / "bin/falcongpu"
    assert shell(binary, "--version").endswith(f"back ends: {back_ends}\n")
    assert not re.search("cuda|nvidia", shell("ldd", binary), re.I)
    for page in (SOURCE / "man").glob("*.[1-9]"):
        assert (prefix / f"share/man/man{page.suffix[1]}" / page.name).exists()
    assert all(list(prefix.glob("share/" + path.replace("site-functions", "*"))) for path in COMPLETIONS)
    [started] = re.findall(r"ExecStart=(\S+)", (prefix / "lib/systemd/system/falcongpu@.service").read_text())
    assert started in (str(binary), "/usr/bin/falcongpu")

    tool = Tool(make_tree(folder / "work"), binary=binary)
    tool.run("keygen", "-o", "a", "-a", "falcon-1024")
    tool.sign("boot", "--bundle", "all.fsig")
    assert tool.verify("boot", "--bundle", "all.fsig").counts == {"valid": 2}

    tool.sign("--raw", "VERSION")
    (tool.folder / "public_key.h").write_text(tool.run("inspect", "--c-array", "a.pub").output)
    (tool.folder / "check.c").write_text(PROGRAM)
    flags = shell("pkg-config", "--cflags", "--libs", next(prefix.glob("lib*/**/falcongpu_verify.pc"))).split()
    shell("cc", "check.c", *flags, "-o", "check", cwd=tool.folder)
    shell("sh", "-c", "./check <VERSION.falcon", cwd=tool.folder)
    check_library(prefix, tool)
    notices = {path.name for path in prefix.glob("share/doc/falcongpu/notices/*")}
    assert {"libcli11-dev.txt", "nlohmann-json3-dev.txt"} <= notices
    assert ("cuda-runtime.txt" in notices) == ("gpu" in back_ends)


def check_library(prefix, tool):
    """Found by pkg-config and by CMake, and linked beside the verifier for devices."""
    (tool.folder / "message").write_bytes(bytes(64))
    tool.sign("--raw", "--pad", "message")
    (tool.folder / "records").write_bytes(bytes(64) + (tool.folder / "message.falcon").read_bytes())
    example = SOURCE / "examples/verify_batch.c"
    flags = shell("pkg-config", "--cflags", "--libs", next(prefix.glob("lib*/**/falcongpu.pc"))).split()
    shell("cc", example, *flags, "-o", "verify_batch", cwd=tool.folder)
    (tool.folder / "CMakeLists.txt").write_text(USER_PROJECT)
    shell("cmake", "-B", "user", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DEXAMPLE={example}", cwd=tool.folder)
    shell("cmake", "--build", "user", cwd=tool.folder)
    found = os.environ | {"LD_LIBRARY_PATH": str(next(prefix.glob("lib*/**/libfalcongpu.so.1")).parent)}
    for program in ("./verify_batch", "user/verify_batch"):
        assert shell(program, "a.pub", "records", cwd=tool.folder, env=found) == "checked 1 records on the cpu\n"


def back_ends_built():
    return shell(BINARY, "--version").partition("back ends: ")[2].strip()


def package(generator, ending, folder):
    shell("cpack", "-G", generator, "-B", folder / "packages", cwd=BINARY.parent)
    (made,) = (folder / "packages").glob("*" + ending)
    print(f"{made.name}: {made.stat().st_size:,} bytes")
    return made


def test_the_archive(tmp_path):
    shell("tar", "xf", package("TGZ", ".tar.gz", tmp_path), "-C", tmp_path)
    check_installation(next(tmp_path.glob("falcongpu*")), tmp_path, back_ends_built())


def test_the_debian_package(tmp_path):
    deb = package("DEB", ".deb", tmp_path)
    needs = shell("dpkg-deb", "--field", deb, "Depends")
    assert "libssl3" in needs
    assert not re.search("cuda|nvidia", needs)
    shell("apt-get", "install", "--simulate", deb)
    assert "ldconfig" in shell("dpkg-deb", "--info", deb, "postinst")
    # Into a root of its own, where dpkg has no shell for that script and none of the libraries that apt has found.
    shell(
        "dpkg",
        f"--root={tmp_path}/root",
        f"--log={tmp_path}/log",
        "--force-depends",
        "--force-not-root",
        "--force-bad-path",
        "--unpack",
        deb,
    )
    check_installation(tmp_path / "root/usr", tmp_path, back_ends_built())


def test_a_clone_builds_with_no_trace_of_cuda(tmp_path):
    shell("git", "clone", "--quiet", f"file://{SOURCE}", tmp_path / "source")
    path = os.pathsep.join(
        folder for folder in os.environ["PATH"].split(os.pathsep) if not os.path.exists(f"{folder}/nvcc")
    )
    plain = {name: value for name, value in os.environ.items() if "CUDA" not in name} | {"PATH": path or "/usr/bin"}
    options = [
        "-DFALCONGPU_TESTS=OFF",
        "-DFALCONGPU_WERROR=ON",
        *(["-DFALCONGPU_CUDA=OFF"] if os.path.exists("/usr/bin/nvcc") else []),
    ]
    shell("/usr/bin/cmake", "-S", "source", "-B", "build", "-G", "Ninja", *options, cwd=tmp_path, env=plain)
    shell("cmake", "--build", "build", "--parallel", str(os.cpu_count()), cwd=tmp_path)
    shell("cmake", "--install", "build", "--prefix", "installed", cwd=tmp_path)
    check_installation(tmp_path / "installed", tmp_path, "cpu")
    assert b"libcuda" not in (tmp_path / "installed/bin/falcongpu").read_bytes()


def test_pip_builds_it_from_a_git_url(tmp_path, tree):
    shell(sys.executable, "-m", "venv", tmp_path / "venv")
    url = f"git+file://{SOURCE}#subdirectory=core/python"
    shell(tmp_path / "venv/bin/pip", "install", url, cwd=tmp_path, env=os.environ | {"CUDAARCHS": "90-real"})
    check_python_installation(tmp_path / "venv", tree)


def test_the_static_archive_needs_nothing_else(tmp_path, tree):
    shell("cmake", "-S", SOURCE, "-B", tmp_path / "build", "-G", "Ninja", "-DFALCONGPU_STATIC=ON")
    shell("cmake", "--build", tmp_path / "build", "--target", "package")
    (archive,) = tmp_path.glob("build/falcongpu-*-static-*.tar.gz")
    print(f"{archive.name}: {archive.stat().st_size:,} bytes")
    shell("tar", "xf", archive, "--one-top-level=root", "--strip-components=1", cwd=tmp_path)
    root = tmp_path / "root"
    assert {"libssl-dev.txt", "libc6-dev.txt", "LGPL-2.1.txt"} <= set(os.listdir(root / "share/doc/falcongpu/notices"))

    tool = Tool(tree.rename(root / "tree").parent)
    tool.run("keygen", "-o", "a")
    tool.sign("tree")
    alone = ["unshare", *(["--map-root-user"] if os.geteuid() else []), f"--root={root}", "/bin/falcongpu"]
    assert shell(*alone, "--version").endswith("back ends: cpu\n")
    assert shell(*alone, "verify", "-p", "/a.pub", "/tree/VERSION").startswith("OK: 1 file: 1 valid")


SHELLS = {
    "bash": 'source "$0/falcongpu.bash"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
    '_falcongpu falcongpu; printf "%s\\n" "${COMPREPLY[@]}"',
    "zsh": '_describe() { print -l -- "${(@P)2}"; }; _files() { :; }; words=("$@"); CURRENT=$#; '
    'complete() { source "$1"; }; complete "$0/_falcongpu"',
    "fish": 'source $argv[1]/falcongpu.fish; complete --do-complete "$argv[2..]"',
}


@pytest.mark.parametrize("name", SHELLS)
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ver", ["verify"]),
        ("sign --b", ["--backend", "--bundle"]),
        ("keygen -a falcon-1", ["falcon-1024"]),
        ("bench --backend g", ["gpu"]),
    ],
)
def test_completions(tmp_path, name, typed, offered):
    output = shell(
        name,
        "-c",
        SHELLS[name],
        SOURCE / "cli/completions",
        "falcongpu",
        *typed.split(),
        cwd=tmp_path,
        env=environment_with(BINARY) | {"HOME": str(tmp_path)},
    )
    assert sorted(re.split("[\t:]", line)[0] for line in output.splitlines()) == offered
