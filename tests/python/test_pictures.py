"""Frames, colour spaces, alpha and colour tables."""

import io

import numpy as np
import pytest
import torch
from pictures import SRGB, display_p3, grey_profile, wide_profile
from PIL import Image, ImageCms
from support import Lambda

import lutra
from lutra import ColorTable, Frame

UNCHANGED = "LUT_1D_SIZE 2\n0 0 0\n1 1 1\n"
RANDOM = np.random.default_rng(0)
RGBA = RANDOM.integers(0, 256, (6, 10, 4), np.uint8)


def export(function, channels=3, reading=(), drawing=None):
    return lutra.export(
        Lambda(function),
        (torch.rand(1, channels, 6, 10),),
        image_inputs={0: dict(reading)},
        image_outputs={} if drawing is None else {0: dict(drawing)},
    )


def seen(program, picture):
    return program(picture)[0].transpose(1, 2, 0)


def tagged(pixels, profile):
    picture = Image.fromarray(pixels)
    picture.info["icc_profile"] = profile
    return picture


@pytest.mark.parametrize(
    ("profile", "pixels"),
    [(display_p3(), RGBA), (wide_profile(), RGBA[..., :3]), (grey_profile(1.5), RGBA[..., 0])],
    ids=["Display P3", "another RGB", "grey"],
)
def test_a_model_sees_a_profiles_colours_in_srgb(profile, pixels):
    picture = tagged(pixels.copy(), profile)
    profiles = io.BytesIO(profile), io.BytesIO(SRGB)
    plain = picture.convert("RGB") if picture.mode == "RGBA" else picture
    expected = np.asarray(ImageCms.profileToProfile(plain, *profiles, outputMode="RGB"))
    assert np.abs(expected.astype(int) - picture.convert("RGB")).max() > 10
    as_tensor = lutra.export(Lambda(torch.relu), (torch.rand(1, 3, 6, 10),))
    for program in (export(torch.relu), as_tensor):
        assert np.abs(255 * seen(program, picture) - expected).max() <= 1.5


def test_a_model_may_ask_for_linear_light_or_the_frames_own_numbers():
    grey = np.full((6, 10, 3), 188, np.uint8)
    assert seen(export(torch.relu, reading={"space": "linear"}), grey) == pytest.approx(0.503, 1e-3)
    halving = export(lambda x: x / 2, reading={"space": "linear"}, drawing={})
    assert np.all(halving(grey) == 137)

    own = export(torch.relu, reading={"space": "frame"}, drawing={})
    frame = Frame.of(RGBA[..., :3], space="pq")
    np.testing.assert_array_equal(own(frame), RGBA[..., :3])
    with pytest.raises(lutra.Error, match=r"is in the colour space srgb.* which is pq"):
        own.executor().draw(Frame.of(grey), frame)


def test_a_model_reads_and_writes_alpha():
    settings = {"mean": 0.5, "std": 0.5}
    swapping = export(lambda x: x.flip(1), 4, settings, settings)
    np.testing.assert_array_equal(swapping(RGBA), RGBA[..., ::-1])
    assert np.all(swapping(RGBA[..., :3])[..., 0] == 255)


def test_only_a_filter_passes_alpha_through():
    inverted = export(lambda x: 1 - x, drawing={})(RGBA)
    np.testing.assert_array_equal(inverted, np.dstack([255 - RGBA[..., :3], RGBA[..., 3]]))
    assert export(lambda x: 1 - x, drawing={"alpha": "opaque"})(RGBA).shape == (6, 10, 3)
    assert export(lambda x: x[..., ::2], drawing={})(RGBA).shape == (6, 5, 3)
    assert export(lambda x: x[:, :1], drawing={})(RGBA).shape == (6, 10, 3)


@pytest.mark.parametrize("layout", ["nv12", "nv21", "i420", "p010"])
def test_yuv_is_drawn_and_read(layout):
    copier = ColorTable.parse_cube(UNCHANGED).to_program()
    buffer = np.zeros(5 * 3 + 2 * 3 * 2, np.uint16 if layout == "p010" else np.uint8)
    frame = getattr(Frame, layout)(buffer, 5, 3, encoding="bt709-limited")
    red = np.full((3, 5, 3), [255, 0, 0], np.uint8)
    assert copier.executor().draw(frame, red) == ()
    expected = [250 << 6, 409 << 6, 960 << 6] if layout == "p010" else [63, 102, 240]
    assert [int(plane[1, 2]) for plane in frame.planes] == expected
    assert int(buffer[15]) == expected[2 if layout == "nv21" else 1]
    result = copier(frame)
    assert np.abs(result / np.iinfo(result.dtype).max - red / 255).max() <= 1 / 255


def test_deep_pixels_stay_deep():
    ramp = RANDOM.integers(0, 65536, (7, 9, 3), np.uint16)
    copier = ColorTable.parse_cube(UNCHANGED).to_program(space="hlg")
    np.testing.assert_array_equal(copier(ramp), ramp)
    halves = np.array([[[4, -0.25, 0.5, 1]]], np.float16)
    np.testing.assert_array_equal(copier(halves), halves)


def test_boxes_map_back_to_the_picture():
    executor = export(torch.relu, reading={"fit": "letterbox"}).executor()
    executor(np.zeros((12, 8, 3), np.uint8))
    transform = executor.to_picture("inputs_0")
    assert transform.map_boxes([[3, 0, 7, 6]]).tolist() == [[0, 0, 8, 12]]
    assert transform.map_points([5, 3]).tolist() == [4, 6]


def test_a_table_is_learned_written_and_read(tmp_path):
    before = RANDOM.integers(0, 65536, (40, 40, 3), np.uint16)
    table = ColorTable.fit(before, 65535 - before, size=3)
    (tmp_path / "a.cube").write_text('TITLE "Négatif"\n' + table.to_cube())
    loaded = ColorTable.load_cube(tmp_path / "a.cube")
    assert (loaded.size, loaded.title) == (3, "Négatif")
    np.testing.assert_allclose(loaded.entries, table.entries, atol=1e-7)
    negative = ColorTable.from_entries(loaded.entries).to_program(tetrahedral=True)
    np.testing.assert_array_equal(negative(RGBA[..., :3]), 255 - RGBA[..., :3])
    strip = (
        np.rint(255 * table.entries.clip(0, 1)).astype("u1").transpose(2, 1, 3, 0).reshape(3, 9, 3)
    )
    assert np.abs(ColorTable.from_picture(strip, "strip").entries - table.entries).max() < 0.003


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Frame.of(RGBA, space="adobe"), "colour space 'adobe' is unknown"),
        (lambda: Frame.of(RGBA, format="rgba16"), "needs 6 rows of 10 pixels with 8 bytes"),
        (lambda: Frame.of(RGBA, siting="right"), "siting 'right' is none of"),
        (lambda: Frame.of(RGBA[::-1]), "not in rising order"),
        (lambda: Frame((RGBA[..., 0],) * 3, "yuv420"), "plane 1: .* needs 3 rows of 5"),
        (lambda: Frame.p010(np.zeros(90, np.uint8), 10, 6), "needs 180 contiguous bytes"),
        (lambda: tagged(RGBA, b"junk" * 50), "ICC profile is damaged"),
    ],
)
def test_a_bad_frame_is_refused_by_name(make, cause):
    with pytest.raises(lutra.Error, match=cause):
        ColorTable.parse_cube(UNCHANGED).to_program()(make())


def test_a_read_only_frame_is_not_drawn_into():
    frame = Frame.nv12(bytes(90), 10, 6)
    with pytest.raises(lutra.Error, match="read-only"):
        ColorTable.parse_cube(UNCHANGED).to_program().executor().draw(frame, RGBA)
