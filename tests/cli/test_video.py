"""State that the command ties, and folders of frames."""

import numpy as np
import pytest
from harness import floats, make_model, node, read_picture
from PIL import Image

TOTAL = make_model([node("Add", "x past")], {"x": [2], "past": [2]})


def save_frames(folder, **frames):
    folder.mkdir()
    for name, frame in frames.items():
        np.save(folder / name, frame)


def test_frames_run_in_the_order_of_their_numbers_and_share_state(lutra):
    lutra.compile(TOTAL, "--state", "past=y")
    save_frames(lutra.folder / "video", f10=floats(100, 0), f2=floats(10, 0), f1=floats(1, 2))
    (lutra.folder / "video/notes.txt").write_text("no frame")
    assert "ran 3 frames" in lutra.succeed("run", "p.lutra", "-i", "video", "-o", "out")
    totals = [np.load(lutra.folder / f"out/output_0/f{n}.npy").tolist() for n in (1, 2, 10)]
    assert totals == [[1, 2], [11, 2], [111, 2]]


def test_pictures_of_several_sizes_are_drawn(lutra):
    model = make_model([node("Sub", "white x")], {"x": [1, 3, "h", "w"], "white": [1]})
    lutra.compile(model, "--image-input", "x", "--image-output", "y")
    (lutra.folder / "video").mkdir()
    for width in (5, 9):
        Image.new("RGB", (width, 4), (width, 0, 255)).save(lutra.folder / f"video/{width}.png")
    np.save(lutra.folder / "white.npy", floats(1))
    lutra.succeed("run", "p.lutra", "-i", "x=video", "-i", "white=white.npy", "-o", "out")
    for width in (5, 9):
        drawn = read_picture(lutra.folder / f"out/output_0/{width}.png")
        np.testing.assert_array_equal(drawn, np.full((4, width, 3), (255 - width, 255, 0)))


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({}, {}, "has no picture or .npy file"),
        ({"a": floats(1, 2)}, {"a": floats(1, 2), "b": floats(1, 2)}, "has 2 frames, and"),
        ({"a": floats(1, 2), "b": floats(1)}, {"a": floats(1, 2), "b": floats(1, 2)}, "b.npy"),
    ],
)
def test_a_bad_video_leaves_no_results(lutra, first, second, cause):
    lutra.compile(TOTAL)
    save_frames(lutra.folder / "first", **first)
    save_frames(lutra.folder / "second", **second)
    assert cause in lutra.refuse("run", "p.lutra", "-i", "first", "-i", "second", "-o", "out")


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("tie", "cause"),
    [
        ("future=y", "there is no input 'future' to keep as state; there are x, past"),
        ("past=z", "there is no output 'z'"),
        ("past=y", "so it cannot become input 'past'"),
    ],
)
def test_state_that_does_not_suit_the_model(lutra, tie, cause):
    model = make_model([node("Concat", "x past", axis=0)], {"x": [2], "past": [2]})
    assert cause in lutra.refuse_model(model, "--state", tie)


@pytest.mark.bad_input
def test_an_input_is_tied_only_once(lutra):
    assert "twice" in lutra.refuse_model(TOTAL, "--state", "past=y", "--state", "past=y")
