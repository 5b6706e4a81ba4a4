"""The work around a camera feature's networks: warps, regions, padding and compositing."""

import json
import math

import numpy as np
import pytest
import torch
from support import Lambda, operators
from torch import nn
from torch.export import Dim
from torch.nn import functional
from torchvision import ops

import lutra

SIDES = {2: Dim.DYNAMIC, 3: Dim.DYNAMIC}
PIXELS = np.random.default_rng(0).integers(0, 256, (75, 101, 3), np.uint8)
PLANES = torch.from_numpy(PIXELS).permute(2, 0, 1)[None] / 255
TURNS = torch.tensor([[[0.5, -0.2, 0.7], [0.2, 0.5, 0.1]], [[0.1, 0, -0.3], [0, 0.3, 0.9]]])
BOXES = torch.tensor([[0, 10.5, 3, 60, 44], [0, 80, 50, 120, 90]])
IMAGES = {"image_inputs": [0], "image_outputs": [0]}


def export(function, *others, **options):
    dynamic = [(SIDES, *[None] * len(others))]
    return lutra.export(Lambda(function), (PLANES, *others), dynamic, **options)


def crop(batch, turns, **settings):
    grid = functional.affine_grid(turns, [len(turns), 3, 13, 17], align_corners=False)
    return functional.grid_sample(batch, grid, align_corners=False, **settings)


def in_perspective(x, turns):
    points = functional.affine_grid(torch.eye(2, 3)[None], [1, 3, 13, 17], align_corners=True)
    mapped = functional.pad(points, (0, 1), value=1) @ turns.flatten(0, 1)[:3].T
    return functional.grid_sample(x, mapped[..., :2] / (2 + mapped[..., 2:]), align_corners=True)


@pytest.mark.parametrize(
    ("function", "places", "operator"),
    [
        (lambda x, t: crop(x.expand(2, -1, -1, -1), t), TURNS, "sample_image"),
        (lambda x, t: crop(x.repeat(2, 1, 1, 1), t, mode="bicubic"), TURNS, "sample_image"),
        (lambda x, t: crop(torch.cat([x, x]), t, padding_mode="border"), TURNS, "sample_image"),
        (lambda x, t: crop((x - 0.5) / 0.25, t[:1]), TURNS, "sample_image"),
        (in_perspective, TURNS, "sample_image"),
        (lambda x, boxes: ops.roi_align(x, boxes, (5, 7)), BOXES, "roi_align_image"),
    ],
)
def test_a_warp_reads_the_frame_itself(function, places, operator):
    program = export(function, places, image_inputs=[0])
    assert {operator, "read_image"} & set(operators(program)) == {operator}
    on_its_side = lutra.Frame.of(np.rot90(PIXELS).copy(), orientation=6)
    for frame in (PIXELS, on_its_side):
        torch.testing.assert_close(
            program(frame, places), function(PLANES, places), atol=2e-4, rtol=0
        )


def test_a_region_is_sampled_upright_and_maps_back():
    settings = {0: {"fit": "region"}}
    program = lutra.export(nn.ReLU().eval(), torch.zeros(1, 3, 20, 30), image_inputs=settings)
    executor = program.executor()
    # Its top edge runs down the picture.
    seen = executor(PIXELS, np.float32([50, 40, 30, 20, math.pi / 2]))
    np.testing.assert_allclose(seen, PLANES[..., 25:55, 40:60].rot90(1, (2, 3)), atol=1e-4)
    corners = executor.to_picture().map_points([[0, 0], [30, 20]])
    np.testing.assert_allclose(corners, [[60, 25], [40, 55]], atol=1e-4)


def test_a_padded_picture_is_cropped_back():
    net = nn.Sequential(nn.Conv2d(3, 3 * 256, 8, 8), nn.PixelShuffle(16), nn.Sigmoid()).eval()
    sides = {2: 8 * Dim("rows"), 3: 8 * Dim("cols")}
    settings = {0: {"fit": "pad", "multiple": 8}}
    example = torch.rand(1, 3, 32, 48)
    program = lutra.export(net, example, [sides], image_inputs=settings, image_outputs=[0])
    expected = net(functional.pad(PLANES, (0, 3, 0, 5), "replicate"))[0, :, :150, :202].detach()
    assert np.abs(program(PIXELS) - 255 * expected.permute(1, 2, 0).numpy()).max() < 0.51


def enlarged(x, like, mode="bilinear"):
    return functional.interpolate(x, like.shape[2:], mode=mode)


def blend(x):
    small = functional.interpolate(x, (9, 16), mode="bilinear")
    return enlarged(1 - small, x).lerp(x, enlarged(small[:, :1], x, "bicubic").clamp(0, 1))


def key_out(x):
    red, green, blue = x.unbind(1)
    return torch.where((green > torch.maximum(red, blue) + 0.101)[:, None], x.flip(1) ** 2, x)


def vignette(x):
    down, across = (torch.linspace(-1, 1, side) for side in x.shape[2:])
    return x.mean(1, keepdim=True) * torch.cos(down[:, None] ** 2 + across**2) + 0.2 * x


def tone_curve(x):
    return torch.linspace(0, 1, 256).sqrt()[(255 * x).round().long()]


def paste(x):
    turn = torch.tensor([[[3, -1, 0.5], [1, 3, 0]]])
    grid = functional.affine_grid(turn, x.shape, align_corners=False)
    patch = functional.pad(functional.interpolate(x, (9, 16)), (0, 0, 0, 0, 0, 1), value=1)
    pasted = functional.grid_sample(patch, grid, align_corners=False)
    return x * (1 - pasted[:, 3:]) + pasted[:, :3]


@pytest.mark.parametrize("function", [blend, key_out, vignette, tone_curve, paste])
def test_work_on_single_pixels_holds_no_whole_picture(function):
    executor = export(function, **IMAGES).executor(threads=1)
    expected = 255 * function(PLANES)[0].clamp(0, 1).permute(1, 2, 0).numpy()
    assert np.abs(executor(PIXELS) - expected).max() < 0.52
    one_plane = 4 * 1080 * 1920
    assert executor.plan(np.zeros((1080, 1920, 3), np.uint8)).working_bytes < one_plane / 4


def test_what_depends_only_on_sizes_is_computed_once(command):
    def encode_positions(x):
        rows, cols = (torch.arange(side) / side for side in x.shape[2:])
        return x + (rows[:, None] * cols).sin()

    program = export(encode_positions)
    executor = program.executor()
    for x in (PLANES, 1 - PLANES, PLANES.mT, PLANES):
        torch.testing.assert_close(executor(x), encode_positions(x))
    program.save(command.folder / "p.lutra")
    flags = command.input_flags([PLANES.numpy()])
    steps = json.loads(command.succeed("bench", "p.lutra", *flags, "--json", "--runs", 2))[
        "profile"
    ]
    assert [step["ops"] for step in steps] == ["add"]
