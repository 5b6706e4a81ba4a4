"""ONNX as exporters and optimizers write it, against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import assert_match, floats, make_model, node, random, run_onnxruntime
from onnx import helper

X, TOKENS = random(2, 4, 6, 5), random(2, 5, 8)


def longs(*values):
    return np.array(values)


def case(nodes, x=X, outputs="y", declared=None, opset=20, **weights):
    model = make_model(
        nodes if isinstance(nodes, list) else [nodes], {"x": declared or x}, weights, outputs, opset
    )
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model, x


def fused(op, inputs, outputs="y", **attributes):
    return node(f"com.microsoft.{op}", inputs, outputs, **attributes)


def squeezing_branch():
    def side(only):
        return helper.make_graph(
            [only], "side", [], [helper.make_empty_tensor_value_info(only.output[0])]
        )

    sides = {
        "then_branch": side(node("Squeeze", "x axis", "a")),
        "else_branch": side(node("Identity", "x", "b")),
    }
    nodes = [
        node("Shape", "x", "s"),
        node("Gather", "s axis", "size"),
        node("Equal", "size one", "c"),
    ]
    return case(
        [*nodes, node("If", "c", **sides)],
        random(3, 1, 2),
        declared=(3, "h", 2),
        axis=longs(1),
        one=longs(1),
    )


def squeezing_all(declared_rank):
    model, x = case(node("Squeeze", "x"), random(1, 1, 4, 5), declared=("n", 1, "h", "w"))
    model.graph.output[0].CopyFrom(
        helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [None] * declared_rank)
    )
    return model, x


VECTORS = {name: random(index + 1, 8)[-1] for index, name in enumerate("gbc")}
CASES = {
    "conv": case(
        [
            fused(
                "FusedConv",
                "x w b x",
                "c",
                pads=[1] * 4,
                activation="Clip",
                activation_params=[-1.0, 2.0],
            ),
            fused("FusedConv", "c w", activation="HardSigmoid", activation_params=[0.3, 0.4]),
        ],
        w=random(4, 4, 3, 3),
        b=random(4),
    ),
    "gemm": case(
        fused("FusedGemm", "x w b", transB=1, activation="LeakyRelu", activation_alpha=0.2),
        TOKENS[0],
        w=random(8, 8),
        **VECTORS,
    ),
    "matmul": case(fused("FusedMatMul", "x x", alpha=0.5, transA=1, transBatchA=1, transBatchB=1)),
    "gelus": case(
        [
            fused("Gelu", "x", "p"),
            fused("FastGelu", "x b", "q"),
            fused("BiasGelu", "x b", "r"),
            fused("QuickGelu", "x", "s"),
        ],
        TOKENS,
        "p q r s",
        **VECTORS,
    ),
    "norms": case(
        [
            helper.make_node(
                "SkipLayerNormalization", list("xxgbc"), ["p", "", "", "q"], domain="com.microsoft"
            ),
            fused("SkipSimplifiedLayerNormalization", "x q g c", "r", epsilon=0.1),
            node("SimplifiedLayerNormalization", "x g", "s", axis=-1),
        ],
        TOKENS,
        "p q r s",
        **VECTORS,
    ),
    "attention": case(
        [
            fused("Attention", "x w wide lengths", "p", num_heads=2),
            fused("Attention", "x w wide flags - bias", "q", num_heads=2, scale=0.1),
            fused("Attention", "x w wide", "r", num_heads=2, unidirectional=1),
            fused("MultiHeadAttention", "x p q wide flags", "s", num_heads=4),
        ],
        TOKENS,
        "p q r s",
        w=random(8, 24) / 3,
        wide=random(24),
        lengths=np.array([3, 5], np.int32),
        flags=(random(2, 5) > -0.5).astype(np.int32),
        bias=random(2, 2, 5, 5),
    ),
    "inverse": case([fused("Inverse", "x"), node("Det", "x", "z")], random(2, 4, 4), "y z"),
    "spectra": case(
        [node("DFT", "x length axis", "y", onesided=1), node("DFT", "y", "z", inverse=1)],
        X[..., None],
        "y z",
        length=np.array(9),
        axis=np.array(2),
    ),
    "patches": case(
        node("Col2Im", "x size block", strides=[2, 1], pads=[1, 0, 0, 1], dilations=[1, 2]),
        random(2, 12, 9),
        size=longs(5, 6),
        block=longs(2, 3),
    ),
    "trilinear": case(
        node("Resize", "x - scales", mode="linear"), X[None], scales=floats(1, 1, 1.5, 0.5, 2)
    ),
    "open trilinear": case(
        [
            node("Shape", "x", "s", end=2),
            node("Concat", "s sides", "size", axis=0),
            node("Resize", "x - - size", mode="linear"),
        ],
        X[None],
        declared=("n", 2, "d", "h", "w"),
        sides=longs(3, 9, 4),
    ),
    "transposed volume": case(
        node("ConvTranspose", "x w b", strides=[2, 1, 2], auto_pad="SAME_UPPER"),
        X[None],
        w=random(2, 3, 3, 2, 3),
        b=random(3),
    ),
    "unpooling to a shape": case(
        [
            node("MaxPool", "x", "p i", kernel_shape=[2, 2], strides=[2, 2]),
            node("Shape", "x", "s"),
            node("MaxUnpool", "p i s", kernel_shape=[2, 2], strides=[2, 2]),
        ],
        declared=(2, 4, "h", "w"),
    ),
    "region pooling": case(
        node("MaxRoiPool", "x r", pooled_shape=[2, 3], spatial_scale=0.9),
        r=floats([1, 0, 1, 4, 5], [0, 2, 2, 9, 3]),
    ),
    "squeeze as a branch": squeezing_branch(),
    "squeeze with no axes": squeezing_all(2),
    "a shape from slices of an open vector": case(
        [
            node("Cast", "x", "v", to=onnx.TensorProto.INT64),
            node("Slice", "v zero two", "front"),
            node("Slice", "v last end", "back"),
            node("Concat", "front back", "s", axis=0),
            node("ConstantOfShape", "s", "z"),
            node("Reshape", "z s"),
        ],
        floats(2, 3, 9, 4),
        declared=("n",),
        **{"zero": longs(0), "two": longs(2), "last": longs(-1), "end": longs(2**63 - 1)},
    ),
    "axes from arithmetic on an open shape": case(
        [
            node("Shape", "x", "s"),
            node("Equal", "s four", "is_four"),
            node("Where", "is_four s four", "same"),
            node("Sub", "same four", "less"),
            node("Slice", "less one two", "axes"),
            node("ReduceSum", "x axes"),
        ],
        declared=("n", 4, "h", "w"),
        **{"four": longs(4), "one": longs(1), "two": longs(2)},
    ),
    "a size from a large tensor": case(
        [
            node("ReduceMax", "x", "top", keepdims=0),
            node("Cast", "top", "count", to=onnx.TensorProto.INT64),
            node("Range", "zero count one"),
        ],
        random(90, 90),
        zero=np.array(0),
        one=np.array(1),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_onnxruntime(lutra, name):
    model, x = CASES[name]
    lutra.compile(model)
    assert_match(lutra.run([x]), run_onnxruntime(model, {"x": x}), 2e-5)


def test_fusions_that_onnxruntime_has_only_on_gpus(lutra):
    nodes = [
        fused("GroupNorm", "x g b", "p", groups=2, activation=1),
        fused("BiasSplitGelu", "x b", "q"),
        fused("BiasAdd", "x b p", "r"),
        fused("NhwcConv", "x w b", "s"),
    ]
    plain = [
        node("Transpose", "x", "planes", perm=[0, 3, 1, 2]),
        node("GroupNormalization", "planes g b", "n", num_groups=2),
        node("Transpose", "n", "t", perm=[0, 2, 3, 1]),
        node("Sigmoid", "t", "gate"),
        node("Mul", "t gate", "p"),
        node("Add", "x b", "shifted"),
        node("Split", "shifted", "left right", axis=-1, num_outputs=2),
        node("Gelu", "right", "soft"),
        node("Mul", "left soft", "q"),
        node("Add", "shifted p", "r"),
        node("Einsum", "x w", "e", equation="nhwc,oijc->nhwo"),
        node("Add", "e b", "s"),
    ]
    settings = {
        "x": random(1, 3, 2, 8),
        "outputs": "p q r s",
        "opset": 21,
        "w": random(8, 1, 1, 8),
        **VECTORS,
    }
    lutra.compile(case(nodes, **settings)[0])
    assert_match(
        lutra.run([settings["x"]]),
        run_onnxruntime(case(plain, **settings)[0], {"x": settings["x"]}),
    )


def test_a_file_that_onnxruntime_has_optimized(lutra):
    nodes = [
        node("Conv", "x w", "c"),
        node("Relu", "c", "r"),
        node("Transpose", "r", "t", perm=[0, 1, 3, 2]),
        node("MatMul", "t r", "m"),
        node("Sigmoid", "m", "s"),
        node("Mul", "m s"),
    ]
    model, _ = case(nodes, w=random(4, 4, 1, 1))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(lutra.folder / "saved.onnx")
    expected = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"x": X})
    assert any(each.domain for each in onnx.load(lutra.folder / "saved.onnx").graph.node)
    lutra.compile(lutra.folder / "saved.onnx")
    assert_match(lutra.run([X]), expected)


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("made", "x", "message"),
    [
        (squeezing_branch(), random(3, 2, 2), "takes the branch whose rank was compiled"),
        (squeezing_all(3), random(1, 1, 4, 5), "keeps axis 0, so its size is not 1; --shape"),
    ],
)
def test_a_run_never_has_another_rank_than_the_program(lutra, made, x, message):
    lutra.compile(made[0])
    assert message in lutra.refuse("run", "p.lutra", *lutra.input_flags([x]), "-o", "out")


@pytest.mark.bad_input
def test_a_refusal_has_one_short_line_for_each_kind_of_fault(lutra):
    nodes = [node("acme.Glow", f"v{at}", f"v{at + 1}") for at in range(200)]
    nodes += [
        node("Cast", "x", "v0", to=onnx.TensorProto.FLOAT8E5M2),
        node("org.pytorch.aten.ATen", "v200", "a" * 999),
    ]
    error = lutra.refuse_model(make_model(nodes, {"x": X}, outputs="a" * 999))
    assert error.partition("model.onnx: ")[2].splitlines() == [
        "3 kinds of node cannot be compiled:",
        "  Cast 'v0': element type FLOAT8E5M2 is not supported",
        "  acme.Glow 'v1', 'v2', 'v3', ... (200 nodes): unsupported operator; "
        "--custom-op acme.Glow leaves it to the app",
        f"  org.pytorch.aten.ATen '...{'a' * 60}': unsupported operator; "
        "export the module with lutra.export instead",
    ]
