"""`lutra.ops`, and the two models that they are for: AdaInt and the CLIP transform."""

import importlib
import os
import sys
import types
from pathlib import Path

import adaint
import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from harness import CASES, CAT, assert_match, data_sets, needs_cases, read_tensors
from PIL import Image
from support import Lambda, assert_same, check, operators
from torch.export import Dim

import lutra
from lutra import ops

MEAN, STD = [0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]
CLIP_SIZES = [(1, 1), (1, 4000), (4000, 1), (2, 3), (55, 55), (224, 224), (333, 801), (4000, 4000)]


def lookup_inputs(batch=2, dtype=torch.float32):
    widths = torch.rand(batch, 3, 4).add(0.2).softmax(-1)
    tensors = (
        torch.rand(batch, 3, 6, 7),
        torch.rand(batch, 2, 5, 5, 5),
        F.pad(widths.cumsum(-1), (1, 0)),
    )
    return tuple(each.to(dtype).requires_grad_() for each in tensors)


def lookup_in_pytorch(image, table, vertices=None):
    if vertices is not None:
        values = image.flatten(2)
        cell = (torch.searchsorted(vertices.detach(), values.detach()) - 1).clamp(0, 3)
        low, high = vertices.gather(2, cell), vertices.gather(2, cell + 1)
        image = ((cell + (values - low) / (high - low)) / 4).view_as(image)
    grid = (2 * image - 1).permute(0, 2, 3, 1)[:, None]
    return F.grid_sample(table, grid, align_corners=True)[:, :, 0]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("function", "count"), [(ops.lut_transform, 2), (ops.ailut_transform, 3)])
def test_lookups_and_their_gradients_match_pytorch(function, count, dtype):
    inputs = lookup_inputs(dtype=dtype)[:count]
    strided = inputs[0].contiguous(memory_format=torch.channels_last)
    actual, expected = function(strided, *inputs[1:]), lookup_in_pytorch(*inputs)
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-5)
    gradient = torch.randn_like(expected).mT.contiguous().mT
    gradients = (torch.autograd.grad(each, inputs, gradient) for each in (actual, expected))
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


@needs_cases
@pytest.mark.parametrize(
    ("name", "function"),
    [("lut_backward", ops.lut_transform), ("adaptive_lut_backward", ops.ailut_transform)],
)
def test_gradients_match_adaints_own(name, function):
    for data in data_sets(CASES / "photo" / name):
        gradient, *inputs = (
            torch.tensor(x, requires_grad=True) for x in read_tensors(data, "input")
        )
        gradients = torch.autograd.grad(function(*inputs), inputs, gradient)
        assert_match([each.numpy() for each in gradients], read_tensors(data, "output"), 1e-4)


def test_the_operators_keep_pytorchs_rules():
    image, table, vertices = lookup_inputs()
    torch.library.opcheck(torch.ops.lutra.lut_transform, (image, table))
    torch.library.opcheck(torch.ops.lutra.ailut_transform, (image, table, vertices))
    torch.library.opcheck(torch.ops.lutra.tile_crop, (torch.rand(2, 4, 6, requires_grad=True), 2))
    settings = 4, 4, None, False, "bilinear", False, None, None
    torch.library.opcheck(torch.ops.lutra.clip_tiles, (torch.rand(3, 5, 9), *settings))


@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8, torch.int64, torch.float16])
def test_tile_crop(dtype):
    image = torch.arange(2 * 6 * 9).view(2, 6, 9).to(dtype)
    expected = image.unfold(1, 3, 3).unfold(2, 3, 3).permute(1, 2, 0, 3, 4).flatten(0, 1)
    torch.testing.assert_close(ops.tile_crop(image, 3), expected)
    check(Lambda(lambda x: ops.tile_crop(x, 3)), image)


def test_tile_crop_has_a_gradient():
    image = torch.rand(2, 6, 9, requires_grad=True)
    tiles = ops.tile_crop(image, 3)
    assert torch.equal(torch.autograd.grad(tiles, image, tiles)[0], image)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda image, table, _: ops.lut_transform(image[0], table), "rank"),
        (lambda image, table, _: ops.lut_transform(image[:, :2], table), "2 channels"),
        (lambda image, table, _: ops.lut_transform(image, table[:1]), "batch of 1"),
        (lambda image, table, _: ops.lut_transform(image, table[..., :3]), "not a cube"),
        (lambda image, table, vertices: ops.ailut_transform(image, table, -vertices), "fall"),
        (lambda image, *_: ops.tile_crop(image[0], 4), "not divisible"),
        (lambda image, *_: ops.clip_tiles(image[0], image_mean=MEAN), "together"),
        (lambda image, *_: ops.clip_tiles(image[0], resample="lanczos"), "lanczos"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(lutra.Error, match=cause):
        call(*lookup_inputs())


def all_four(image, table, vertices):
    graded = ops.lut_transform(image, table), ops.ailut_transform(image, table, vertices)
    tiles = ops.clip_tiles(
        image[0],
        4,
        possible_resolutions=[(4, 8), (8, 8)],
        antialias=True,
        image_mean=MEAN,
        image_std=STD,
    )
    return *graded, ops.tile_crop(image[0, :, :, :6], 2), *tiles, *ops.clip_tiles(image[1], 3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [True, False])
def test_they_export_to_onnx(command, dynamo):
    inputs = tuple(each.detach() for each in lookup_inputs())
    torch.onnx.export(Lambda(all_four), inputs, command.folder / "model.onnx", dynamo=dynamo)
    model = onnx.load(command.folder / "model.onnx")
    own = {node.op_type for node in model.graph.node if node.domain == "ai.lutra"}
    assert own == {"Lut3d", "AdaptiveLut3d", "TileCrop", "ClipTiles"}
    assert {each.domain: each.version for each in model.opset_import}["ai.lutra"] == 1
    command.compile(command.folder / "model.onnx")
    actual = command.run([each.numpy() for each in inputs])
    assert_match(actual, [each.numpy() for each in all_four(*inputs)])


def test_they_export_through_a_file(tmp_path):
    inputs = tuple(each.detach() for each in lookup_inputs())
    torch.export.save(torch.export.export(Lambda(all_four), inputs), tmp_path / "model.pt2")
    assert_same(lutra.export(tmp_path / "model.pt2"), all_four, *inputs)


# AdaInt


@needs_cases
def test_adaint_with_its_released_weights():
    case = CASES / "models/adaint_enhance"
    stored = onnx.load(case / "model.onnx").graph.initializer
    state = {x.name: torch.tensor(onnx.numpy_helper.to_array(x)) for x in stored if "." in x.name}
    model = adaint.AdaInt()
    model.load_state_dict(state)
    program = adaint.export(model, images=False)
    for data in (case / "test_data_set_0", case / "test_data_set_1"):
        (image,) = read_tensors(data, "input")
        assert_match([program(image)], read_tensors(data, "output"), 2e-4)
        assert_match(
            [model(torch.tensor(image)).detach().numpy()], read_tensors(data, "output"), 2e-4
        )


def test_adaint_learns_a_look_and_exports_it(tmp_path, monkeypatch):
    picture = Image.open(CAT).resize((90, 60))
    photo = torch.tensor(np.asarray(picture)).permute(2, 0, 1)[None] / 255
    target = photo ** torch.tensor([0.6, 1.0, 1.5]).view(3, 1, 1)
    model = adaint.AdaInt()
    optimizer = torch.optim.Adam(model.parameters(), 1e-4)
    losses = []
    for _ in range(40):
        optimizer.zero_grad()
        loss = F.mse_loss(model(photo), target)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 4
    assert all(parameter.grad.any() for parameter in model.adaint.parameters())

    torch.save({"state_dict": model.state_dict()}, tmp_path / "look.pth")
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "look.pth"), str(tmp_path / "look.lutra")])
    adaint.main()
    program = lutra.load(tmp_path / "look.lutra")
    assert "grade_image" in operators(program)
    expected = model.eval()(photo)[0].permute(1, 2, 0).clamp(0, 1).detach().numpy() * 255
    assert np.abs(program(picture) - expected).max() <= 1.5


# CLIP


@pytest.fixture(scope="module")
def torchtune():
    """Its transform's own module. The packages above that would import all its dependencies."""
    root = Path(os.environ["LUTRA_TORCHTUNE"]) / "torchtune"
    with pytest.MonkeyPatch.context() as patch:
        for folder in (".", "models", "models/clip", "modules", "modules/transforms"):
            package = types.ModuleType(".".join(("torchtune", *Path(folder).parts)))
            package.__path__ = [str(root / folder)]
            patch.setitem(sys.modules, package.__name__, package)
        return importlib.import_module("torchtune.models.clip.inference._transform")


@pytest.fixture(scope="module")
def executorch_tile_crop():
    """An operator of the same name and schema."""
    library = torch.library.Library("preprocess", "DEF")
    library.define("tile_crop(Tensor input, int tile_size) -> Tensor")
    library.impl("tile_crop", ops.tile_crop, "CompositeExplicitAutograd")
    yield torch.ops.preprocess.tile_crop.default
    library._destroy()


def clip_inputs(torchtune, height, width):
    image = torch.rand(3, height, width)
    canvases = torch.tensor(torchtune.find_supported_resolutions(4, 224))
    canvas = torchtune.get_canvas_best_fit(image, canvases, False)
    # The transform refuses a side under two.
    target = torch.tensor(torchtune.get_inscribed_size((height, width), canvas, 224)).clamp(min=2)
    return image, target, torch.tensor(canvas)


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("cutter", ["its own", "lutra's", "executorch's"])
def test_torchtunes_clip_transform(torchtune, executorch_tile_crop, cutter, antialias):
    eager, module = (
        torchtune._CLIPImageTransform("bilinear", MEAN, STD, 224, 4, antialias).eval()
        for _ in range(2)
    )
    module.tile_crop = {"lutra's": ops.tile_crop, "executorch's": executorch_tile_crop}.get(
        cutter, module.tile_crop
    )
    sides = {1: Dim("height", min=1, max=4000), 2: Dim("width", min=1, max=4000)}
    program = lutra.export(module, clip_inputs(torchtune, 800, 600), (sides, None, None))
    assert cutter == "its own" or "clip_tiles" in operators(program)
    for size in CLIP_SIZES:
        assert_same(program, eager, *clip_inputs(torchtune, *size))

    image = torch.rand(3, 9, 9)
    for target, canvas in [
        ((1, 9), (224, 224)),
        ((300, 9), (224, 224)),
        ((9, 9), (224, 1120)),
        ((9, 9), (224, 225)),
    ]:
        with pytest.raises(lutra.Error, match=r"does not hold|not divisible"):
            program(image, target, canvas)
    with pytest.raises(lutra.Error, match="has shape"):
        program(torch.rand(3, 4001, 1), (9, 9), (224, 224))


@pytest.mark.parametrize(
    "settings", [{"antialias": False}, {"antialias": True, "resize_to_max_canvas": True}]
)
def test_clip_tiles_matches_torchtune(torchtune, settings):
    settings = {"image_mean": MEAN, "image_std": STD, **settings}
    module = Lambda(lambda image: ops.clip_tiles(image, **settings))
    sides = {1: Dim("height", min=1), 2: Dim("width", min=1)}
    program = lutra.export(module, torch.zeros(3, 50, 60, dtype=torch.uint8), ((sides,),))
    for size in [(1, 1), (451, 300), (200, 1000)]:
        picture = Image.open(CAT).resize(size)
        expected = torchtune.CLIPImageTransform(**settings)(image=picture)
        image = torch.tensor(np.asarray(picture)).permute(2, 0, 1)
        for actual in (module(image), module(image / 255), program(image)):
            torch.testing.assert_close(actual, tuple(expected.values()), rtol=0, atol=1e-4)
