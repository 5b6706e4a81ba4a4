"""Whole classifiers on each backend, with no node left to the CPU."""

import numpy as np
import pytest
import torch
from architectures import photo
from harness import Lutra
from peers.networks import build

import lutra


@pytest.mark.parametrize("name", ["mobilenet_v2", "resnet18"])
def test_classifiers_run_wholly_on_each_backend(tmp_path, name):
    image = photo(224, 224)
    model = build(name, image.shape)
    with torch.no_grad():
        expected = model(torch.from_numpy(image)).numpy()
    program = lutra.export(model, (torch.from_numpy(image),))
    program.save(tmp_path / "p.lutra")

    xnnpack = program.executor(backends=["xnnpack"], strict=True)
    for scores in (xnnpack(image), *Lutra(tmp_path).run_validated([image], "--strict")):
        np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-4 * np.ptp(expected))
    assert {node.backend for node in xnnpack.placement} == {"xnnpack"}
