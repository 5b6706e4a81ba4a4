"""Models that arrive quantized, as QDQ pairs or QLinear operators, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from harness import floats, make_model, node, random, run_onnxruntime
from onnxruntime import quantization
from quantized import assert_one_int8_region, classifier, relative_error, samples

IMAGE = (2, 6, 9, 10)
SCALES = {"x": 0.031, "z": 0.017, "y": 0.043}
ZEROS = {"x": -9, "z": 21, "y": 5}


def integers(shape, dtype=np.int8, seed=0):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max + 1, shape).astype(dtype)


def between_pairs(nodes, feeds, weights=None, scales=SCALES, zeros=ZEROS):
    """`nodes` take a, and perhaps b, to r. The model takes x, and perhaps z, to y."""
    dtype = feeds["x"].dtype
    offset = 128 if dtype == np.uint8 else 0
    constants = {f"{name}_scale": np.float32(scale) for name, scale in scales.items()}
    constants |= {f"{name}_zero": dtype.type(zero + offset) for name, zero in zeros.items()}
    before = [
        node("DequantizeLinear", f"{name} {name}_scale {name}_zero", real)
        for name, real in zip(feeds, "ab", strict=False)
    ]
    after = node("QuantizeLinear", "r y_scale y_zero")
    return make_model([*before, *nodes, after], feeds, constants | (weights or {}))


def compressed(*shape, axis=0):
    """The nodes and constants that make a weight w and a bias c."""
    scales = np.float32(np.linspace(1, 2, shape[axis]) / 64 / np.sqrt(np.prod(shape) / shape[axis]))
    nodes = [
        node("DequantizeLinear", "w_bytes w_scales", "w", axis=axis),
        node("DequantizeLinear", "c_sums c_scales", "c", axis=0),
    ]
    return nodes, {
        "w_bytes": integers(shape),
        "w_scales": scales,
        "c_sums": 20 * integers(shape[axis]).astype(np.int32),
        "c_scales": scales * np.float32(SCALES["x"]),
    }


def assert_within_a_step(lutra, model, feeds, exact=0.98):
    """Only a value at a half can round the other way."""
    lutra.compile(model)
    (got,), (want,) = lutra.run(list(feeds.values())), run_onnxruntime(model, feeds)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert len(np.unique(want)) > 3
    assert np.abs(got.astype(int) - want).max() <= 1
    assert np.mean(got == want) >= exact


def float_operators(lutra):
    return [n["op"] for n in lutra.method()["nodes"] if n["outputs"][0]["dtype"] == "float32"]


def ints(*values):
    return np.int64(values)


LAYERS = {
    "conv": ([node("Conv", "a w c", "r", pads=[1, 0, 2, 1], strides=[2, 1])], IMAGE, (7, 6, 3, 3)),
    "depthwise": ([node("Conv", "a w", "r", group=6, dilations=[2, 2])], IMAGE, (6, 1, 3, 3)),
    "conv1d": ([node("Conv", "a w c", "r", pads=[2, 2])], (2, 6, 31), (7, 6, 5)),
    "conv and relu": ([node("Conv", "a w c", "s"), node("Relu", "s", "r")], IMAGE, (7, 6, 1, 1)),
    "conv, clip and pool": (
        [
            node("Conv", "a w c", "s"),
            node("Clip", "s low high", "t"),
            node("MaxPool", "t", "r", kernel_shape=[2, 2]),
        ],
        IMAGE,
        (7, 6, 1, 1),
    ),
    "conv, clip and pad": (
        [node("Conv", "a w c", "s"), node("Clip", "s high", "t"), node("Pad", "t pads", "r")],
        IMAGE,
        (7, 6, 1, 1),
    ),
    "gemm": ([node("Gemm", "a w c", "r", transB=1)], (9, 40), (23, 40)),
    "matmul": ([node("MatMul", "a w", "r")], (2, 9, 40), (40, 23)),
}
CONSTANTS = {
    "low": np.float32(-0.7),
    "high": np.float32(1.9),
    "pads": ints(0, 0, 1, 2, 0, 0, 2, 1),
    "slopes": floats(0.1, -0.4, 0, 1.7, 0.25, 0.6).reshape(6, 1, 1),
    "twice": floats(1, 1, 2, 2),
    "uneven": floats(1, 1, 1.5, 2),
    "sizes": ints(2, 6, 27, 40),
    "last": ints(-1),
    "one": ints(1),
    "five": ints(5),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_folds(lutra, name):
    nodes, shape, weight_shape = LAYERS[name]
    expansions, weights = compressed(*weight_shape, axis=int(name == "matmul"))
    feeds = {"x": integers(shape)}
    assert_within_a_step(
        lutra, between_pairs(expansions + nodes, feeds, weights | CONSTANTS), feeds
    )
    assert float_operators(lutra) == []
    assert "int_table" not in lutra.operators()


OPERATORS = {
    "prelu": ([node("PRelu", "a slopes", "r")], "int_prelu"),
    "sigmoid": ([node("Sigmoid", "a", "r")], "int_table"),
    "a chain": (
        [node("Gelu", "a", "s"), node("Sub", "high s", "t"), node("Sin", "t", "r")],
        "int_table",
    ),
    "another scale": ([node("Identity", "a", "r")], "int_table"),
    "max pool": ([node("MaxPool", "a", "r", kernel_shape=[3, 2], pads=[1] * 4)], "max_pool2d"),
    "average pool": (
        [node("AveragePool", "a", "r", kernel_shape=[3, 3], pads=[1] * 4)],
        "int_avg_pool2d",
    ),
    "global mean": ([node("GlobalAveragePool", "a", "r")], "int_mean"),
    "nearest": ([node("Resize", "a - twice", "r")], "int_upsample"),
    "pad": ([node("Pad", "a pads", "r")], "pad"),
    "reflection": ([node("Pad", "a pads", "r", mode="reflect")], "pad"),
    "slice": ([node("Slice", "a one five last", "r")], "slice"),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_folds(lutra, name):
    nodes, expected = OPERATORS[name]
    feeds = {"x": integers(IMAGE)}
    assert_within_a_step(lutra, between_pairs(nodes, feeds, CONSTANTS), feeds)
    assert float_operators(lutra) == []
    assert lutra.operators().count(expected) == 1


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize(
    ("op", "other", "expected"),
    [
        ("Add", IMAGE, "int_add"),
        ("Sub", (6, 1, 10), "int_add"),
        ("Mul", (2, 6, 1, 1), "int_mul"),
        ("Concat", IMAGE, "concat"),
    ],
)
def test_two_inputs_fold(lutra, op, other, expected, dtype):
    feeds = {"x": integers(IMAGE, dtype), "z": integers(other, dtype, seed=1)}
    nodes = [node(op, "a b", "r", **({"axis": 1} if op == "Concat" else {}))]
    assert_within_a_step(lutra, between_pairs(nodes, feeds), feeds)
    assert expected in lutra.operators()
    assert set(float_operators(lutra)) == ({"dequantize"} if dtype == np.uint8 else set())


@pytest.mark.parametrize(
    ("inputs", "attributes", "folds"),
    [
        ("a - twice", {"mode": "linear"}, True),
        ("a - - sizes", {"mode": "linear"}, True),
        ("a - twice", {"mode": "linear", "coordinate_transformation_mode": "align_corners"}, False),
        ("a - twice", {"mode": "cubic"}, False),
        ("a - uneven", {}, False),
        ("a - twice", {"nearest_mode": "ceil"}, False),
    ],
)
def test_a_resize_folds_only_if_it_samples_alike(lutra, inputs, attributes, folds):
    feeds = {"x": integers(IMAGE)}
    same = {"scales": {"x": 0.5, "y": 0.5}, "zeros": {"x": 4, "y": 4}}
    model = between_pairs([node("Resize", inputs, "r", **attributes)], feeds, CONSTANTS, **same)
    # One result in sixteen is a half exactly, and half of those round to another even number.
    assert_within_a_step(lutra, model, feeds, exact=0.9)
    assert ("int_upsample" in lutra.operators(), "resize" in lutra.operators()) == (
        folds,
        not folds,
    )


@pytest.mark.parametrize("fault", ["asymmetric", "bias", "by input channel", "float weights"])
def test_a_layer_with_no_int8_form_stays_in_float(lutra, fault):
    expansions, weights = compressed(6, 6, 3, 3)
    if fault == "asymmetric":
        expansions[0].input.append("w_zeros")
        weights["w_zeros"] = np.full(6, 40, np.int8)
    elif fault == "bias":
        weights["c_sums"][0] = 2**31 - 100
    elif fault == "by input channel":
        expansions[0].attribute[0].i = 1
    else:
        expansions, weights = expansions[1:], weights | {"w": random(6, 6, 3, 3) / 7}
    feeds = {"x": integers(IMAGE)}
    model = between_pairs([*expansions, node("Conv", "a w c", "r")], feeds, weights)
    assert_within_a_step(lutra, model, feeds)
    assert "conv2d" in lutra.operators()


def test_a_sum_whose_scales_lie_far_apart_stays_in_float(lutra):
    feeds = {"x": integers(IMAGE), "z": integers(IMAGE)}
    scales, zeros = {"x": 1, "z": 1.001, "y": 0.002}, dict.fromkeys("xzy", 0)
    model = between_pairs([node("Sub", "a b", "r")], feeds, scales=scales, zeros=zeros)
    assert_within_a_step(lutra, model, feeds, exact=0.7)
    assert "sub" in lutra.operators()


class Reader(quantization.CalibrationDataReader):
    def __init__(self, arrays):
        self.feeds = ({"x": array} for array in arrays)

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("activations", ["QInt8", "QUInt8"])
@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_what_onnx_runtime_quantizes_is_one_int8_region(lutra, form, activations, per_channel):
    arrays = samples(1, 3, 32, 32)
    source = classifier()
    source.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", 1, [1, 10]))
    path = lutra.folder / "quantized.onnx"
    quantization.quantize_static(
        lutra.folder / lutra.save(source),
        path,
        Reader(arrays),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        activation_type=quantization.QuantType[activations],
        # Without it, ONNX Runtime's own sums saturate on some CPUs.
        reduce_range=True,
    )
    lutra.compile(path)
    assert_one_int8_region(lutra)
    (want,) = run_onnxruntime(onnx.load(path), {"x": arrays[0]})
    assert relative_error(lutra.run(arrays[:1])[0], want) < 0.005


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_what_moves_unsigned_bytes_between_pairs_joins_the_region(lutra, mode):
    nodes = [
        node("QuantizeLinear", "x s o", "a"),
        node("Pad", "a pads o", "b"),
        node("MaxPool", "b", "c", kernel_shape=[2, 2]),
        node("Resize", "c - twice", "d", mode=mode),
        node("DequantizeLinear", "d s o"),
    ]
    x = random(*IMAGE)
    model = contributed(nodes, {"x": x}, CONSTANTS)
    lutra.compile(model)
    assert_one_int8_region(lutra)
    # ONNX Runtime truncates what it interpolates.
    step = 0.0201 if mode == "linear" else 0
    np.testing.assert_allclose(lutra.run([x]), run_onnxruntime(model, {"x": x}), rtol=0, atol=step)


def contributed(nodes, feeds, weights):
    model = make_model(nodes, feeds, weights | {"s": np.float32(0.02), "o": np.uint8(120)})
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return model


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("QLinearGlobalAveragePool", "x s o fine o", {"channels_last": 1}),
        ("QLinearAveragePool", "x s o s o", {"channels_last": 1, "kernel_shape": [3, 3]}),
        ("QLinearSoftmax", "x s o fine none", {"axis": 1, "opset": 13}),
        ("QLinearWhere", "mask x s o x fine none s o", {}),
    ],
)
def test_other_forms_of_the_contributed_operators(lutra, op, inputs, attributes):
    feeds = {"x": integers(IMAGE, np.uint8)}
    weights = {"fine": np.float32(1 / 256), "none": np.uint8(0), "mask": random(*IMAGE) > 0}
    model = contributed([node(f"com.microsoft.{op}", inputs, **attributes)], feeds, weights)
    assert_within_a_step(lutra, model, feeds, exact=0.9)


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("inputs", "attributes", "cause"),
    [
        ("x s o w three w_zero s o", {}, "a scale or zero point"),
        ("x s o w s w_zero", {}, "input 6 is missing"),
        ("x s o w s w_zero s o", {"colour": 1}, "attribute 'colour' is not supported"),
    ],
)
def test_a_faulty_qlinear_node_is_named(lutra, inputs, attributes, cause):
    weights = {"w": integers((4, 6, 1, 1)), "w_zero": np.int8(0), "three": floats(1, 2, 3)}
    conv = node("QLinearConv", inputs, name="stem", **attributes)
    message = lutra.refuse_model(contributed([conv], {"x": integers(IMAGE, np.uint8)}, weights))
    assert cause in message
    assert "'stem'" in message
