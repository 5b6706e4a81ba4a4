""".tflite files, against LiteRT."""

import json
import re

import numpy as np
import pytest
from harness import CASES as OUTSIDE
from harness import assert_match, floats, needs_cases, random
from PIL import Image
from tflite_cases import CASES, IMAGE, MEDIAPIPE, build, described, sliding, transposed_with_bias
from tflite_models import SAME, Model, OpResolverType, Subgraph, ints, run_litert


def compile_model(lutra, model, *options):
    return lutra.compile(model.save(lutra.folder), *options)


def metadata_of(lutra):
    return json.loads(lutra.succeed("inspect", "p.lutra", "--json"))["metadata"]


@pytest.mark.parametrize("options", [[], ["--no-optimize"]], ids=["optimized", "as imported"])
@pytest.mark.parametrize("name", CASES)
def test_matches_litert(lutra, name, options):
    model = build(CASES[name])
    compile_model(lutra, model, *options)
    expected = run_litert(model.to_bytes(), model.examples)
    for position, (got, want) in enumerate(zip(lutra.run(model.examples), expected, strict=True)):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), position
        # Integers differ by their last rounding, and a dynamic layer rounds each row by itself.
        tolerances = {"int16_and_int4": 1.1e-3, "dynamic_range": 0.02 * np.abs(want).max()}
        tolerance = 1 if want.dtype in (np.int8, np.uint8) else tolerances.get(name, 2e-5)
        np.testing.assert_allclose(
            got.astype(float), want, rtol=1e-5, atol=tolerance, err_msg=str(position)
        )


@pytest.mark.parametrize("name", ["int8", "uint8"])
def test_quantized_layers_stay_integers(lutra, name):
    compile_model(lutra, build(CASES[name]))
    operators = set(lutra.operators())
    assert {"int_conv2d", "int_linear", "int_add", "int_mul", "int_table"} <= operators
    assert not {"conv2d", "linear", "add", "mul", "sigmoid"} & operators


def test_dynamic_range_weights_stay_bytes(lutra):
    model = build(CASES["dynamic_range"])
    compile_model(lutra, model)
    assert "dynamic_linear" in lutra.operators()
    assert (lutra.folder / "p.lutra").stat().st_size < 1.2 * len(model.to_bytes())


def test_mediapipes_transposed_convolution(lutra):
    compile_model(lutra, build(transposed_with_bias))
    builtin = build(lambda m: transposed_with_bias(m, "TRANSPOSE_CONV"))
    assert_match(lutra.run([IMAGE]), run_litert(builtin.to_bytes(), [IMAGE]))


def test_mediapipes_pooling_keeps_the_first_of_equals(lutra):
    model = build(MEDIAPIPE["pool_and_unpool"])
    compile_model(lutra, model)
    padded = np.pad(model.examples[0], [(0, 0), (0, 1), (0, 0), (0, 0)], constant_values=-99)
    windows = padded.reshape(2, 4, 2, 3, 2, 4).transpose(0, 1, 3, 5, 2, 4).reshape(2, 4, 3, 4, 4)
    alone = np.where(np.arange(4) == windows.argmax(-1)[..., None], windows, 0)
    unpooled = alone.reshape(2, 4, 3, 4, 2, 2).transpose(0, 1, 4, 2, 5, 3).reshape(padded.shape)
    indices = windows.argmax(-1).astype(np.float32) + np.float32(0.1)
    assert_match(lutra.run(model.examples), [windows.max(-1), indices, unpooled], 0)


def enlarger(**declared):
    """Its sizes come from SHAPE, as a converter writes them when they are open."""
    m = Model()
    x = m.input(random(1, 4, 4, 4), name="x", **declared)
    shape = m.add("SHAPE", x, into=m.tensor("int32"), Shape={"outType": 2})
    doubled = m.add("MUL", shape, ints(1, 2, 2, 1), into=m.tensor("int32"), Mul={})
    return m.gives(
        m.add("TRANSPOSE_CONV", doubled, random(4, 3, 3, 4), x, TransposeConv=sliding(SAME, 2, 2))
    )


@pytest.mark.parametrize(
    ("declared", "options"),
    [({"shapeSignature": [-1, -1, -1, 4]}, []), ({}, ["--shape", "x=?x1:9x1:9x4"])],
)
def test_open_sizes(lutra, declared, options):
    model = enlarger(**declared)
    compile_model(lutra, model, *options)
    for x in (IMAGE, random(1, 1, 3, 4)):
        assert_match(lutra.run([x]), run_litert(model.to_bytes(), [x]))


def test_an_open_batch_still_has_a_size_to_time(lutra):
    compile_model(lutra, enlarger(shapeSignature=[-1, 4, 4, 4]))
    assert "median" in lutra.succeed("bench", "p.lutra", "--runs", "1")
    assert lutra.run([random(3, 4, 4, 4)])[0].shape == (3, 8, 8, 4)


def test_signatures_are_methods(lutra):
    m = Model()
    for key, subgraph, op in (("encode", m, "NEG"), ("decode", Subgraph(m), "SQUARE")):
        subgraph.gives(subgraph.add(op, subgraph.input(floats(0, 0))))
        m.sign(key, subgraph, "x", "y")
    compile_model(lutra, m, "--rename", "decode.x=codes")
    methods = json.loads(lutra.succeed("inspect", "p.lutra", "--json"))["methods"]
    assert [(each["name"], each["inputs"][0]["name"]) for each in methods] == [
        ("encode", "x"),
        ("decode", "codes"),
    ]
    assert_match(lutra.run([floats(3, -4)], "--method", "decode"), [floats(9, 16)])


@pytest.mark.parametrize(
    ("dtype", "scaled", "option", "expected", "step"),
    [
        (np.float32, None, "image", lambda x: (x - [100, 110, 120]) / 50, 0),
        (np.float32, None, "0:mean=0.5", lambda x: x / 255 - 0.5, 0),
        (
            np.int8,
            (0.025, -9),
            "serving_default_image:0",
            lambda x: (x - [100, 110, 120]) / 50,
            0.025,
        ),
        (np.uint8, (0.5, 28), "image", lambda x: (x - 28) / 2, 0),
    ],
)
def test_metadata_normalizes_an_image(lutra, dtype, scaled, option, expected, step):
    compile_model(lutra, described(dtype, scaled), "--image-input", option)
    pixels = np.random.default_rng(0).integers(0, 256, (6, 5, 3), np.uint8)
    Image.fromarray(pixels).save(lutra.folder / "x.png")
    lutra.succeed("run", "p.lutra", "-i", "x.png", "-o", "out")
    np.testing.assert_allclose(
        lutra.outputs()[0][0], expected(pixels.astype(float)), atol=step / 2 + 1e-5
    )


def test_metadata_gives_the_program_its_labels(lutra):
    compile_model(lutra, described(np.uint8, (0.1, 7)), "--metadata", "name=Mine")
    expected = {
        "labels": "cat\nd\u00f6g",
        "name": "Mine",
        "image.scale": "0.1",
        "image.zero_point": "7",
    }
    assert metadata_of(lutra) == expected


def test_the_options_of_compile(lutra):
    m = Model()
    x, last = m.input(random(1, 8, 8, 32), name="x"), m.input(random(1, 8, 8, 64), name="last")
    y = m.add("CONV_2D", x, random(64, 1, 1, 32), random(64), Conv2D=sliding(SAME))
    m.gives(m.add("ADD", y, last, into=m.tensor(name="sum"), Add={}))
    compile_model(lutra, m, "--state", "last=sum", "--weights", "int4", "--dtype", "x=float16")
    assert {"read_state", "dynamic_linear"} <= set(lutra.operators())
    want = run_litert(m.to_bytes(), [m.examples[0], 0 * m.examples[1]])[0]
    got = lutra.run([m.examples[0].astype(np.float16)])[0]
    assert np.linalg.norm(got - want) < 0.15 * np.linalg.norm(want)


def test_the_app_may_supply_an_operator(lutra):
    m = Model()
    m.gives(m.add("Vignette", m.input(IMAGE), into=m.tensor("int32", [5]), custom=b"abc"))
    line = lutra.refuse_model(m.save(lutra.folder))
    assert line.endswith(
        "Vignette 't1': unsupported operator; --custom-op Vignette leaves it to the app"
    )
    compile_model(lutra, m, "--custom-op", "Vignette")
    assert re.search(r"custom.*Vignette.*int32\[5\]", lutra.succeed("inspect", "p.lutra"))


def damaged(change):
    model = build(CASES["convolutions"])
    change(model)
    return model


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda m: m.table.operators[0].inputs.__setitem__(1, 99),
            "CONV_2D 't3': there is no tensor 99",
        ),
        (
            lambda m: setattr(m.table.operators[1], "opcodeIndex", 77),
            "operator 1: there is no operator code 77",
        ),
        (lambda m: setattr(m.table.tensors[1], "buffer", 88), "tensor 't1': there is no buffer 88"),
        (
            lambda m: m.table.tensors[1].shape.__setitem__(0, 50),
            "holds 480 bytes, and its shape needs 4800",
        ),
        (
            lambda m: setattr(m.table.tensors[0], "type", 5),
            "input 't0': element type STRING is not",
        ),
        (lambda m: m.table.operators.append(m.table.operators[0]), "tensor 't3' is written twice"),
        (lambda m: m.add("WHILE", 0, While={}), "subgraphs nest more than 32 deep|unfold to over"),
        (lambda m: m.add("FlexErf", 0), "FlexErf .*without SELECT_TF_OPS"),
        (lambda m: m.add("SVDF", 0), "SVDF 't.*': unsupported operator"),
        (lambda m: setattr(m.root, "version", 4), "version 4 of the .tflite format"),
    ],
)
def test_refuses_a_damaged_model(lutra, change, message):
    result = lutra.call("compile", damaged(change).save(lutra.folder), "-o", "p.lutra")
    assert result.returncode == 1
    assert re.search(message, result.stderr), result.stderr


@pytest.mark.bad_input
def test_refuses_a_truncated_file(lutra):
    whole = build(CASES["convolutions"]).to_bytes()
    for length in (8, 100, len(whole) // 2, len(whole) - 9):
        (lutra.folder / "cut.tflite").write_bytes(whole[:length])
        assert "truncated or damaged" in lutra.refuse_model(lutra.folder / "cut.tflite")


@needs_cases
@pytest.mark.parametrize(
    "name", ["face_landmark", "selfie_segmentation", "face_detection_full_range_sparse"]
)
def test_published_files(lutra, name):
    file = OUTSIDE / f"tflite/{name}.tflite"
    lutra.compile(file)
    x = np.abs(random(1, *[256 if name.startswith("selfie") else 192] * 2, 3)).clip(0, 1)
    assert_match(lutra.run([x]), run_litert(file.read_bytes(), [x], OpResolverType.AUTO), 1e-3)
