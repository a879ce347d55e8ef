"""What CMake makes of the CUDA toolkit that it finds."""

import os
import re
import shutil

import pytest
from support import SOURCE, shell

PLAIN = {name: value for name, value in os.environ.items() if "CUDA" not in name}


def configure(folder, *options, **variables):
    """Returns CMake's words and the compiler's commands."""
    said = shell("cmake", "-S", SOURCE, "-B", folder, "-DFALCONGPU_TESTS=OFF", *options, env=PLAIN | variables)
    return " ".join(said.split()), (folder / "compile_commands.json").read_text()


@pytest.fixture
def old_nvcc(tmp_path):
    nvcc = tmp_path / "bin/nvcc"
    nvcc.parent.mkdir()
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 11.8, V11.8.89'\n")
    nvcc.chmod(0o755)
    return nvcc


def first_on_path(program):
    return {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}


def test_a_toolkit_that_is_too_old_gets_a_warning_and_a_build_for_the_cpu(tmp_path, old_nvcc):
    for options, variables in (
        ([], first_on_path(old_nvcc)),
        ([], {"CUDACXX": str(old_nvcc)}),
        ([f"-DCMAKE_CUDA_COMPILER={old_nvcc}"], {}),
    ):
        said, commands = configure(tmp_path / "build", *options, **variables)
        assert re.search(r"Warning.* is CUDA 11\.8, .* needs 12\.0", said)
        assert ("GPU back end: none" in said, "sign.cu" in commands) == (True, False)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")
def test_the_architectures_are_those_asked_for_or_else_have_ptx_for_the_oldest(tmp_path, old_nvcc):
    def codes(*options, **variables):
        commands = configure(tmp_path / "build", *options, **variables)[1]
        return {code for group in re.findall(r"code=\[(.*?)\]", commands) for code in group.split(",")}

    named = f"-DCMAKE_CUDA_COMPILER={shutil.which('nvcc')}"
    assert codes(named, CUDAARCHS="86-real", **first_on_path(old_nvcc)) == {"sm_86"}
    assert codes() == {"sm_86"}
    assert codes("-UCMAKE_CUDA_ARCHITECTURES") >= {"sm_75", "compute_75", "sm_80", "sm_90", "compute_90"}
