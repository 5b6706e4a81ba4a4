"""Whole architectures, straight from PyTorch, against eager PyTorch."""

import dataclasses

import numpy as np
import pytest
import torch
from architectures import ARCHITECTURES, photo
from harness import Lutra
from more_architectures import MORE_ARCHITECTURES
from torch.utils._pytree import tree_leaves

import lutra

TOLERANCE = 1e-4  # Of an output's range.
ALL = ARCHITECTURES | MORE_ARCHITECTURES
del ALL["faster_rcnn"]  # Its resize rounds sizes in Python, so a trace holds for only one.
QUICK = {
    *("unet", "style_transfer", "super_resolution", "keyword_spotter", "wav2vec2"),
    *("squeezenet", "torchvision_vit", "clip_vision", "swin2sr", "edgenext", "lama"),
}


@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in ALL]
)
def test_matches_eager_pytorch(tmp_path, name):
    torch.manual_seed(0)
    build, sizes, _ = dataclasses.astuple(ALL[name])
    model = build().eval()
    sides = {2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}
    dynamic = (sides,) if len(sizes) > 1 else None
    lutra.export(model, (torch.from_numpy(photo(*sizes[0])),), dynamic).save(tmp_path / "p.lutra")
    for size in sizes:
        image = photo(*size)
        with torch.no_grad():
            expected = [each.numpy() for each in tree_leaves(model(torch.from_numpy(image)))]
        for got, want in zip(Lutra(tmp_path).run([image]), expected, strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            spread = np.ptp(want) if want.dtype.kind == "f" else 0
            assert spread > 0 or want.dtype.kind != "f"
            np.testing.assert_allclose(got, want, rtol=0, atol=TOLERANCE * spread)
