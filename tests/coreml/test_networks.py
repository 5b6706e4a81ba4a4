"""Whole networks, each as one region."""

import pytest
import torch
from harness import CASES, UPSCALE, needs_cases, random, read_tensors
from packages import assert_matches_cpu, compile_whole
from peers.networks import build

from lutra import export


@pytest.mark.parametrize("name", ["mobilenet_v2", "resnet18", "vit_s"])
def test_a_classifier_from_pytorch(lutra, name):
    image = random(1, 3, 224, 224)
    program = lutra.folder / "exported.lutra"
    export(build(name, image.shape), (torch.from_numpy(image),)).save(program)
    package = compile_whole(lutra, program)
    assert_matches_cpu(lutra, package, [image], tolerance=1e-4)
    assert name == "vit_s" or "transpose" not in package.kinds


@needs_cases
@pytest.mark.parametrize("name", ["style_candy", "ultraface", "yunet"])
def test_a_trained_model(lutra, name):
    case = CASES / "models" / name
    (image,) = read_tensors(case / "test_data_set_0", "input")
    lutra.compile(case / "model.onnx")
    shape = f"{lutra.method()['inputs'][0]['name']}={'x'.join(map(str, image.shape))}"
    package = compile_whole(lutra, case / "model.onnx", "--shape", shape)
    assert_matches_cpu(lutra, package, [image], tolerance=1e-4)


def test_the_upscaler_at_any_size(lutra):
    package = compile_whole(lutra, UPSCALE / "upscale.onnx", "--shape", "image=1x3x1:999x1:999")
    assert "transpose" not in package.kinds
    assert_matches_cpu(lutra, package, [random(1, 3, 19, 23)])
