"""`--calibrate`: float models become int8, and stay close to ONNX Runtime's float results."""

import os
import pty
import re
import subprocess

import numpy as np
import onnx
import pytest
from harness import CAT, COMMAND, floats, make_model, node, random, run_onnxruntime
from PIL import Image
from quantized import (
    assert_one_int8_region,
    calibrate,
    classifier,
    cosine,
    fragile,
    layer,
    layer_weights,
    relative_error,
    samples,
    save_samples,
)

IMAGE = (1, 8, 12, 12)


def error_on(lutra, model, x):
    return relative_error(lutra.run([x])[0], run_onnxruntime(model, {"x": x})[0])


def one_conv(weights=None, after=(), shape=IMAGE):
    nodes = [layer("Conv", "x", "conv", pads=[1] * 4), *(after or [node("Identity", "conv")])]
    return make_model(nodes, {"x": shape}, layer_weights("conv", 8, 8, 3, 3) | (weights or {}))


def test_a_classifier_is_one_int8_region(lutra):
    model, (unseen, *arrays) = classifier(), samples(1, 3, 32, 32)
    report = calibrate(lutra, model, arrays)
    assert_one_int8_region(lutra)
    assert error_on(lutra, model, unseen) < 0.02
    # ReLUs are bounds, and the concat's inputs are made on its grid.
    assert lutra.operators().count("int_table") == 2
    assert "13 of 13 layers" in report

    held_out = arrays[-1]
    expected = cosine(lutra.run([held_out])[0], run_onnxruntime(model, {"x": held_out})[0])
    mean, worst = map(float, re.search(r"(\S+) on average, (\S+) at worst", report).groups())
    np.testing.assert_allclose([mean, worst], expected, atol=1e-6)


def test_open_sizes_stay_open(lutra):
    model = classifier(("n", 3, "h", "w"))
    calibrate(lutra, model, samples(1, 3, 32, 32) + samples(2, 3, 20, 45))
    assert not {"conv2d", "linear", "reduce_mean"} & set(lutra.operators())
    assert error_on(lutra, model, random(3, 3, 41, 26)) < 0.02


def test_a_sequence_model_is_one_int8_region(lutra):
    nodes = [
        layer("Conv", "x", "first", pads=[2, 2]),
        node("Gelu", "first", "a"),
        node("MaxPool", "a", "b", kernel_shape=[2], strides=[2]),
        layer("Conv", "b", "second", dilations=[2]),
        node("PRelu", "second slopes", "c"),
        node("ReduceMean", "c last", "d", keepdims=0),
        node("Gemm", "d head_w head_b", transB=1),
    ]
    weights = layer_weights("first", 16, 4, 5) | layer_weights("second", 20, 16, 3)
    weights |= layer_weights("head", 5, 20) | {"slopes": random(20, 1) / 4, "last": np.int64([2])}
    model, arrays = make_model(nodes, {"x": (1, 4, 64)}, weights), samples(1, 4, 64)
    calibrate(lutra, model, arrays)
    assert_one_int8_region(lutra)
    assert error_on(lutra, model, arrays[0]) < 0.03


@pytest.mark.parametrize(
    "after",
    [
        [node("Resize", "conv - twice", mode="linear")],
        [node("Resize", "conv - twice", "a"), node("Relu", "a")],
        [node("DepthToSpace", "conv", blocksize=2)],
        [node("Mul", "conv x", "a"), node("Sub", "a offsets")],
        [node("Softplus", "conv", "a"), node("Tanh", "a", "b"), node("Mul", "conv b")],
        [node("Relu", "conv", "a"), node("Concat", "a x conv", axis=1)],
    ],
    ids=["bilinear", "nearest", "shuffle", "arithmetic", "mish", "concat"],
)
def test_what_follows_a_layer_joins_its_region(lutra, after):
    model = one_conv({"twice": floats(1, 1, 2, 2), "offsets": random(8, 1, 1)}, after)
    arrays = samples(*IMAGE)
    calibrate(lutra, model, arrays)
    assert_one_int8_region(lutra)
    assert error_on(lutra, model, arrays[0]) < 0.04


def test_arithmetic_apart_from_layers_stays_in_float(lutra):
    after = [
        node("Softmax", "conv", "a"),
        node("Sqrt", "a", "b"),
        node("Shape", "conv", "sizes"),
        node("Cast", "sizes", "reals", to=onnx.TensorProto.FLOAT),
        node("ReduceMax", "reals", "side"),
        node("Mul", "conv side", "c"),
        node("Div", "c b"),
    ]
    model = one_conv(after=after, shape=(1, 8, "h", "w"))
    calibrate(lutra, model, samples(*IMAGE))
    assert {"int_conv2d", "softmax", "sqrt", "mul"} <= set(lutra.operators())
    assert error_on(lutra, model, random(1, 8, 30, 5) / 2) < 0.03


def test_scores_are_not_put_on_the_grid_of_boxes(lutra):
    after = [
        node("Mul", "conv pixels", "boxes"),
        node("Sigmoid", "conv", "scores"),
        node("Concat", "boxes scores", name="detections", axis=1),
    ]
    model, arrays = one_conv({"pixels": np.float32(320)}, after), samples(*IMAGE)
    assert "float     detections" in calibrate(lutra, model, arrays)
    (got,), (want,) = lutra.run(arrays[:1]), run_onnxruntime(model, {"x": arrays[0]})
    np.testing.assert_allclose(got[:, 8:], want[:, 8:], atol=0.03)


def test_a_percentile_ignores_outliers(lutra):
    model = one_conv(after=[node("Tanh", "conv", "a"), node("Conv", "a conv_w")])
    arrays = samples(*IMAGE, count=20)
    arrays[3][0, 0, 0, :2] = 400, -300
    errors = []
    for options in [("--percentile", 100), ("--percentile", 99.9)]:
        calibrate(lutra, model, arrays, "--floor", "none", *options)
        errors.append(error_on(lutra, model, arrays[0]))
    assert errors[1] < 0.06 < errors[0] / 4


def test_a_percentile_leaves_the_outputs_whole(lutra):
    model, arrays = one_conv(), np.sign(samples(*IMAGE))
    calibrate(lutra, model, arrays, "--percentile", 90)
    assert error_on(lutra, model, arrays[0]) < 0.02


def read_ranking(report):
    rows = re.findall(r"^  (\d\S+) +(float|int8) +\S+ +(\S+)$", report, re.MULTILINE)
    return [(name, kind, float(damage)) for damage, kind, name in rows]


def test_the_ranking_finds_the_fragile_layers(lutra):
    report = calibrate(lutra, fragile(), samples(*IMAGE), "--rank-layers", "--floor", "none")
    ranking = read_ranking(report)
    names, kinds, damages = zip(*ranking, strict=True)
    assert (set(names[:2]), set(names[2:])) == ({"middle", "last"}, {"first", "end"})
    assert set(kinds) == {"int8"}
    assert list(damages) == sorted(damages, reverse=True)
    assert damages[1] > 100 * damages[2]


def test_a_floor_keeps_only_the_worst_in_float(lutra):
    model, arrays = fragile(), samples(*IMAGE)
    ranking = read_ranking(calibrate(lutra, model, arrays, "--min-cosine", 0.999))
    assert {name for name, kind, _ in ranking if kind == "float"} - {"end"} == {"middle", "last"}
    assert [lutra.operators().count(op) for op in ("int_conv2d", "conv2d")] == [1, 2]
    for x in arrays:
        assert cosine(lutra.run([x])[0], run_onnxruntime(model, {"x": x})[0]) >= 0.999
    assert "0 of 4 layers" in calibrate(lutra, model, arrays, "--min-cosine", 1)
    assert "quantize" not in lutra.operators()


def test_layers_stay_in_float_by_name_and_their_weights_shrink(lutra):
    weights = layer_weights("wide", 256, 8, 1, 1) | layer_weights("narrow", 8, 256, 1, 1)
    nodes = [layer("Conv", "x", "wide"), layer("Conv", "wide", "narrow")]
    model, arrays = make_model(nodes, {"x": IMAGE}, weights, "narrow"), samples(*IMAGE)
    report = calibrate(lutra, model, arrays, "--keep-float", "nar*", "--weights", "fp16")
    assert "float     narrow" in report
    assert {"int_conv2d", "cast", "conv2d"} <= set(lutra.operators())
    assert error_on(lutra, model, arrays[0]) < 0.03


def test_pictures_go_through_the_programs_own_preprocessing(lutra):
    (lutra.folder / "photos").mkdir()
    cat = Image.open(CAT).convert("RGB")
    cat.save(lutra.folder / "photos/a.PNG")
    cat.rotate(90, expand=True).save(lutra.folder / "photos/b.jpg")
    (lutra.folder / "photos/labels.txt").write_text("cat")
    results = []
    for options in [(), ("--calibrate", "photos")]:
        lutra.compile(classifier(), "--image-input", "x:fit=crop:mean=0.5:std=0.05", *options)
        lutra.succeed("run", "p.lutra", "-i", CAT, "-o", "out")
        results += lutra.outputs()
    assert lutra.operators()[:3] == ["read_image", "quantize", "int_conv2d"]
    assert relative_error(results[1], results[0]) < 0.03
    assert "--image-input would resize it" in lutra.refuse_model(
        classifier(), "--calibrate", "photos"
    )


def test_pictures_fill_a_tensor_as_they_do_for_a_run(lutra):
    (lutra.folder / "photos").mkdir()
    small = Image.open(CAT).convert("RGB").resize((32, 32))
    small.save(lutra.folder / "photos/a.png")
    lutra.compile(classifier(), "--calibrate", "photos", "--white", 255, "--floor", "none")
    assert error_on(lutra, classifier(), np.float32(small).transpose(2, 0, 1)[None]) < 0.03


def test_16_bit_samples_keep_their_depth(lutra):
    """As bytes, this depth map would be black."""
    depth = np.arange(120, dtype=np.uint16).reshape(10, 12)
    (lutra.folder / "maps").mkdir()
    Image.fromarray(depth).save(lutra.folder / "maps/a.png")
    x = np.float32(depth / 65535)[None, None]
    model = make_model([node("Conv", "x w")], {"x": x}, {"w": random(8, 1, 3, 3)})
    lutra.compile(model, "--calibrate", "maps", "--floor", "none")
    assert "int_conv2d" in lutra.operators()
    assert error_on(lutra, model, x) < 0.03


@pytest.mark.bad_input
def test_subfolders_are_searched_and_whatever_is_skipped_is_named(lutra):
    for folder in ("set", "set/cats", "set/cats/old", "set/.cache", "elsewhere"):
        save_samples(lutra, samples(*IMAGE, count=2), folder)
    (lutra.folder / "set/linked").symlink_to("../elsewhere")
    (lutra.folder / "set/cats/loop").symlink_to("..")
    for name in "abcd":
        (lutra.folder / f"set/cats/{name}.tiff").touch()
    result = lutra.call("compile", lutra.save(one_conv()), "-o", "p.lutra", "--calibrate", "set")
    assert "samples   8\n" in result.stdout
    assert result.stderr.replace("note: calibration skipped ", "").splitlines() == [
        "4 (.tiff, not .npy or a picture): set/cats/a.tiff, set/cats/b.tiff, set/cats/c.tiff, ...",
        "1 (an unreadable folder or a loop): set/cats/loop",
        "1 (hidden): set/.cache",
    ]


def test_inputs_pair_up_through_subfolders(lutra):
    model = make_model([node("Mul", "x z")], {"x": IMAGE, "z": IMAGE})
    folders = ("set", "set/x/a", "set/z/a", "set/x/b", "set/z/c")
    for folder, array in zip(folders, samples(*IMAGE, count=5), strict=True):
        save_samples(lutra, [array], folder)
    assert "set/x/b/0.npy has no partner" in lutra.refuse_model(model, "--calibrate", "set")
    (lutra.folder / "set/z/c").rename(lutra.folder / "set/z/b")
    result = lutra.call("compile", "model.onnx", "-o", "p.lutra", "--calibrate", "set")
    assert "samples   2\n" in result.stdout
    assert "1 (outside the folders of the methods and inputs): set/0.npy" in result.stderr


def test_several_inputs_have_a_folder_each(lutra):
    model = make_model([node("Mul", "x z")], {"x": IMAGE, "z": (8, 1, 1)})
    xs, zs = samples(*IMAGE), [100 + 10 * z for z in samples(8, 1, 1)]
    save_samples(lutra, xs, "set/x")
    assert "the samples for 'z' belong in set/z" in lutra.refuse_model(model, "--calibrate", "set")
    save_samples(lutra, zs[:-1], "set/z")
    assert "set/x/5.npy has no partner in set/z" in lutra.refuse_model(model, "--calibrate", "set")
    np.save(lutra.folder / "set/z/5.npy", zs[-1])
    lutra.compile(model, "--calibrate", "set")
    assert "int_mul" in lutra.operators()
    assert relative_error(lutra.run([xs[0], zs[0]])[0], xs[0] * zs[0]) < 0.02


def test_several_methods_have_a_folder_each(lutra):
    onnx.save(one_conv(), lutra.folder / "small.onnx")
    onnx.save(classifier(), lutra.folder / "large.onnx")
    save_samples(lutra, samples(*IMAGE, count=2), "set/small")
    save_samples(lutra, samples(1, 3, 32, 32, count=3), "set/large")
    arguments = ["small.onnx", "large.onnx", "-o", "p.lutra", "--calibrate", "set"]
    report = lutra.succeed("compile", *arguments)
    assert re.findall(r"of (\w+)\n  samples +(\d)", report) == [("small", "2"), ("large", "3")]
    # A method with no folder takes the rest, and none of the other method's.
    (lutra.folder / "set/small").rename(lutra.folder / "set/rest")
    assert lutra.succeed("compile", *arguments) == report


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("gain", "bias"), [(0, 0), (0, 0.8), (1e-12, 0.8), (1e-30, 1e-30), (1e-7, -3)]
)
def test_a_channel_that_is_all_but_zero_keeps_its_bias(lutra, gain, bias):
    weights = layer_weights("conv", 8, 8, 3, 3)
    weights["conv_w"][2] *= np.float32(gain)
    weights["conv_b"][2] = bias
    model, arrays = one_conv(weights), samples(*IMAGE)
    calibrate(lutra, model, arrays)
    assert_one_int8_region(lutra)
    assert error_on(lutra, model, arrays[0]) < 0.03
    np.testing.assert_allclose(lutra.outputs()[0][0, 2], bias, atol=0.03)


@pytest.mark.bad_input
@pytest.mark.parametrize("options", [(), ("--percentile", 99)])
@pytest.mark.parametrize("level", [0, 2.5])
def test_with_no_floor_a_constant_sample_gives_int8(lutra, level, options):
    model, x = one_conv(), np.full(IMAGE, level, np.float32)
    calibrate(lutra, model, [x], "--floor", "none", *options)
    assert_one_int8_region(lutra)
    assert error_on(lutra, model, x) < 0.02


@pytest.mark.bad_input
def test_a_dead_layer_leaves_the_next_its_bias(lutra):
    weights = layer_weights("next", 8, 8, 1, 1) | {"conv_b": np.full(8, -100, np.float32)}
    after = [node("Relu", "conv", "a"), node("Conv", "a next_w next_b")]
    model, arrays = one_conv(weights, after), samples(*IMAGE)
    calibrate(lutra, model, arrays)
    assert_one_int8_region(lutra)
    assert error_on(lutra, model, arrays[0]) < 0.01


@pytest.mark.bad_input
def test_a_layer_whose_sums_cannot_be_rescaled_is_reported_as_float(lutra):
    weights = layer_weights("conv", 8, 8, 3, 3)
    weights["conv_b"][0] = -1e12
    model, arrays = one_conv(weights, [node("Relu", "conv")]), samples(*IMAGE)
    assert "float     conv" in calibrate(lutra, model, arrays)
    assert error_on(lutra, model, arrays[0]) < 1e-5


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ([], "the calibration folder samples has no .npy, PNG, JPEG, WebP, HEIC or AVIF file"),
        ([random(*IMAGE), random(1, 8, 5, 5)], "samples/1.npy: input 'x'"),
        ([random(*IMAGE).astype(np.int32)], "samples/0.npy: input 'x'"),
        (
            [random(*IMAGE), np.full(IMAGE, np.nan, np.float32)],
            "samples/1.npy: .* 'conv' holds NaN",
        ),
        (
            [np.full(IMAGE, 3e38, np.float32), random(*IMAGE)],
            "samples/0.npy: .*conv2d 'conv' holds NaN or infinity",
        ),
        ([random(*IMAGE)], "one sample is too few to hold any out"),
        ([random(*IMAGE) * np.float32(1 + 1e-5 * k) for k in range(8)], "all 8 samples are alike"),
    ],
)
def test_bad_samples_are_named(lutra, arrays, cause):
    assert re.search(
        cause, lutra.refuse_model(one_conv(), "--calibrate", save_samples(lutra, arrays))
    )


@pytest.mark.bad_input
def test_other_bad_requests_are_refused(lutra):
    def refusal(model, *options):
        return lutra.refuse_model(model, "--calibrate", "samples", *options)

    assert "cannot read the calibration folder samples" in refusal(one_conv())
    save_samples(lutra, samples(*IMAGE))
    assert "'cnov' is to stay in float" in refusal(one_conv(), "--keep-float", "cnov")
    assert "percentile must be over 50" in refusal(one_conv(), "--percentile", 50)
    sizes = one_conv(after=[node("Shape", "conv")], shape=(1, 8, "h", "w"))
    assert "no output is a quantity" in refusal(sizes, "--min-cosine", 0.9)
    rounded = one_conv({"s": np.float32(1)}, [node("QuantizeLinear", "conv s", name="q")])
    assert "already quantized, as quantize 'q' shows" in refusal(rounded)
    custom = one_conv(after=[node("acme.Glow", "conv")])
    assert "calibration cannot run the model" in refusal(custom, "--custom-op", "acme.Glow")
    (lutra.folder / "samples/9.png").write_bytes(b"not a picture")
    assert "samples/9.png: not a .npy, PNG, JPEG, WebP, HEIC or AVIF file" in refusal(one_conv())
    assert lutra.call("compile", "model.onnx", "-o", "p.lutra", "--rank-layers").returncode == 2


def test_a_terminal_shows_a_bar(lutra):
    """There are far more samples than a second allows, so it is stopped once the bar is seen."""
    folder = lutra.folder / save_samples(lutra, samples(1, 3, 1024, 1024, count=2))
    for index in range(2, 2000):
        (folder / f"{index}.npy").symlink_to("0.npy")
    model = lutra.save(classifier((1, 3, 1024, 1024)))
    command = [*COMMAND, "compile", model, "-o", "p.lutra", "--calibrate", folder]
    screen, terminal = pty.openpty()
    with subprocess.Popen(command, cwd=lutra.folder, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as output:
            while b"/1968" not in shown:
                shown += output.read(1000)
            process.kill()
    assert re.search(rb"calibrating \[#* *\] \d+/1968", shown)
