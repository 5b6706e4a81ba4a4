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
    assert lutra.refuse_model(faulty) == "lutra: model.onnx: Mystery 'first': unsupported operator"


def test_nearest_uses_the_scale_as_it_was_written(lutra):
    """17 / 1.7 is 10, as PyTorch has it. Over the nearest float to 1.7 it is just under."""
    x = np.arange(11, dtype=np.float32).reshape(1, 1, 1, 11)
    resize = node(
        "Resize", "x - s", coordinate_transformation_mode="asymmetric", nearest_mode="floor"
    )
    lutra.compile(make_model([resize], {"x": x}, {"s": floats(1, 1, 1, 1.7)}))
    assert lutra.run([x])[0].ravel().tolist() == [10 * out // 17 for out in range(18)]
