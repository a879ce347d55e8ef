import falcongpu
import pytest
from support import FIXTURES


@pytest.fixture
def backend(each):
    return each.backend


@pytest.fixture
def key():
    return falcongpu.SecretKey.load(FIXTURES / "keys/a.key")
