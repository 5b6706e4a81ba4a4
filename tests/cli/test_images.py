"""Programs that take and give images: --image-input and --image-output."""

import json

import numpy as np
import pytest
from harness import CAT, UPSCALE, assert_match, floats, make_model, node, read_picture
from PIL import Image

PHOTO = Image.open(CAT).crop((100, 100, 190, 150))
PIXELS = np.asarray(PHOTO)


def unchanged(tensor):
    return make_model([node("Identity", "x")], {"x": tensor})


def resized(height, width, resample=Image.Resampling.BILINEAR):
    """Pillow's float resize is the one that PyTorch's antialiasing follows."""
    planes = [band.convert("F").resize((width, height), resample) for band in PHOTO.split()]
    return np.stack(planes)[None] / np.float32(255)


@pytest.mark.portability
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", resized(20, 24)),
        (":filter=bicubic", resized(20, 24, Image.Resampling.BICUBIC)),
        (":fit=crop", resized(20, 36)[..., 6:30]),
        (":shorter=25", resized(25, 45)[..., 2:22, 10:34]),
        (
            ":fit=letterbox:pad=51",
            np.pad(resized(13, 24), [(0, 0), (0, 0), (3, 4), (0, 0)], constant_values=0.2),
        ),
        (
            ":order=bgr:white=255:mean=1,2,3:std=100",
            (255 * resized(20, 24)[:, ::-1] - floats(1, 2, 3)[:, None, None]) / 100,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_picture_is_fitted_to_the_model(lutra, settings, expected):
    lutra.compile(unchanged([1, 3, 20, 24]), "--image-input", f"x{settings}")
    assert_match(lutra.run([PIXELS]), [expected], 1e-4)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("size=20x?", resized(20, 36)),
        ("size=20x?:multiple=8", resized(20, 40)),
        ("shorter=25", resized(25, 45)),
        ("longer=45", resized(25, 45)),
        ("longer=200", resized(50, 90)),
        ("multiple=32", resized(64, 96)),
        ("longer=80:multiple=32", resized(32, 64)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_picture_keeps_its_proportions_at_an_open_size(lutra, settings, expected):
    lutra.compile(unchanged([1, 3, "h", "w"]), "--image-input", f"x:{settings}")
    assert_match(lutra.run([PIXELS]), [expected], 1e-4)


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        (["n", "h", "w", 3], PIXELS[None] / np.float32(255)),
        ([3, "h", "w"], PIXELS.transpose(2, 0, 1) / np.float32(255)),
        ([1, 1, "h", "w"], np.asarray(PHOTO.convert("F"))[None, None] / 255),
        (PIXELS[None], PIXELS[None]),
    ],
    ids=["NHWC", "CHW", "grey", "bytes"],
)
def test_any_layout_of_picture_goes_in_and_comes_out(lutra, declared, expected):
    lutra.compile(unchanged(declared), "--image-input", "0")
    assert_match(lutra.run([PIXELS]), [expected])
    lutra.compile(unchanged(declared), "--image-input", "x:std=0.5", "--image-output", "y:std=0.5")
    if isinstance(declared, list):
        colour = PHOTO.convert("L" if expected.shape[1] == 1 else "RGB").convert("RGB")
        assert np.abs(lutra.run([PIXELS])[0].astype(int) - colour).max() <= (expected.shape[1] == 1)


def test_a_network_runs_from_file_to_file(lutra):
    PHOTO.save(lutra.folder / "photo.png")
    pictures = []
    for options in ([], ["--image-input", "image", "--image-output", "0"]):
        lutra.compile(UPSCALE / "upscale.onnx", *options)
        lutra.succeed("run", "p.lutra", "-i", "photo.png", "-o", "out")
        pictures.append(read_picture(lutra.folder / "out/output_0.png"))
    assert pictures[0].shape == (100, 180, 3)
    assert np.abs(pictures[0] - pictures[1]).max() <= 1
    assert "transpose" not in lutra.operators()


def test_clip_tiles_read_the_image_itself(lutra):
    model = make_model(
        [node("ai.lutra.ClipTiles", "x", tile_size=16, antialias=1)], {"x": [3, "h", "w"]}
    )
    lutra.compile(model)
    expected = lutra.run([PIXELS.transpose(2, 0, 1) / np.float32(255)])
    lutra.compile(model, "--image-input", "x")
    assert_match(lutra.run([PIXELS]), expected, 1e-4)
    assert "read_image" not in lutra.operators()


def test_bench_draws_frames(lutra):
    lutra.compile(unchanged([1, 3, "h", "w"]), "--image-input", "x:size=9x7", "--image-output", "y")
    report = json.loads(lutra.succeed("bench", "p.lutra", "-i", CAT, "--runs", 1, "--json"))
    assert report["profile"][-1]["shape"] == [9, 7]


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("shape", "option", "cause"),
    [
        ([1, 3, 8, 8], "photo", "there is no input 'photo'; the inputs are x"),
        ([1, 3, 8, 8], "x:size=9x8", "size is 9x8, and the model takes 8x8"),
        ([1, 3, 8, 8], "x:std=0", "a standard deviation is 0"),
        ([1, 3, 8, 8], "x:pad=256", "padding is 256"),
        ([1, 3, 8, 8], "x:fit=stretch:shorter=9", "needs a crop"),
        ([1, 3, "h", "w"], "x:fit=crop", "needs size="),
        ([1, 5, 8, 8], "x", "with 1, 3 or 4 channels"),
        ([2, 3, 8, 8], "x", "with 1, 3 or 4 channels"),
    ],
)
def test_options_that_do_not_suit_the_model(lutra, shape, option, cause):
    assert cause in lutra.refuse_model(unchanged(shape), "--image-input", option)


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("flag", "option", "cause"),
    [
        ("--image-input", "fit=crop", "does not start with a name"),
        ("--image-input", "x:fit=squash", "not one of stretch, crop, letterbox, pad, region, none"),
        ("--image-input", "x:mean=1,2", "has 2 numbers"),
        ("--image-input", "x:mean=a", "'a' is not a number"),
        ("--image-input", "x:std=1:std=2", "given twice"),
        ("--image-output", "y:fit=crop", "one of the keys alpha, mean, order, space, std, white"),
    ],
)
def test_options_that_are_misspelled(lutra, flag, option, cause):
    result = lutra.call("compile", "model.onnx", "-o", "p.lutra", flag, option)
    assert result.returncode == 2
    assert cause in result.stderr


@pytest.mark.bad_input
def test_an_array_that_is_no_image(lutra):
    lutra.compile(unchanged([1, 3, 8, 8]), "--image-input", "x")
    for array, cause in [(floats(1), "an image is uint8"), (PIXELS[:0], "0 high")]:
        assert cause in lutra.refuse("run", "p.lutra", *lutra.input_flags([array]), "-o", "out")


@pytest.mark.bad_input
def test_an_image_that_is_given_twice_for_several_methods(lutra):
    model = lutra.save(unchanged([1, 3, 8, 8]))
    twice = "--image-input", "x:mean=0.5", "--image-input", "x:std=2"
    line = lutra.refuse("compile", f"a={model}", f"b={model}", "-o", "p.lutra", *twice)
    assert "'x' is given twice" in line


def test_the_cost_of_an_image_of_any_size_is_a_camera_frames(lutra):
    assert "for [1080, 1920]" in lutra.compile(unchanged([1, 3, 8, 8]), "--image-input", "x")
