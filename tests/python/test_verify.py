"""`verify` names the submodule that differs."""

import pytest
import torch
from support import Lambda, trained
from torch import nn

import lutra

X = torch.randn(1, 3, 8, 8)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ELU(inplace=True)
        )
        self.left = nn.Sequential(nn.Conv2d(8, 8, 1), nn.PReLU(8))
        self.right = nn.Sequential(nn.GroupNorm(2, 8), nn.Conv2d(8, 8, 1))
        self.block = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.head = nn.Linear(8, 5)
        self.gain = 2.0

    def forward(self, x):
        x = self.stem(x)
        x = (self.left(x) * 0.5).tanh() + self.right(x) * self.gain
        return {"early": x.mean(), "scores": self.head(self.block(x.flatten(2).mT).mean(1))}


@pytest.fixture(
    scope="module", params=[None, ({2: torch.export.Dim("height", min=2)},)], ids=["fixed", "open"]
)
def exported(request):
    torch.manual_seed(0)
    module = trained(Net())
    return module.state_dict(), lutra.export(module, X, request.param)


@pytest.fixture
def module(exported):
    module = Net().eval()
    module.load_state_dict(exported[0])
    return module


def test_a_faithful_program_passes(module, exported):
    assert 0 <= lutra.verify(module, exported[1], (X,)) < 1e-4


@pytest.mark.parametrize(
    "path",
    ["stem.0", "left.0", "left.1", "right.0", "right.1", "block.linear2", "block.norm1", "head"],
)
def test_it_names_the_first_submodule_that_differs(module, exported, path):
    with torch.no_grad():
        module.get_submodule(path).weight[1] += 0.5
        module.head.bias += 1
    with pytest.raises(lutra.Mismatch, match=f"submodule '{path}'") as raised:
        lutra.verify(module, exported[1], X)
    assert raised.value.submodule == path


def test_a_folded_norm_is_named_with_its_layer(module, exported):
    module.stem[1].running_mean += 1
    with pytest.raises(lutra.Mismatch, match=r"'stem\.0', or 'stem\.1' that is folded"):
        lutra.verify(module, exported[1], X)


def test_code_that_differs_while_exporting():
    odd = Lambda(lambda x: x.sin() if torch.compiler.is_exporting() else x.cos())
    module = nn.Sequential(nn.Conv2d(3, 3, 1), odd, nn.Conv2d(3, 3, 1)).eval()
    with pytest.raises(lutra.Mismatch, match="submodule '1' is the first"):
        lutra.verify(module, lutra.export(module, X), X)
    with pytest.raises(lutra.Mismatch, match="own code"):
        lutra.verify(odd, lutra.export(odd, X), X)


def test_what_cannot_be_compared():
    module = Lambda(torch.neg)
    with pytest.raises(lutra.Error, match="without image_inputs"):
        lutra.verify(module, lutra.export(module, X, image_inputs=[0]), X)
    program = lutra.export(module, X)
    with pytest.raises(lutra.Mismatch, match="gives 2 outputs"):
        lutra.verify(Lambda(lambda x: (x, x)), program, X)
    with pytest.raises(lutra.Mismatch, match="has shape"):
        lutra.verify(Lambda(lambda x: -x[0]), program, X)
