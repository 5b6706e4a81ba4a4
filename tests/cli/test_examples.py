"""The photo examples, as their READMEs run them."""

import subprocess
import sys

import convert
import numpy as np
import pytest
from harness import CAT, ROOT, example, make_model, node, read_picture
from PIL import Image


def random_adaint():
    """The released model's shapes, with tables near the identity."""
    random = np.random.default_rng(0)
    layers = {"lut_generator.weights_generator": (3, 512), "adaint.intervals_generator": (96, 512)}
    channels = [3, 16, 32, 64, 128, 128]
    for block in range(5):
        layers[f"backbone.{block}.0"] = (channels[block + 1], channels[block], 3, 3)
        layers[f"backbone.{block}.2"] = (channels[block + 1],)
    weights = {}
    for name, shape in layers.items():
        weights[f"{name}.weight"] = random.normal(0, 0.03, shape)
        weights[f"{name}.bias"] = np.full(shape[0], 1 / 3)
    identity = np.stack(np.meshgrid(*[np.linspace(0, 1, 33)] * 3, indexing="ij")[::-1])
    weights["lut_generator.basis_luts_bank.weight"] = identity.reshape(-1, 1) ** [0.5, 1, 1.5]
    return {name: array.astype(np.float32) for name, array in weights.items()}


def test_enhance_takes_4k_in_little_memory(lutra):
    model = convert.build(random_adaint())
    lutra.compile(model)
    lutra.succeed("run", "p.lutra", "-i", CAT, "-o", "floats")
    lutra.compile(model, "--image-input", "image", "--image-output", "enhanced")
    example("enhance", "p.lutra", CAT, "small.png", folder=lutra.folder)
    result = read_picture(lutra.folder / "small.png")[..., :3]
    assert np.abs(result - read_picture(lutra.folder / "floats/output_0.png")).max() <= 1
    assert np.abs(result - read_picture(CAT)).mean() > 1

    Image.open(CAT).resize((3840, 2160)).save(lutra.folder / "4k.jpg")
    words = example("enhance", "p.lutra", "4k.jpg", "large.jpg", folder=lutra.folder).split()
    assert int(words[words.index("bytes") - 1]) < 16_000_000


def test_clip_tiles_draws_the_photo(lutra):
    script = ROOT / "examples/clip_tiles/make_model.py"
    subprocess.run([sys.executable, script, lutra.folder / "clip.onnx"], check=True)
    lutra.compile(lutra.folder / "clip.onnx", "--image-input", "image")
    assert (
        example("clip_tiles", "p.lutra", CAT, "sheet.png", folder=lutra.folder) == "2 by 2 tiles\n"
    )
    sheet = read_picture(lutra.folder / "sheet.png")
    expected = np.asarray(Image.open(CAT).resize((448, 298)))
    assert np.abs(sheet[:224, 230:] - expected[:224, 224:]).mean() < 8


def test_a_learned_look_grades_a_camera_frame(lutra):
    lutra.succeed("grade", CAT, "--lut", ROOT / "examples/grade/dusk.cube", "-o", "graded.png")
    example("learn_look", CAT, "graded.png", "learned.cube", "preview.png", folder=lutra.folder)
    graded = read_picture(lutra.folder / "graded.png")
    assert np.abs(graded - read_picture(CAT)).mean() > 5
    # NV21 halves the colour's resolution.
    assert np.abs(read_picture(lutra.folder / "preview.png")[..., :3] - graded).mean() < 1.5


def test_upscale_refuses_a_program_that_does_not_enlarge(lutra, capfd):
    mean = node("ReduceMean", "x axes", keepdims=0)
    lutra.compile(make_model([mean], {"x": [1, 3, "height", "width"]}, {"axes": np.array([2, 3])}))
    with pytest.raises(subprocess.CalledProcessError):
        example("upscale", "p.lutra", CAT, "both.png", folder=lutra.folder)
    assert "does not give floats of twice the size" in capfd.readouterr().err
