"""Each importer against ONNX Runtime, on attributes that ONNX's own tests leave out."""

import itertools

import numpy as np
import pytest
from harness import assert_match, floats, make_model, node, random, run_onnxruntime

IMAGE = random(2, 6, 9, 11)


def case(op, x, *weights, opset=20, outputs="y", **attributes):
    """One node. A weight of None leaves that input out."""
    names = ["-" if weight is None else f"w{index}" for index, weight in enumerate(weights)]
    given = {name: weight for name, weight in zip(names, weights, strict=True) if name != "-"}
    nodes = [node(op, " ".join(["x", *names]), outputs, **attributes)]
    label = "-".join([op, str(opset), *(f"{key}={value}" for key, value in attributes.items())])
    return pytest.param(make_model(nodes, {"x": x}, given, outputs, opset), x, id=label)


VOLUME = random(2, 4, 5, 6, 7)
INTEGERS = (9 * random(3, 4)).astype(np.int32)

CONVOLUTIONS = [
    case("Conv", IMAGE, random(4, 3, 3, 2), random(4), group=2, strides=[2, 1], pads=[0, 1, 2, 3]),
    case("Conv", IMAGE, random(12, 1, 3, 3), group=6, dilations=[2, 3], pads=[2, 2, 2, 2]),
    case("Conv", IMAGE, random(5, 6, 2, 4), auto_pad="SAME_LOWER", strides=[2, 3]),
    case("Conv", IMAGE, random(5, 6, 2, 4), auto_pad="SAME_UPPER", opset=7),
    case("Conv", random(2, 3, 17), random(4, 3, 5), strides=[2], pads=[1, 3]),
    case("ConvTranspose", IMAGE, random(6, 2, 3, 3), random(6), group=3, strides=[2, 3]),
    case("ConvTranspose", IMAGE, random(6, 1, 4, 4), group=6, strides=[2, 2], pads=[1, 1, 1, 1]),
    case("ConvTranspose", IMAGE, random(6, 2, 3, 3), strides=[2, 2], dilations=[2, 3]),
    case("ConvTranspose", IMAGE, random(6, 2, 3, 3), strides=[3, 2], output_padding=[2, 1]),
    case("ConvTranspose", IMAGE, random(6, 2, 3, 4), strides=[2, 2], auto_pad="SAME_UPPER"),
    case("ConvTranspose", IMAGE, random(6, 2, 3, 4), strides=[2, 2], auto_pad="SAME_LOWER"),
    case("ConvTranspose", IMAGE, random(6, 2, 3, 3), strides=[2, 2], output_shape=[18, 20]),
    case("ConvTranspose", random(1, 3, 8), random(3, 2, 3), strides=[2], pads=[1, 0]),
]

POOLS = [
    case(op, IMAGE, kernel_shape=[3, 2], strides=[2, 3], ceil_mode=ceil, **padding, **extra)
    for op, extra in [
        ("MaxPool", {}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
    ]
    for ceil, padding in [
        (0, {"pads": [1, 0, 2, 1]}),
        (1, {"pads": [1, 1, 1, 1]}),
        (1, {}),
        (0, {"auto_pad": "SAME_LOWER"}),
    ]
]

COORDINATES = [
    "half_pixel",
    "pytorch_half_pixel",
    "half_pixel_symmetric",
    "asymmetric",
    "align_corners",
]
TARGETS = [
    (None, floats(1, 1, 2, 1.65)),
    (None, floats(1, 1, 0.6, 0.3)),
    (None, None, np.array([2, 6, 4, 23])),
    (None, None, np.array([2, 6, 1, 5])),
]
FILTERS = [
    {"mode": "linear"},
    {"mode": "linear", "antialias": 1},
    {"mode": "linear", "antialias": 1, "exclude_outside": 1},
    {"mode": "cubic", "cubic_coeff_a": -0.5},
    {"mode": "nearest"},
    {"mode": "nearest", "nearest_mode": "floor"},
    {"mode": "nearest", "nearest_mode": "ceil"},
    {"mode": "nearest", "nearest_mode": "round_prefer_ceil"},
]
RESIZES = [
    case("Resize", IMAGE, *target, coordinate_transformation_mode=coordinates, **settings)
    for coordinates, target, settings in itertools.product(COORDINATES, TARGETS, FILTERS)
] + [
    case("Resize", IMAGE, floats(), floats(1, 2, 3, 1), mode="linear", opset=11),
    case("Resize", IMAGE, None, floats(2, 0.5), mode="linear", axes=[-1, 2]),
    case("Resize", IMAGE, floats(1, 1, 2, 3), mode="linear", opset=10),
    case("Resize", random(2, 3, 7), None, floats(1, 1, 2.5), mode="linear"),
    case("Resize", random(5, 7), None, None, np.array([8, 3]), mode="linear"),
    case("Resize", np.arange(12, dtype=np.uint8).reshape(1, 1, 3, 4), None, floats(1, 1, 2, 2)),
    case("Upsample", IMAGE, scales=[1.0, 1.0, 2.0, 3.0], opset=7),
    case("Upsample", IMAGE, floats(1, 1, 2, 2), mode="linear", opset=9),
]

OTHERS = [
    case("BatchNormalization", random(3, 4), *random(3, 4), np.abs(random(4)), epsilon=0.1),
    case(
        "BatchNormalization",
        random(2, 3, 4),
        *random(3, 3, 4),
        np.abs(random(3, 4)),
        spatial=0,
        opset=7,
    ),
    case("InstanceNormalization", random(2, 3, 40), *random(2, 3)),
    case("InstanceNormalization", random(2, 3, 4, 5, 6), *random(2, 3)),
    case("LayerNormalization", IMAGE, random(9, 11), axis=2),
    case("LayerNormalization", IMAGE, random(11), random(9, 1), axis=2),
    case("Softmax", IMAGE, axis=1),
    case("Softmax", IMAGE, axis=1, opset=11),
    case("LogSoftmax", IMAGE, opset=7),
    case("Gelu", 4 * IMAGE),
    case("Gelu", 4 * IMAGE, approximate="tanh"),
    case("Swish", IMAGE, opset=24),
    case("Swish", IMAGE, alpha=1.7, opset=24),
    case("PRelu", IMAGE, random(6, 1, 1)),
    case("Clip", IMAGE, min=-0.5, opset=7),
    case("MatMul", IMAGE, random(11, 5)),
    case("MatMul", IMAGE, random(11)),
    case("MatMul", random(9), IMAGE),
    case("Gemm", random(5, 3), random(4, 5), random(4), transA=1, transB=1, alpha=0.5, beta=2.0),
    case("Pad", IMAGE, pads=[0, 1, 2, -1, 0, 0, -3, 4], value=1.5, opset=7),
    case("Pad", IMAGE, np.array([1, 2, 3, 4]), None, np.array([-1, 2]), mode="wrap"),
    case("Slice", IMAGE, starts=[1, -4], ends=[100, -1], axes=[1, 3], opset=9),
    case("Split", IMAGE, axis=3, num_outputs=3, outputs="a b c"),
    case("Split", IMAGE, axis=1, split=[1, 5], outputs="a b", opset=11),
    case("ReduceMean", IMAGE, np.array([0, 3]), keepdims=0),
    case("ReduceSum", IMAGE, axes=[2], opset=11),
    case("DepthToSpace", random(1, 18, 3, 4), blocksize=3, mode="CRD"),
    case("Cast", 50 * IMAGE, to=6),
]

VOLUMES = [
    case("Conv", VOLUME, random(3, 4, 2, 3, 1), random(3), pads=[1, 0, 2, 0, 1, 1]),
    case("Conv", VOLUME, random(6, 2, 2, 2, 2), group=2, strides=[2, 1, 3], dilations=[3, 2, 1]),
    case("MaxPool", VOLUME, kernel_shape=[2, 3, 2], strides=[2, 2, 1], ceil_mode=1),
    case("AveragePool", VOLUME, kernel_shape=[3, 2, 2], pads=[1, 0, 1, 2, 1, 0]),
]

EINSUMS = [
    case("Einsum", x, *others, equation=equation)
    for equation, x, *others in [
        ("bchw,kc->bkhw", IMAGE, random(5, 6)),
        ("bhid,bhjd->bhij", IMAGE, random(2, 6, 4, 11)),
        ("...ij, ...jk", IMAGE, random(1, 6, 11, 3)),
        ("abcd,dc,eb->ea", IMAGE, random(11, 9), random(3, 6)),
        ("a...d->d...", IMAGE),
        ("abcd->", IMAGE / 30),
        ("bii->bi", random(2, 5, 5)),
        ("ii", random(5, 5)),
        ("ba", random(2, 5)),
        ("i,j", random(3), random(4)),
        ("ij,ij->i", random(3, 4), random(3, 4)),
        ("ij,kj", INTEGERS, INTEGERS),
    ]
]


def recurrent(op, gates, directions, *extra, **attributes):
    weights = [random(directions, 4 * gates, 5), random(directions, 4 * gates, 4)]
    weights += [random(directions, 8 * gates), np.int32([6, 2, 4]), random(directions, 3, 4)]
    outputs = "y h c" if op == "LSTM" else "y h"
    return case(op, random(6, 3, 5), *weights, *extra, hidden_size=4, outputs=outputs, **attributes)


RECURRENT = [
    recurrent("LSTM", 4, 2, -random(2, 3, 4), random(2, 12), direction="bidirectional"),
    recurrent("LSTM", 4, 1, direction="reverse"),
    recurrent("GRU", 3, 2, direction="bidirectional", linear_before_reset=1),
    recurrent("GRU", 3, 1, clip=0.7),
    recurrent("RNN", 1, 1, activations=["Relu"]),
    recurrent("RNN", 1, 2, direction="bidirectional"),
]

BOXES = floats(1, 2, 7, 5, -3, -4, 2, 2, 4, 4, 30, 9, 5, 5, 5, 5).reshape(4, 4)
WARPS = [
    case(
        "GridSample",
        IMAGE,
        random(2, 5, 4, 2),
        mode=mode,
        padding_mode=padding,
        align_corners=corners,
    )
    for mode, padding, corners in itertools.product(
        ["linear", "nearest"], ["zeros", "border", "reflection"], [0, 1]
    )
] + [
    case("GridSample", IMAGE, random(2, 5, 4, 2), mode="cubic"),
    case("GridSample", VOLUME, random(2, 3, 2, 4, 3), padding_mode="border", align_corners=1),
    case("RoiAlign", IMAGE, BOXES, np.array([0, 1, 1, 0]), output_height=3, output_width=2),
    case("RoiAlign", IMAGE, BOXES, np.array([0, 1, 1, 0]), spatial_scale=0.7, opset=10),
    case("RoiAlign", IMAGE, BOXES, np.array([0, 1, 1, 0]), mode="max", sampling_ratio=2),
]

LOWERED = [
    case("GroupNormalization", IMAGE, *random(2, 6), num_groups=3, opset=21),
    case("GroupNormalization", random(2, 6, 7), *random(2, 6), num_groups=2, opset=21),
    case("RMSNormalization", IMAGE, random(11), opset=23),
    case("LRN", IMAGE, size=3, alpha=0.5),
    case("GlobalLpPool", IMAGE, p=3),
    case("LpPool", IMAGE, kernel_shape=[2, 3], strides=[2, 3], ceil_mode=1),
    case("MaxPool", IMAGE, kernel_shape=[3, 2], pads=[1, 1, 0, 0], outputs="y i"),
    case("MaxPool", IMAGE, kernel_shape=[2, 2], storage_order=1, outputs="y i"),
    case("MaxPool", random(2, 3, 8), kernel_shape=[3], outputs="y i"),
    case("SpaceToDepth", random(2, 3, 4, 6), blocksize=2),
    case("Tile", IMAGE, np.array([2, 1, 3, 2])),
    case("TopK", INTEGERS // 4, np.array([3]), largest=0, outputs="y i"),
    case("ArgMax", IMAGE.round(), axis=1, select_last_index=1),
    case("Hardmax", IMAGE, axis=2, opset=11),
    case("NonZero", IMAGE > 1),
    case("GatherND", IMAGE, np.array([[[-1, 2]], [[3, 0]]]), batch_dims=1),
    case("ScatterND", INTEGERS, np.array([[1], [1], [-1]]), INTEGERS, reduction="add"),
    case("ReduceLogSumExp", 100 * IMAGE, np.array([1])),
    case("ReduceMean", INTEGERS, np.array([1])),
    case("MatMul", INTEGERS, INTEGERS.T.copy()),
    case("Pow", INTEGERS, np.int32(3)),
    case("Relu", INTEGERS),
    case("Mod", INTEGERS, np.int32(-4)),
    case("Softplus", 40 * IMAGE),
    case("Trilu", IMAGE, np.array(-2), upper=0),
]
OTHERS += VOLUMES + EINSUMS + RECURRENT + WARPS + LOWERED


@pytest.mark.parametrize(("model", "x"), CONVOLUTIONS + POOLS + RESIZES + OTHERS)
def test_matches_onnxruntime(lutra, model, x):
    lutra.compile(model)
    assert_match(lutra.run([x]), run_onnxruntime(model, {"x": x}))


@pytest.mark.parametrize(("model", "x"), POOLS[:1] + RESIZES[-8:] + OTHERS + CONVOLUTIONS[:11])
def test_open_dimensions_give_the_same_result(lutra, model, x):
    expected = run_onnxruntime(model, {"x": x})
    opened = type(model).FromString(model.SerializeToString())
    for dimension in opened.graph.input[0].type.tensor_type.shape.dim:
        dimension.dim_param = "any"
    lutra.compile(opened)
    assert_match(lutra.run([x]), expected)


@pytest.mark.parametrize(("model", "x"), POOLS[::4] + RESIZES[-8:] + OTHERS + CONVOLUTIONS)
def test_a_fault_upstream_is_not_blamed_on_the_reader(lutra, model, x):
    reader = model.graph.node[0]
    faulty = make_model([node("Mystery", "x", "m", name="first"), reader], {"x": x})
    faulty.graph.node[1].input[0] = "m"
    faulty.graph.initializer.extend(model.graph.initializer)
    faulty.graph.output[0].name = reader.output[0]
    faulty.opset_import[0].version = model.opset_import[0].version
    assert lutra.refuse_model(faulty) == (
        "lutra: model.onnx: Mystery 'first': unsupported operator; "
        "--custom-op Mystery leaves it to the app"
    )


def test_nearest_uses_the_scale_as_it_was_written(lutra):
    """17 / 1.7 is 10, as PyTorch has it. Over the nearest float to 1.7 it is just under."""
    x = np.arange(11, dtype=np.float32).reshape(1, 1, 1, 11)
    resize = node(
        "Resize", "x - s", coordinate_transformation_mode="asymmetric", nearest_mode="floor"
    )
    lutra.compile(make_model([resize], {"x": x}, {"s": floats(1, 1, 1, 1.7)}))
    assert lutra.run([x])[0].ravel().tolist() == [10 * out // 17 for out in range(18)]


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("faulty", "values", "cause"),
    [
        (node("Gather", "x i"), np.array([2]), "index 2 is outside an axis of size 2"),
        (node("GatherElements", "x i"), np.array([[[[-3]]]]), "index -3 is outside"),
        (node("GatherND", "x i"), np.array([1, 6]), "index 6 is outside an axis of size 6"),
        (node("ScatterND", "x i x"), np.array([[0], [1 << 62]]), "is outside"),
        (node("TopK", "x i", "y where"), np.array([12]), "k is 12, expected 0 to 11"),
        (node("RoiAlign", "x boxes i"), np.array([0, 0, 0, 2]), "the image of a box is 2"),
        (node("RoiAlign", "x i first"), floats(0, 0, 1e30, 1).reshape(1, 4), "box 0 is too large"),
        (node("Mod", "i i"), np.array([0]), "divided by zero"),
    ],
)
def test_bad_data_is_refused_at_its_node(lutra, faulty, values, cause):
    faulty.name = "culprit"
    lutra.compile(make_model([faulty], {"x": IMAGE, "i": values}, {"boxes": BOXES, "first": [0]}))
    message = lutra.refuse("run", "p.lutra", *lutra.input_flags([IMAGE, values]), "-o", "o")
    assert "'culprit': " in message
    assert cause in message


@pytest.mark.bad_input
@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
def test_a_wild_grid_samples_nothing_outside_the_image(lutra, mode):
    grid = floats(np.nan, np.inf, -np.inf, 1e30, -1e30, 0.5).repeat(2).reshape(2, 1, 3, 2)
    for padding in ["zeros", "border", "reflection"]:
        sample = node("GridSample", "x grid", mode=mode, padding_mode=padding)
        lutra.compile(make_model([sample], {"x": IMAGE, "grid": grid}))
        (y,) = lutra.run([IMAGE, grid])
        assert np.nanmax(np.abs(y)) <= 2 * np.abs(IMAGE).max()


def test_detections_of_any_number(lutra):
    nodes = [
        node("NonMaxSuppression", "boxes scores most overlap least", "kept"),
        node("Gather", "kept two", "which", axis=1),
        node("Gather", "boxes which", axis=1),
    ]
    boxes, scores = random(1, 300, 4), random(1, 3, 300)
    inputs = {"boxes": boxes, "scores": scores, "least": floats(0)}
    model = make_model(
        nodes, inputs, {"most": [1 << 62], "overlap": floats(0.3), "two": 2}, "kept y"
    )
    lutra.compile(model)
    for least in (-9, 2, 9):
        inputs["least"] = floats(least)
        assert_match(lutra.run(list(inputs.values())), run_onnxruntime(model, inputs), 0)
