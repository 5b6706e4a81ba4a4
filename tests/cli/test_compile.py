"""`lutra compile` and `lutra inspect`."""

import numpy as np
import onnx
import pytest
from harness import UPSCALE, assert_match, make_model, node, random, run_onnxruntime

pytestmark = pytest.mark.bad_input

RELU = make_model([node("Relu", "x")], {"x": [1, 3, "h", "w"]})


def test_batch_norm_and_shape_arithmetic_fold_away(lutra):
    nodes = [
        node("Conv", "x w", "c"),
        node("BatchNormalization", "c scale bias mean variance", "n"),
        node("Shape", "n", "s", end=2),
        node("Concat", "s rest", "target", axis=0),
        node("Reshape", "n target"),
    ]
    weights = dict(zip(["scale", "bias", "mean"], random(3, 4), strict=True))
    weights |= {"w": random(4, 3, 3, 3), "variance": np.abs(random(4)), "rest": [-1]}
    model = make_model(nodes, {"x": [1, 3, "h", "w"]}, weights)
    lutra.compile(model)
    assert lutra.operators() == ["transpose", "conv2d", "reshape", "transpose"]
    x = random(1, 3, 7, 9)
    assert_match(lutra.run([x]), run_onnxruntime(model, {"x": x}))


def test_inspect_shows_the_signature_and_graph(lutra):
    lutra.compile(RELU, "--rename", "x=image", "--rename", "y=out", "--shape", "image=1x3x2:9x5")
    method = lutra.method()
    assert method["name"] == "forward"
    assert method["inputs"][0] | {"name": "image", "shape": [1, 3, None, 5]} == method["inputs"][0]
    assert [output["name"] for output in method["outputs"]] == ["out"]
    assert "float32 1x3x2:9x5" in lutra.succeed("inspect", "p.lutra")


def test_shape_bounds_and_lists_are_enforced(lutra):
    lutra.compile(RELU, "--shape", "x=1x3x2:4x2:4,1x3x8x8")
    for size in [(2, 4), (8, 8)]:
        assert lutra.run([random(1, 3, *size)])[0].shape == (1, 3, *size)
    assert lutra.refuse("run", "p.lutra", *lutra.input_flags([random(1, 3, 8, 4)]), "-o", "o") == (
        "lutra: input 'x' has shape [1, 3, 8, 4], expected 1x3x2:4x2:4 or 1x3x8x8"
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--shape", "z=1x3x4x4"], "no input 'z'"),
        (["--shape", "x=1x4x4x4"], "does not fit the model's"),
        (["--shape", "x=3x4x4"], "does not fit the model's"),
        (["--rename", "z=a"], "no input or output 'z'"),
    ],
)
def test_options_must_suit_the_model(lutra, options, cause):
    assert cause in lutra.refuse_model(RELU, *options)


def test_an_input_of_unknown_rank_needs_a_shape(lutra):
    model = make_model([node("Relu", "x")], {"x": None})
    assert "--shape" in lutra.refuse_model(model)
    lutra.compile(model, "--shape", "x=?")
    assert lutra.run([random(5)])[0].shape == (5,)


def test_an_output_may_be_an_input_or_a_weight(lutra):
    lutra.compile(make_model([], {"x": [3]}, {"w": random(2)}, "x w x"))
    assert_match(lutra.run([random(3)]), [random(3), random(2), random(3)], 0)


def test_every_fault_is_listed_at_once(lutra):
    nodes = [
        node("Mystery", "x", "a", name="first"),
        node("Relu", "a", "b", name="second", slope=2.0),
        node("Mystery", "b", "c", name="third"),
        node("Pad", "c x", "d", name="fourth", mode="mirror"),
        node("com.example.Warp", "d", "y"),
        node("Unused", "x", "nowhere"),
    ]
    assert lutra.refuse_model(make_model(nodes, {"x": [2]})).split("\n  ") == [
        "lutra: model.onnx: 4 kinds of node cannot be compiled:",
        "Mystery 'first', 'third': unsupported operator; --custom-op Mystery leaves it to the app",
        "Relu 'second': attribute 'slope' is not supported",
        "Pad 'fourth': attribute 'mode' = 'mirror' is not supported",
        "com.example.Warp 'y': unsupported operator; "
        "--custom-op com.example.Warp leaves it to the app",
    ]


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (node("Conv", "x w"), "input has 4 channels, weight expects 3"),
        (node("Conv", "x"), "input 1 is missing"),
        (node("Conv", "x w", strides=[0, 1]), "'strides' is 0"),
        (node("Conv", "x w", strides=[1]), "'strides' does not suit"),
        (node("Conv", "x w", kernel_shape=[5, 5]), "'kernel_shape' is [5, 5]"),
        (node("Conv", "x w", group=1.5), "'group' is FLOAT, expected INT"),
        (node("ConvTranspose", "x w", group=0), "0 groups"),
        (node("MaxPool", "x", kernel_shape=[9, 9]), "too small"),
        (node("Relu", "x", "z y"), "output 1 is not supported"),
        (node("Einsum", "x w", equation="abcd,ab->a"), "does not suit an input of rank 4"),
        (node("Einsum", "x", equation="abcd->ae"), "'e' is repeated, or in no input"),
        (node("Einsum", "x", equation="a..b"), "not letters"),
        (node("GatherElements", "x w"), "indices is float32"),
        (node("GridSample", "x w"), "grid has shape"),
        (node("LSTM", "x w w"), "input has rank 4"),
        (node("GRU", "x w w", activations=["Relu", "Relu"]), "must be Sigmoid, Tanh"),
        (node("TopK", "x w", "y i"), "does not have size 1"),
        (node("Where", "x x x"), "the condition is float32"),
        (node("Add", "x w"), "do not broadcast"),
        (node("Relu", "x w"), "input 1 is not supported"),
        (node("Softmax", "x", axis=4), "axis 4 is out of range"),
        (node("Transpose", "x", perm=[0, 0, 1, 2]), "repeated"),
        (node("Cast", "x", to=14), "COMPLEX64 is not supported"),
        (node("Concat", "x x"), "'axis' is missing"),
    ],
)
def test_a_bad_node_is_named(lutra, faulty, cause):
    faulty.name = "culprit"
    message = lutra.refuse_model(
        make_model([faulty], {"x": [1, 4, 5, 5]}, {"w": random(2, 3, 3, 3)})
    )
    assert f"{faulty.op_type} 'culprit': " in message
    assert cause in message


@pytest.mark.parametrize("opset", [6, 99])
def test_an_unknown_opset_is_refused(lutra, opset):
    assert f"opset {opset}" in lutra.refuse_model(make_model([], {"y": [1]}, opset=opset))


def test_a_weight_must_hold_what_its_shape_needs(lutra):
    model = make_model([node("Add", "x w")], {"x": [1]}, {"w": random(4)})
    model.graph.initializer[0].dims[0] = 1 << 30
    assert "weight 'w': it holds 16 bytes" in lutra.refuse_model(model)


def test_an_unused_custom_operator_is_refused(lutra):
    dead = make_model([node("Relu", "x"), node("acme.Op", "x", "unused")], {"x": [1]})
    for name in ("acme.Typo", "acme.Op"):
        assert f"--custom-op {name} is unused" in lutra.refuse_model(dead, "--custom-op", name)
    onnx.save(make_model([node("acme.Op", "x")], {"x": [1]}), lutra.folder / "other.onnx")
    lutra.succeed("compile", "model.onnx", "other.onnx", "-o", "p.lutra", "--custom-op", "acme.Op")


def test_a_custom_operator_wins_over_the_models_function(lutra):
    model = make_model([node("acme.Op", "x")], {"x": [1]})
    body = [node("Neg", "x")]
    model.functions.append(
        onnx.helper.make_function("acme", "Op", ["x"], ["y"], body, model.opset_import)
    )
    lutra.compile(model, "--custom-op", "acme.Op")
    assert lutra.operators() == ["custom"]


class TestExternalData:
    @pytest.fixture
    def model(self, lutra):
        model = make_model(
            [node("Sub", "a b", "c"), node("Add", "x c")],
            {"x": [300]},
            {"a": random(300), "b": random(1, 300)},
        )
        (lutra.folder / "inner").mkdir()
        path = lutra.folder / "inner/model.onnx"
        onnx.save(model, path, save_as_external_data=True, location="weights.bin")
        return path

    def test_is_read_from_beside_the_model(self, lutra, model):
        lutra.compile(model)
        assert_match(lutra.run([np.zeros(300, np.float32)]), [random(300) - random(1, 300)], 0)

    def test_truncated_or_missing(self, lutra, model):
        weights = model.with_name("weights.bin")
        weights.write_bytes(weights.read_bytes()[:-1])
        assert "weights.bin is truncated" in lutra.refuse_model(model)
        weights.unlink()
        assert "No such file" in lutra.refuse_model(model)

    def test_may_not_leave_the_folder(self, lutra, model):
        outside = model.with_name("weights.bin").rename(lutra.folder / "weights.bin")
        proto = onnx.load(model, load_external_data=False)
        for location in ["../weights.bin", "a/../../weights.bin", str(outside)]:
            proto.graph.initializer[0].external_data[0].value = location
            model.write_bytes(proto.SerializeToString())
            assert "not inside the model's folder" in lutra.refuse_model(model)

    def test_a_link_may_lead_only_where_the_model_does(self, lutra, model):
        (lutra.folder / "blobs").mkdir()

        def move_to_blobs(path):
            path.symlink_to(path.rename(lutra.folder / "blobs" / f"blob{path.suffix}"))

        move_to_blobs(model.with_name("weights.bin"))
        assert "'weights.bin' is not inside the model's folder" in lutra.refuse_model(model)
        move_to_blobs(model)
        lutra.compile(model)


def test_a_file_that_is_not_a_model_is_named(lutra):
    whole = (UPSCALE / "upscale.onnx").read_bytes()
    lutra.compile(RELU)
    contents = {
        b"": "the file is empty",
        whole[:1000]: "truncated",
        whole[:-3]: "truncated",
        b"just some text\n": "not an ONNX model",
        b"PK\x03\x04": "zip archive",
        (lutra.folder / "p.lutra").read_bytes(): "already a Lutra program",
    }
    for content, cause in contents.items():
        (lutra.folder / "bad.onnx").write_bytes(content)
        message = lutra.refuse("compile", "bad.onnx", "-o", "q.lutra")
        assert message.startswith("lutra: bad.onnx: ")
        assert cause in message
    assert "No such file" in lutra.refuse("compile", "absent.onnx", "-o", "q.lutra")
    assert "lutra: .: " in lutra.refuse("compile", ".", "-o", "q.lutra")


def test_a_failure_keeps_the_old_program_and_the_model(lutra):
    lutra.compile(RELU)
    before = (lutra.folder / "p.lutra").read_bytes()
    assert "overwrite the model" in lutra.refuse("compile", "model.onnx", "-o", "model.onnx")
    assert "cannot write" in lutra.refuse("compile", "model.onnx", "-o", "p.lutra/inside")
    lutra.refuse_model(make_model([node("Mystery", "x")], {"x": [1]}))
    assert (lutra.folder / "p.lutra").read_bytes() == before
