import pytest
import torch
from harness import Lutra


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture
def command(tmp_path):
    return Lutra(tmp_path)
