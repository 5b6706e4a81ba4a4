import pytest
import torch
from harness import Lutra


def pytest_collectstart():
    """Some inputs and weights are drawn as their file is imported."""
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture
def command(tmp_path):
    return Lutra(tmp_path)
