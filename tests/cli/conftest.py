"""Fixtures for tests that drive the real binary."""

import os
import shutil
from pathlib import Path

import pytest
from support import FIXTURES, Tool, make_tree


@pytest.fixture(scope="session")
def gpu_trouble(tmp_path_factory):
    """Why no GPU can be used, or None."""
    result = Tool(tmp_path_factory.mktemp("gpu")).run("keygen", "-o", "probe", "--backend", "gpu", expect=None)
    if result.exit == 0:
        return None
    assert "no GPU is usable" in result.errors, result.errors
    return result.errors.splitlines()[0]


@pytest.fixture
def tool(tmp_path):
    """The program on the CPU, in a folder with the keys a (Falcon-512), b (Falcon-1024) and c (Falcon-512)."""
    for key in (FIXTURES / "keys").iterdir():
        shutil.copyfile(key, tmp_path / key.name)
        (tmp_path / key.name).chmod(0o600)
    return Tool(tmp_path, backend="cpu")


@pytest.fixture(params=["cpu", "gpu"])
def each(request, tool):
    """The same on each back end."""
    if request.param == "gpu" and (trouble := request.getfixturevalue("gpu_trouble")):
        pytest.skip(trouble)
    tool.backend = request.param
    return tool


@pytest.fixture
def tree(tmp_path):
    return make_tree(tmp_path / "tree")


@pytest.fixture(scope="session")
def outside():
    """The folder that holds vectors/ and manifests/."""
    folder = os.environ.get("FALCONGPU_TEST_DATA")
    if not folder:
        pytest.skip("no outside test data; set FALCONGPU_TEST_DATA")
    return Path(folder).resolve()
