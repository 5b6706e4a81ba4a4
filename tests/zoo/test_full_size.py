"""Restoration networks on whole photos, and the camera examples."""

import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from harness import CAT, ROOT
from PIL import Image
from restoration import RESTORERS
from torch.export import Dim

import lutra

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", RESTORERS)
def test_a_photo_fits_in_256_mib_and_tiles_change_nothing(name):
    torch.manual_seed(0)
    model, sides = RESTORERS[name]().eval(), {2: 8 * Dim("rows", min=4), 3: 8 * Dim("cols", min=4)}
    images = {"image_inputs": [0], "image_outputs": [0]}
    program = lutra.export(model, torch.rand(1, 3, 64, 96), [sides], **images)
    program.executor(memory_budget=256 << 20).plan(np.zeros((3024, 4032, 3), np.uint8))

    pixels = np.array(Image.open(CAT).resize((768, 512)))
    with torch.no_grad():
        expected = model(torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255)
    whole = program(pixels)
    assert np.abs(whole - 255 * expected[0].clamp(0, 1).permute(1, 2, 0).numpy()).max() < 0.55
    budget = program.executor().plan(pixels).working_bytes // 2
    np.testing.assert_array_equal(program.executor(memory_budget=budget)(pixels), whole)


def run_example(name, folder):
    """Gives the numbers that it prints."""
    script = ROOT / f"examples/camera/{name}.py"
    folders = [str(script.parent), *sys.path]
    start = f"import sys; sys.path[:0] = {folders}; import {name}; {name}.main()"
    printed = subprocess.check_output([sys.executable, "-c", start, folder], text=True)
    assert (folder / f"{name}.jpg").exists()
    return [float(number) for number in re.findall(r"\d[\d.]*", printed)]


def test_the_faces_example_finds_each_face(tmp_path):
    assert run_example("faces", tmp_path) == [3, 3]


def test_the_portrait_example_finds_the_person(tmp_path):
    assert run_example("portrait", tmp_path)[0] > 95


def test_the_restoring_example_removes_noise_within_its_budget(tmp_path):
    before, after, mebibytes = run_example("restore", tmp_path)
    assert after > before + 6
    assert mebibytes <= 128
