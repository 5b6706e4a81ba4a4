"""Importing ai.lutra's operators, and the standard graphs that become them."""

import numpy as np
import onnx
import pytest
from harness import assert_match, floats, make_model, node, random, run_onnxruntime

MEAN = floats(0.5, 0.4, 0.3)
DEVIATION = floats(0.5, 1, 2)
LOOKUP = {"mode": "linear", "padding_mode": "border", "align_corners": 1}


def uniform(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def cut(canvas, size):
    channels, height, width = canvas.shape
    grid = canvas.reshape(channels, height // size, size, width // size, size)
    return grid.transpose(1, 3, 0, 2, 4).reshape(-1, channels, size, size)


def expected_tiles(image, target, canvas, **resize):
    sizes = {"sizes": np.array([1, 3, *target])}
    model = make_model([node("Resize", "x - - sizes", **resize)], {"x": image[None]}, sizes)
    (resized,) = run_onnxruntime(model, {"x": image[None]})[0]
    padded = np.pad(resized, [(0, 0), (0, canvas[0] - target[0]), (0, canvas[1] - target[1])])
    return cut((padded - MEAN[:, None, None]) / DEVIATION[:, None, None], 8)


def spelled_out_clip(before=(0, 0, 0), fill=0.0):
    nodes = [
        node("Unsqueeze", "x zero", "batch"),
        node("Concat", "leading target", "sizes", axis=0),
        node("Resize", "batch - - sizes", "resized", mode="linear"),
        node("Squeeze", "resized zero", "planes"),
        node("Sub", "canvas target", "gap"),
        node("Sub", "gap moved", "margin"),
        node("Concat", "before zero margin", "pads", axis=0),
        node("Pad", "planes pads fill", "padded"),
        node("Sub", "padded mean", "centred"),
        node("Div", "centred deviation", "normalized"),
        node("ai.lutra.TileCrop", "normalized", tile_size=8),
    ]
    weights = {
        "zero": [0],
        "leading": [1, 3],
        "before": before,
        "moved": before[1:],
        "fill": np.float32(fill),
        "mean": MEAN[:, None, None],
        "deviation": DEVIATION[:, None, None],
    }
    size = np.zeros(2, np.int64)
    return make_model(nodes, {"x": [3, "h", "w"], "target": size, "canvas": size}, weights)


@pytest.mark.parametrize("shape", [(1, 1), (1, 4000), (4000, 1), (37, 23)])
def test_clip_with_sizes_given_is_one_step(lutra, shape):
    lutra.compile(spelled_out_clip())
    assert not {"resize", "pad", "tile_crop"} & set(lutra.operators())
    image = uniform(3, *shape)
    outputs = lutra.run([image, np.array([13, 7]), np.array([16, 24])])
    # Positions near 4000 have only twelve bits left for their fraction.
    tolerance = 1e-3 if max(shape) == 4000 else 1e-5
    assert_match(outputs, [expected_tiles(image, (13, 7), (16, 24), mode="linear")], tolerance)


@pytest.mark.parametrize(("before", "fill"), [((0, 2, 1), 0.0), ((0, 0, 0), 0.5)])
def test_other_padding_is_not_taken_for_clips(lutra, before, fill):
    model = spelled_out_clip(before, fill)
    lutra.compile(model)
    feeds = {"x": uniform(3, 9, 9), "target": np.array([5, 6]), "canvas": np.array([8, 16])}
    model.graph.node[-1].CopyFrom(node("Identity", "normalized"))
    assert_match(lutra.run(list(feeds.values())), [cut(run_onnxruntime(model, feeds)[0], 8)])


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("target", "canvas", "cause"),
    [((9, 8), (8, 8), "larger than its canvas"), ((4, 4), (8, 12), "width 12 is not divisible")],
)
def test_clip_sizes_that_do_not_fit(lutra, target, canvas, cause):
    lutra.compile(spelled_out_clip())
    inputs = lutra.input_flags([uniform(3, 5, 5), np.array(target), np.array(canvas)])
    assert cause in lutra.refuse("run", "p.lutra", *inputs, "-o", "out")


@pytest.mark.parametrize(
    ("resample", "antialias", "resize"),
    [
        ("bilinear", 0, {"mode": "linear"}),
        ("bilinear", 1, {"mode": "linear", "antialias": 1, "exclude_outside": 1}),
        ("bicubic", 0, {"mode": "cubic"}),
        (
            "bicubic",
            1,
            {"mode": "cubic", "antialias": 1, "exclude_outside": 1, "cubic_coeff_a": -0.5},
        ),
        ("nearest", 1, {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}),
    ],
)
@pytest.mark.parametrize("shape", [[3, 29, 50], [3, "h", "w"]])
def test_clip_tiles_chooses_and_resamples(lutra, resample, antialias, resize, shape):
    options = {"tile_size": 8, "max_num_tiles": 6, "image_mean": MEAN, "image_std": DEVIATION}
    clip = node(
        "ai.lutra.ClipTiles", "x", "y ratio", resample=resample, antialias=antialias, **options
    )
    lutra.compile(make_model([clip], {"x": shape}, outputs="y ratio"))
    image = uniform(3, 29, 50)
    expected = expected_tiles(image, (13, 24), (16, 24), **resize)
    assert_match(lutra.run([image]), [expected, np.array([2, 3])])


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"image_mean": MEAN}, "must come together"),
        ({"image_mean": MEAN, "image_std": MEAN[:2]}, "image_std has 2 numbers"),
        ({"image_mean": MEAN, "image_std": 0 * MEAN}, "a standard deviation is 0"),
        ({"possible_resolutions": [224, 448, 224]}, "not pairs"),
        ({"possible_resolutions": [224, 300]}, "300 is not divisible"),
        ({"max_num_tiles": 0}, "the most tiles is 0"),
        ({"tile_size": -4}, "tile_size is -4"),
        ({"resample": "lanczos"}, "'lanczos' is not supported"),
    ],
)
def test_clip_tiles_options_that_make_no_sense(lutra, attributes, cause):
    model = make_model([node("ai.lutra.ClipTiles", "x", **attributes)], {"x": [3, "h", "w"]})
    assert cause in lutra.refuse_model(model)


GRIDS = {
    "shift, scale, move": [
        node("Sub", "x half", "a"),
        node("Mul", "a two", "b"),
        node("Transpose", "b", "c", perm=[0, 2, 3, 1]),
        node("Unsqueeze", "c one", "grid"),
    ],
    "move, scale, shift": [
        node("Unsqueeze", "x second", "a"),
        node("Transpose", "a", "b", perm=[0, 2, 3, 4, 1]),
        node("Mul", "two b", "c"),
        node("Add", "c minus_one", "grid"),
    ],
    "another scale": [
        node("Div", "x two", "a"),
        node("Transpose", "a", "b", perm=[0, 2, 3, 1]),
        node("Reshape", "b volume", "grid"),
    ],
}


@pytest.mark.parametrize("spelling", GRIDS)
def test_grid_sample_becomes_a_lookup(lutra, spelling):
    weights = {"half": np.float32(0.5), "two": np.float32(2), "minus_one": np.float32(-1)}
    weights |= {"one": [1], "second": [2], "volume": [2, 2, 3, 5, 3]}
    feeds = {"x": 0.5 + random(2, 3, 6, 5), "table": random(2, 4, 5, 5, 5)}
    model = make_model(
        [*GRIDS[spelling], node("GridSample", "table grid", **LOOKUP)], feeds, weights
    )
    lutra.compile(model)
    assert_match(lutra.run(list(feeds.values())), run_onnxruntime(model, feeds))
    if spelling != "another scale":
        assert set(lutra.operators()) - {"reshape", "unsqueeze"} == {"lut3d"}


def test_tetrahedral_lookups_keep_greys_on_the_diagonal(lutra):
    table = np.full((1, 1, 2, 2, 2), 9, np.float32)
    table[..., 0, 0, 0], table[..., 1, 1, 1] = 0, 1
    lookup = node("ai.lutra.Lut3d", "x table", interpolation="tetrahedral", clamp=1)
    greys = np.tile(floats(-1, 0.25, 0.5, 2), (1, 3, 1, 1))
    lutra.compile(make_model([lookup], {"x": greys}, {"table": table}))
    assert_match(lutra.run([greys]), [floats(0, 0.25, 0.5, 1).reshape(1, 1, 1, 4)])


@pytest.mark.bad_input
@pytest.mark.parametrize("op", ["AdaptiveLut3d", "AdaptiveLut3dBackward"])
@pytest.mark.parametrize(("vertex", "cause"), [(1.5, "must not fall"), (np.nan, "is nan")])
def test_vertices_that_a_run_gives_are_checked(lutra, op, vertex, cause):
    vertices = np.tile(floats(0, vertex, 1), (1, 3, 1))
    feeds = {"x": uniform(1, 3, 2, 2), "table": uniform(1, 3, 3, 3, 3), "vertices": vertices}
    inputs = "x x table vertices" if "Backward" in op else "x table vertices"
    lutra.compile(make_model([node(f"ai.lutra.{op}", inputs)], feeds))
    assert cause in lutra.refuse("run", "p.lutra", *lutra.input_flags(feeds.values()), "-o", "out")


def test_a_later_version_of_the_domain_is_refused(lutra):
    model = make_model([node("ai.lutra.TileCrop", "x", tile_size=2)], {"x": [1, 2, 2]})
    model.opset_import.append(onnx.helper.make_opsetid("ai.lutra", 2))
    assert "version 2 of ai.lutra" in lutra.refuse_model(model)
