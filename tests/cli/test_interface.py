"""Control of a program's interface, and what `compile` and `inspect` tell about it."""

import json
import re
import subprocess

import numpy as np
import onnx
import pytest
from harness import assert_match, make_model, node, random, run_onnxruntime

pytestmark = pytest.mark.bad_input

WEIGHT = random(64, 64)
X = random(2, 64)


def layer(activation, weight=WEIGHT):
    nodes = [node("MatMul", "x w", "h", name="dense"), node(activation, "h", name="act")]
    return make_model(nodes, {"x": ["n", 64]}, {"w": weight})


def inspect(lutra, program="p.lutra"):
    return json.loads(lutra.succeed("inspect", program, "--json"))


def test_dtypes_are_cast_at_the_edges(lutra):
    model = make_model([node("Div", "x two")], {"x": [3]}, {"two": np.float32(2)})
    lutra.compile(model, "--rename", "x=bytes", "--dtype", "bytes=uint8", "--dtype", "y=float16")
    assert_match(lutra.run([np.uint8([1, 2, 255])]), [np.float16([0.5, 1, 127.5])], 0)
    assert "is float32, expected uint8" in lutra.refuse(
        "run", "p.lutra", *lutra.input_flags([random(3)]), "-o", "o"
    )
    assert "no input or output 'z'" in lutra.refuse_model(model, "--dtype", "z=int8")
    assert lutra.call("compile", "model.onnx", "-o", "q", "--dtype", "x=double").returncode == 2


def test_an_output_must_have_its_declared_dtype(lutra):
    model = layer("Relu")
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.INT32
    assert "output 'y' is declared int32, and is float32" in lutra.refuse_model(model)


@pytest.mark.parametrize("renames", [["a=b"], ["a=y"], ["y=z"], ["a=n", "z=n"]])
def test_names_may_not_collide(lutra, renames):
    model = make_model([node("Add", "a b"), node("Neg", "y", "z")], {"a": X, "b": X}, outputs="y z")
    flags = [word for rename in renames for word in ("--rename", rename)]
    assert "would both be named" in lutra.refuse_model(model, *flags)


def test_names_may_be_swapped(lutra):
    lutra.compile(
        make_model([node("Sub", "a b")], {"a": X, "b": X}), "--rename", "a=b", "--rename", "b=a"
    )
    assert [each["name"] for each in lutra.method()["inputs"]] == ["b", "a"]
    assert_match(lutra.run([X, 3 * X]), [-2 * X])


def test_the_first_shape_is_the_default(lutra):
    assert "for [5, 64]" in lutra.compile(layer("Relu"), "--shape", "x=5x64,9x64")
    report = json.loads(lutra.succeed("bench", "p.lutra", "--runs", 1, "--json"))
    assert report["profile"][0]["shape"] == [5, 64]
    assert "is missing" in lutra.refuse("run", "p.lutra", "-o", "o")
    lutra.compile(layer("Relu"))
    assert "is missing" in lutra.refuse("bench", "p.lutra")


def test_metadata_and_identity(lutra):
    model = layer("Relu")
    onnx.helper.set_model_props(model, {"labels": "cat,dog", "note": "the model's"})
    lutra.compile(model, "--metadata", "note=a=b, é")
    facts = inspect(lutra)
    assert facts["metadata"] == {"labels": "cat,dog", "note": "a=b, é"}
    assert facts["compiler"] == lutra.succeed("--version").strip()
    listing = lutra.succeed("inspect", "p.lutra")
    assert all(text in listing for text in (facts["compiler"], facts["sha256"], "labels: cat,dog"))
    lutra.compile(model)
    assert inspect(lutra)["sha256"] != facts["sha256"]


class TestMethods:
    @pytest.fixture(autouse=True)
    def models(self, lutra):
        for name in ("Relu", "Tanh"):
            onnx.save(layer(name), lutra.folder / f"{name.lower()}.onnx")

    def test_share_their_weights(self, lutra):
        lutra.succeed("compile", "relu.onnx", "smooth=tanh.onnx", "-o", "p.lutra")
        assert inspect(lutra)["bytes"] < 1.2 * WEIGHT.nbytes
        for method, op in [("relu", "Relu"), ("smooth", "Tanh")]:
            assert_match(lutra.run([X], "--method", method), run_onnxruntime(layer(op), {"x": X}))

    def test_options_are_for_all_or_for_one(self, lutra):
        options = ["--shape", "x=1x64", "--shape", "tanh.x=7x64", "--rename", "relu.y=out"]
        lutra.succeed("compile", "relu.onnx", "tanh.onnx", "-o", "p.lutra", *options)
        assert [
            (method["inputs"][0]["shape"], method["outputs"][0]["name"])
            for method in inspect(lutra)["methods"]
        ] == [([1, 64], "out"), ([7, 64], "y")]

    def test_faults_name_the_model(self, lutra):
        def refusal(*arguments):
            return lutra.refuse("compile", *arguments, "-o", "p.lutra")

        assert "two methods are named 'relu'" in refusal("relu.onnx", "relu=tanh.onnx")
        assert "tanh.onnx: there is no input 'z'" in refusal(
            "relu.onnx", "tanh.onnx", "--shape", "tanh.z=1"
        )


class TestSeparateWeights:
    def compile(self, lutra, model, program):
        lutra.succeed("compile", lutra.save(model), "-o", program, "--weights-file", "all.weights")
        return (lutra.folder / "all.weights").stat().st_size

    def test_programs_share_one_file_as_it_grows(self, lutra):
        first = self.compile(lutra, layer("Relu"), "p.lutra")
        assert self.compile(lutra, layer("Tanh"), "q.lutra") == first
        assert self.compile(lutra, layer("Tanh", -WEIGHT), "r.lutra") == 2 * first
        assert inspect(lutra)["weights_file"] == "all.weights"
        assert inspect(lutra)["bytes"] < 1500
        assert_match(lutra.run([X]), [np.maximum(X @ WEIGHT, 0)])
        (lutra.folder / "r.lutra").replace(lutra.folder / "p.lutra")
        assert_match(lutra.run([X]), [np.tanh(X @ -WEIGHT)])

    def test_missing_moved_or_wrong(self, lutra):
        self.compile(lutra, layer("Relu"), "p.lutra")
        moved = (lutra.folder / "all.weights").rename(lutra.folder / "moved")
        assert "weights 'all.weights': cannot open" in lutra.refuse("inspect", "p.lutra")
        assert_match(lutra.run([X], "--weights-file", moved), [np.maximum(X @ WEIGHT, 0)])
        self.compile(lutra, layer("Relu", -WEIGHT), "q.lutra")
        assert "another program's: it fails its SHA-256" in lutra.refuse("inspect", "p.lutra")
        moved.write_bytes(moved.read_bytes()[:-64])
        assert "truncated" in lutra.refuse("inspect", "p.lutra", "--weights-file", moved)
        assert "moved: it is truncated" in lutra.refuse_model(
            layer("Relu"), "--weights-file", moved
        )

    def test_no_other_file_is_overwritten(self, lutra):
        model = lutra.folder / lutra.save(layer("Relu"))
        assert "not a file of weights" in lutra.refuse_model(model, "--weights-file", model)
        assert "a file each" in lutra.refuse_model(model, "--weights-file", "./p.lutra")


SPELLED_OUT = make_model(
    [
        node("Conv", "x w", "c", name="stem"),
        node("Mul", "c two", "m", name="scale"),
        node("Sigmoid", "m", "s", name="gate"),
        node("Mul", "m s", name='the "swish"\\'),
        node("Exp", "x", "unused"),
    ],
    {"x": [1, "c", 10, 10]},
    {"w": random(8, 5, 3, 3), "two": np.float32(2)},
)


def test_the_summary_says_what_happened(lutra):
    summary = lutra.compile(SPELLED_OUT, "--shape", "x=1x5x10x10")
    assert "5 in the model, 4 in the program" in summary
    assert "dead code x1, scale into layer x1, silu x1" in summary
    assert "weights   1.47 kB" in summary  # 8 * (5 * 3 * 3 + 1) floats
    assert "46.1 kFLOPs" in summary  # 2 * 8 * 8 * 8 * 5 * 3 * 3
    arena = json.loads(lutra.succeed("bench", "p.lutra", "--threads", 1, "--runs", 1, "--json"))
    assert f"an arena of {arena['peak_bytes'] / 1000:.3g} kB" in summary
    assert "input 'x' has no bound" in lutra.compile(SPELLED_OUT)


def test_no_optimize_keeps_the_nodes_and_the_result(lutra):
    x = random(1, 5, 10, 10)
    lutra.compile(SPELLED_OUT)
    optimized = lutra.run([x])
    lutra.compile(SPELLED_OUT, "--no-optimize")
    assert lutra.operators() == ["transpose", "conv2d", "transpose", "mul", "sigmoid", "mul"]
    assert_match(lutra.run([x]), optimized)


def test_errors_and_profiles_use_the_models_names(lutra):
    lutra.compile(SPELLED_OUT)
    flags = lutra.input_flags([random(1, 4, 10, 10)])
    assert "conv2d 'stem': input has 4" in lutra.refuse("run", "p.lutra", *flags, "-o", "o")
    flags = lutra.input_flags([random(1, 5, 10, 10)])
    profile = json.loads(lutra.succeed("bench", "p.lutra", *flags, "--runs", 1, "--json"))[
        "profile"
    ]
    assert ("conv2d+silu", "stem") in [(step["ops"], step["node"]) for step in profile]
    names = {each["name"] for each in lutra.method()["nodes"]}
    assert names <= {each.name for each in SPELLED_OUT.graph.node}


def test_graphviz_reads_the_graph(lutra):
    lutra.compile(SPELLED_OUT)
    drawn = subprocess.run(
        ["dot", "-Tsvg"],
        input=lutra.succeed("inspect", "p.lutra", "--dot"),
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert len(re.findall('class="edge"', drawn)) == 5
    assert ">the &quot;swish&quot;\\<" in drawn
