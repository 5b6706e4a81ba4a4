import pytest
from harness import Lutra


@pytest.fixture
def lutra(tmp_path):
    return Lutra(tmp_path)
