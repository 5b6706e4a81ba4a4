"""`lutra run` and `lutra bench`: their inputs, outputs and options."""

import json
import os
import pty
import subprocess

import numpy as np
import pytest
from harness import CAT, COMMAND, UPSCALE, assert_match, make_model, node, random
from pictures import deep_png
from PIL import Image

pytestmark = pytest.mark.bad_input

SUBTRACT = make_model([node("Sub", "a b")], {"a": ["n"], "b": ["n"]})
PHOTO = Image.open(CAT).crop((100, 100, 141, 133))


def identity(x):
    return make_model([node("Identity", "x")], {"x": x})


def run_file(lutra, name, *options):
    lutra.succeed("run", "p.lutra", "-i", name, "-o", "out", *options)
    return np.load(lutra.folder / "out/output_0.npy")


def refuse_file(lutra, name):
    return lutra.refuse("run", "p.lutra", "-i", name, "-o", "out")


@pytest.mark.parametrize(
    "flags",
    [
        ["-i", "input_0.npy", "input_1.npy"],
        ["-i", "b=input_1.npy", "-i", "a=input_0.npy"],
        ["-i", "input_1.npy", "-i", "a=input_0.npy"],
    ],
)
def test_inputs_go_in_order_unless_named(lutra, flags):
    lutra.compile(SUBTRACT)
    a, b = random(2, 5)
    lutra.input_flags([a, b])
    lutra.succeed("run", "p.lutra", *flags, "-o", "new/folder")
    assert_match([np.load(lutra.folder / "new/folder/output_0.npy")], [a - b], 0)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["input_0.npy"], "input 'b' is missing"),
        (["input_0.npy"] * 3, "one input too many"),
        (["a=input_0.npy"] * 2, "given twice"),
        (["c=input_0.npy"], "no input 'c'; the inputs are a, b"),
        (["input_0.npy", "absent.npy"], "absent.npy: "),
        (["input_0.npy", "model.onnx"], "not a .npy, PNG, JPEG"),
        (["input_0.npy", "input_1.npy"], "sub 'y': shapes [5] and [4] do not broadcast"),
        (["input_0.npy", "input_2.npy"], "input 'b' is int64, expected float32"),
        (["input_0.npy", "input_3.npy"], "input 'b' has rank 2"),
        (["input_0.npy", "input_4.npy"], "float64"),
        (["input_0.npy", CAT], "not a picture"),
    ],
)
def test_wrong_inputs(lutra, files, cause):
    lutra.compile(SUBTRACT)
    lutra.input_flags([random(5), random(4), np.arange(5), random(5, 1), np.zeros(5)])
    assert cause in lutra.refuse("run", "p.lutra", "-i", *files, "-o", "out")


@pytest.mark.parametrize(
    "array",
    [
        *(
            np.arange(24).reshape(2, 3, 4).astype(code)
            for code in ["f4", "f2", "i1", "u1", "i4", "i8", "?"]
        ),
        np.asfortranarray(random(3, 4, 5)),
        np.array(2.5, np.float32),
        np.zeros((2, 0), np.float32),
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_arrays_round_trip(lutra, array):
    lutra.compile(identity(array))
    for version, order in [((1, 0), "<"), ((2, 0), ">"), ((3, 0), "<")]:
        with open(lutra.folder / "x.npy", "wb") as file:
            np.lib.format.write_array(file, array.astype(array.dtype.newbyteorder(order)), version)
        assert_match([run_file(lutra, "x.npy")], [array], 0)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("x.png", "RGB", {}),
        ("x.png", "RGBA", {}),
        ("x.png", "P", {}),
        ("x.png", "L", {}),
        ("x.png", "1", {}),
        ("x.jpg", "RGB", {"progressive": True}),
        ("x.jpg", "L", {}),
    ],
)
def test_pictures_go_in_and_come_out(lutra, name, mode, options):
    lutra.compile(identity(["n", 3, "h", "w"]))
    PHOTO.convert(mode).save(lutra.folder / name, **options)
    pixels = np.asarray(Image.open(lutra.folder / name).convert("RGB"))
    planes = pixels.transpose(2, 0, 1)[None].astype(np.float32)
    assert_match([run_file(lutra, name)], [planes / 255], 0)
    assert_match([run_file(lutra, name, "--white", 255)], [planes], 0)
    np.testing.assert_array_equal(Image.open(lutra.folder / "out/output_0.png"), pixels)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_float_input_gets_all_16_bits(lutra, channels):
    samples = np.random.default_rng(0).integers(0, 65536, (6, 7, channels))
    (lutra.folder / "x.png").write_bytes(deep_png(samples))
    lutra.compile(identity([1, 6, 7, channels]))
    assert_match([run_file(lutra, "x.png")], [np.float32(samples[None] / 65535)], 0)
    assert_match([run_file(lutra, "x.png", "--white", 65535)], [np.float32(samples[None])], 0)
    rounded = np.uint8(np.rint(samples[None] / 257))
    lutra.compile(identity(rounded))
    assert_match([run_file(lutra, "x.png")], [rounded])


def test_a_picture_takes_the_layout_that_the_input_declares(lutra):
    PHOTO.save(lutra.folder / "x.png")
    interleaved = np.asarray(PHOTO)[None]
    grey = np.asarray(PHOTO.convert("L"))[None]
    for expected in (interleaved, grey):
        lutra.compile(identity(expected))
        assert_match([run_file(lutra, "x.png")], [expected])


def test_a_list_of_boxes_is_not_saved_as_a_picture(lutra):
    lutra.compile(identity([1, 100, 4]))
    lutra.run([random(1, 100, 4)])
    assert [path.name for path in (lutra.folder / "out").iterdir()] == ["output_0.npy"]


@pytest.mark.parametrize("name", ["x.npy", "x.png", "x.jpg"])
def test_truncated_inputs(lutra, name):
    lutra.compile(identity([1, 3, "h", "w"]))
    path = lutra.folder / name
    np.save(path, random(1, 3, 9, 9)) if name == "x.npy" else PHOTO.save(path)
    whole = path.read_bytes()
    for size in [0, 2, 7, 9, 20, 100, len(whole) // 2, len(whole) - 20]:
        path.write_bytes(whole[:size])
        assert refuse_file(lutra, name).startswith(f"lutra: {name}: ")


def test_a_file_that_is_not_a_program_is_named(lutra):
    lutra.compile(SUBTRACT)
    whole = (lutra.folder / "p.lutra").read_bytes()
    model = (lutra.folder / "model.onnx").read_bytes()
    for content, cause in [(b"", "empty"), (whole[:-1], "truncated"), (model, "lutra compile")]:
        (lutra.folder / "bad").write_bytes(content)
        for arguments in (["run", "bad", "-o", "out"], ["bench", "bad"], ["inspect", "bad"]):
            message = lutra.refuse(*arguments)
            assert message.startswith("lutra: bad: ")
            assert cause in message


def test_an_absent_backend_falls_back_unless_strict(lutra):
    lutra.compile(identity([2]))
    arguments = [
        "run",
        "p.lutra",
        *lutra.input_flags([random(2)]),
        "-o",
        "out",
        "--backend",
        "coreml",
    ]
    assert "no coreml backend" in lutra.refuse(*arguments, "--strict")
    result = lutra.call(*arguments)
    assert result.returncode == 0
    assert "using the CPU" in result.stderr


def test_the_memory_budget_is_kept(lutra):
    lutra.compile(UPSCALE / "upscale.onnx")
    PHOTO.save(lutra.folder / "x.png")
    arguments = ["run", "p.lutra", "-i", "x.png", "-o", "out", "--memory-budget"]
    assert "the budget is 65536" in lutra.refuse(*arguments, "64K")
    lutra.succeed(*arguments, "512M")


def test_bench_reports_times_memory_and_placement(lutra):
    lutra.compile(UPSCALE / "upscale.onnx")
    PHOTO.save(lutra.folder / "x.png")
    arguments = ["bench", "p.lutra", "-i", "x.png", "--runs", 3, "--threads", 2]
    report = json.loads(lutra.succeed(*arguments, "--json"))
    assert min(report["median_ms"], report["load_ms"], report["peak_bytes"]) > 0
    assert (report["runs"], report["threads"]) == (3, 2)
    assert report["placement"] == {"cpu": len(lutra.operators())}
    assert "conv2d+prelu" in [step["ops"] for step in report["profile"]]
    assert "conv_gemm" not in lutra.succeed(*arguments, "--isa", "reference")


def test_fp16_is_used_only_when_asked_for(lutra):
    lutra.compile(UPSCALE / "upscale.onnx")
    PHOTO.save(lutra.folder / "x.png")
    arguments = ["bench", "p.lutra", "-i", "x.png", "--runs", "1", "--json"]
    usual = json.loads(lutra.succeed(*arguments))["isa"]
    asked = json.loads(lutra.succeed(*arguments, "--fp16"))["isa"]
    assert "fp16" not in usual
    assert asked in (usual, f"{usual}-fp16")


def test_long_work_shows_progress_only_at_a_terminal(lutra):
    lutra.compile(UPSCALE / "upscale.onnx")
    arguments = ["bench", "p.lutra", "-i", "x.png", "--threads", "1"]
    PHOTO.save(lutra.folder / "x.png")
    assert lutra.call(*arguments).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run([*COMMAND, *arguments], cwd=lutra.folder, stderr=terminal, check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert b"timing (1 s)" in shown.read(1000)


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "launch",
        "compile m.onnx",
        "compile m.onnx -o p --shape x",
        "compile m.onnx -o p --shape x=1xx3",
        "compile m.onnx -o p --shape x=9:2",
        "compile m.onnx -o p --rename a=b --rename a=c",
        "run p -o out --threads 0",
        "run p -o out --isa mmx",
        "run p -o out --backend tpu",
        "bench p --memory-budget lots",
        "bench p --memory-budget -5",
    ],
)
def test_wrong_usage_is_status_2(lutra, arguments):
    result = lutra.call(*arguments.split())
    assert result.returncode == 2
    assert result.stderr
