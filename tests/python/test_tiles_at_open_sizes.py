"""The ways in which restoration models rearrange pixels, each of which must still run in tiles."""

import warnings

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional

import lutra

WIDTH = 16
LINEAR, CURVES = nn.Linear(WIDTH, WIDTH), torch.rand(1, WIDTH, 33)


def unshuffle(y):
    return functional.pixel_shuffle(functional.pixel_unshuffle(y, 2).flip(1), 2)


def unshuffle_by_views(y):
    count, channels, rows, cols = y.shape
    blocks = y.view(count, channels, rows // 2, 2, cols // 2, 2).permute(0, 3, 5, 1, 2, 4)
    return functional.pixel_shuffle(blocks.reshape(count, 4 * channels, rows // 2, cols // 2), 2)


def unshuffle_by_slices(y):
    parts = [y[..., row::2, col::2] for col in (0, 1) for row in (0, 1)]
    return functional.pixel_shuffle(torch.cat(parts, 1), 2)


def layers_on_tokens(y):
    tokens = functional.layer_norm(y.flatten(2).transpose(1, 2), [WIDTH])
    return (tokens + functional.gelu(LINEAR(tokens))).transpose(1, 2).reshape(y.shape)


def layers_on_rows(y):
    rows = y.permute(0, 2, 3, 1)
    return LINEAR(rows.reshape(-1, WIDTH)).softmax(-1).view(rows.shape).permute(0, 3, 1, 2)


def window_attention(y):
    count, channels, rows, cols = y.shape
    blocks = y.view(count, channels, rows // 4, 4, cols // 4, 4).permute(0, 2, 4, 3, 5, 1)
    windows = blocks.reshape(-1, 1, 16, channels)
    mixed = functional.scaled_dot_product_attention(windows, LINEAR(windows), windows)
    return mixed.view(blocks.shape).permute(0, 5, 1, 3, 2, 4).reshape(y.shape)


def channel_attention(y):
    heads = y.reshape(1, 2, WIDTH // 2, -1)
    unit = functional.normalize(heads, dim=-1)
    weights = torch.einsum("bhcn,bhdn->bhcd", unit, unit).softmax(-1)
    return torch.einsum("bhcd,bhdn->bhcn", weights, heads).reshape(y.shape)


def pooled_tokens(y):
    return y * y.flatten(2).mean(-1).sigmoid()[..., None, None]


def indexed_curves(y):
    places = 31 * y.flatten(2).sigmoid()
    low, high = (CURVES.gather(2, places.long() + step) for step in (0, 1))
    return low.lerp(high, places - places.floor()).view(y.shape)


def bounded_warp(y):
    grid = functional.affine_grid(torch.eye(2, 3)[None], y.shape, align_corners=True)
    flow = 3 * y[:, :2].tanh().permute(0, 2, 3, 1) / y.shape[3]
    return functional.grid_sample(y, grid + flow, padding_mode="border", align_corners=True)


class Around(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.linear = function, LINEAR
        self.widen, self.narrow = (
            nn.Conv2d(3, WIDTH, 3, padding=1),
            nn.Conv2d(WIDTH, 3, 3, padding=1),
        )
        self.eval()

    def forward(self, image):
        return self.narrow(self.function(self.widen(image))) + 0.5


def assert_tiles(program, module):
    program.executor(threads=1, memory_budget=64 << 20).plan(np.zeros((3024, 4032, 3), np.uint8))
    pixels = np.random.default_rng(0).integers(0, 256, (384, 512, 3), np.uint8)
    with torch.no_grad():
        expected = module(torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255)
    result = program.executor(memory_budget=6 << 20)(pixels)
    assert np.abs(result - 255 * expected[0].clamp(0, 1).permute(1, 2, 0).numpy()).max() < 0.55
    np.testing.assert_array_equal(result, program(pixels))


@pytest.mark.parametrize(
    "function",
    [
        *(unshuffle, unshuffle_by_views, unshuffle_by_slices, layers_on_tokens, layers_on_rows),
        *(window_attention, channel_attention, pooled_tokens, indexed_curves, bounded_warp),
    ],
)
def test_from_pytorch(function):
    module, sides = Around(function), {2: 4 * Dim("rows", min=2), 3: 4 * Dim("cols", min=2)}
    images = {"image_inputs": [0], "image_outputs": [0]}
    assert_tiles(lutra.export(module, torch.rand(1, 3, 32, 48), [sides], **images), module)


@pytest.mark.parametrize(
    "function",
    [unshuffle, unshuffle_by_views, layers_on_tokens, window_attention, channel_attention],
)
def test_from_onnx(command, function):
    module, file = Around(function), command.folder / "model.onnx"
    settings = {"input_names": ["image"], "dynamic_axes": {"image": {2: "rows", 3: "cols"}}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, torch.rand(1, 3, 32, 48), file, dynamo=False, **settings)
    command.compile(file, "--image-input", "0", "--image-output", "0")
    assert_tiles(lutra.load(command.folder / "p.lutra"), module)


def test_a_budget_that_cannot_be_met_names_the_node():
    module = Around(lambda y: y.flatten(2).cumsum(-1).view(y.shape))
    sides = {2: Dim.DYNAMIC, 3: Dim.DYNAMIC}
    program = lutra.export(module, torch.rand(1, 3, 32, 48), [sides], image_inputs=[0])
    with pytest.raises(
        lutra.Error, match=r"budget is 67108864; cumsum .* needs a tensor of 780337152 "
    ):
        program.executor(memory_budget=64 << 20).plan(np.zeros((3024, 4032, 3), np.uint8))
