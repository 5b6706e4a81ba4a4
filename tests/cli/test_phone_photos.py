"""HEIC, AVIF and WebP, deep and wide colour, and gain maps."""

import io
import re
import struct

import numpy as np
import pillow_heif
import pytest
from harness import CAT, make_model, read_picture
from onnx.helper import make_node
from pictures import SRGB, deep_png, display_p3, read_deep_png, wide_profile
from PIL import Image, ImageCms
from PIL.ExifTags import IFD, Base

pytestmark = pytest.mark.bad_input
pillow_heif.register_heif_opener()

PHOTO = Image.open(CAT).convert("RGB").crop((130, 90, 226, 154))
RAMP = np.tile(np.arange(0, 65536, 64)[None, :, None], (8, 1, 3))
ISO = b"urn:iso:std:iso:ts:21496:-1\0"


@pytest.fixture(autouse=True)
def _identity(lutra):
    (lutra.folder / "same.cube").write_text("LUT_1D_SIZE 2\n0 0 0\n1 1 1\n")


def encoded(picture, form, **options):
    file = io.BytesIO()
    picture.save(file, form, **options)
    return file.getvalue()


def graded(lutra, content, name="copy.png", *options):
    (lutra.folder / "photo").write_bytes(content)
    lutra.succeed("grade", "photo", "--lut", "same.cube", "-o", name, *options)
    return (lutra.folder / name).read_bytes()


def opened(content):
    return Image.open(io.BytesIO(content))


def seen(lutra, content, *options):
    """What a model that changes nothing is given, in levels."""
    model = make_model([make_node("Relu", ["x"], ["y"])], {"x": [1, 3, "h", "w"]})
    lutra.compile(model, *options)
    (lutra.folder / "photo").write_bytes(content)
    lutra.succeed("run", "p.lutra", "-i", "photo", "-o", "out")
    return 255 * np.load(lutra.folder / "out/output_0.npy")[0].transpose(1, 2, 0)


@pytest.mark.parametrize("form", ["HEIF", "AVIF", "WEBP"])
def test_a_phones_file_is_turned_once_and_keeps_its_profile_and_credit(lutra, form):
    exif = Image.Exif()
    exif.update({Base.Orientation: 6, Base.Copyright: "Ann"})
    content = encoded(PHOTO, form, quality=100, exif=exif.tobytes(), icc_profile=display_p3())
    copy = opened(graded(lutra, content))
    assert np.abs(np.asarray(copy, int) - PHOTO.rotate(-90, expand=True)).mean() < 1.5
    assert copy.info["icc_profile"] == display_p3()
    assert dict(copy.getexif()) == {Base.Copyright: "Ann"}


@pytest.mark.parametrize("form", ["HEIF", "AVIF", "WEBP"])
def test_a_truncated_file_is_refused(lutra, form):
    content = encoded(PHOTO, form)
    for size in (20, len(content) // 2):
        (lutra.folder / "photo").write_bytes(content[:size])
        assert "damaged" in lutra.refuse("grade", "photo", "--lut", "same.cube", "-o", "never.png")


def test_a_webp_is_written_with_alpha_and_profile(lutra):
    layer = PHOTO.copy()
    layer.putalpha(PHOTO.convert("L"))
    copy = opened(graded(lutra, encoded(layer, "PNG", icc_profile=display_p3()), "copy.webp"))
    assert (copy.format, copy.info["icc_profile"]) == ("WEBP", display_p3())
    np.testing.assert_array_equal(copy.getchannel("A"), PHOTO.convert("L"))
    assert np.abs(np.asarray(copy, int) - layer).mean() < 3


@pytest.mark.parametrize("channels", [3, 4])
def test_sixteen_bits_stay(lutra, channels):
    samples = np.random.default_rng(0).integers(0, 65536, (5, 7, channels))
    np.testing.assert_array_equal(read_deep_png(graded(lutra, deep_png(samples))), samples)


def test_an_hlg_heic_stays_hdr_in_a_png_and_is_tone_mapped_for_the_rest(lutra):
    file = io.BytesIO()
    codes = {"color_primaries": 9, "transfer_characteristics": 18, "matrix_coefficients": 9}
    pillow_heif.from_bytes("RGB;16", (1024, 8), RAMP.astype("<u2").tobytes()).save(
        file, quality=-1, chroma=444, full_range_flag=1, **codes
    )
    png = graded(lutra, file.getvalue())
    assert b"cICP\x09\x12\0\1" in png
    assert np.abs(read_deep_png(png) / 64.06 - RAMP // 64).max() <= 1
    # HLG's reference white is at 75%, and BT.2446 shows it at 227.
    for content in (file.getvalue(), png):
        assert abs(seen(lutra, content, "--image-input", "x")[4, 767, 1] - 227) <= 1
        assert abs(opened(graded(lutra, content, "copy.jpg")).getpixel((767, 4))[1] - 227) <= 1


@pytest.mark.parametrize("options", [[], ["--image-input", "x"]], ids=["tensor", "image"])
@pytest.mark.parametrize("profile", [display_p3(), wide_profile()], ids=["Display P3", "other"])
def test_a_model_sees_srgb(lutra, profile, options):
    expected = ImageCms.profileToProfile(PHOTO, io.BytesIO(profile), io.BytesIO(SRGB))
    assert np.abs(np.asarray(expected, int) - PHOTO).max() > 6
    levels = seen(lutra, encoded(PHOTO, "PNG", icc_profile=profile), *options)
    assert np.abs(levels - expected).max() <= 1.5


@pytest.mark.parametrize("profile", [display_p3(), wide_profile()], ids=["Display P3", "other"])
def test_a_table_works_in_the_space_that_it_names(lutra, profile):
    content = encoded(PHOTO, "PNG", icc_profile=profile)
    copy = opened(graded(lutra, content, "copy.png", "--lut-space", "srgb"))
    np.testing.assert_array_equal(copy, PHOTO)
    (lutra.folder / "same.cube").write_text("LUT_1D_SIZE 2\n1 0 0\n1 0 0\n")
    copy = opened(graded(lutra, content, "copy.png", "--lut-space", "srgb"))
    assert copy.info["icc_profile"] == profile
    assert np.abs(np.asarray(copy, int) - [234, 53, 39]).max() <= 5


def test_dithering_keeps_a_level_between_two_bytes(lutra):
    content = deep_png(np.full((16, 16, 3), 100 * 257 + 128))
    (lutra.folder / "photo").write_bytes(content)
    plain, dithered = (graded(lutra, content, "a.jpg", *flag) for flag in ([], ["--dither"]))
    assert np.mean(opened(plain)) == 100
    assert np.mean(opened(dithered)) > 100.2


@pytest.mark.parametrize("form", ["PNG", "JPEG", "WEBP"])
def test_a_damaged_profile_is_named(lutra, form):
    content = encoded(PHOTO, form, icc_profile=display_p3()[:200])
    seen(lutra, encoded(PHOTO, form))
    (lutra.folder / "photo").write_bytes(content)
    assert "photo: its ICC profile is damaged" in lutra.refuse(
        "run", "p.lutra", "-i", "photo", "-o", "never"
    )
    assert "ICC profile is damaged" in lutra.succeed(
        "grade", "photo", "--lut", "same.cube", "-o", "a.png"
    )


def test_an_unknown_colour_space_is_named(lutra):
    (lutra.folder / "photo").write_bytes(deep_png(RAMP, {b"cICP": bytes([22, 13, 0, 1])}))
    arguments = "grade", "photo", "--lut", "same.cube", "-o", "never.png"
    assert "primaries have H.273's code 22" in lutra.refuse(*arguments)
    assert "'adobe' is unknown" in lutra.call(*arguments, "--lut-space", "adobe").stderr


def test_a_cut_out_is_saved_with_its_alpha(lutra):
    nodes = [
        make_node("ReduceMax", ["x"], ["m"], axes=[1]),
        make_node("Concat", ["x", "m"], ["y"], axis=1),
    ]
    model = make_model(nodes, {"x": [1, 3, "h", "w"]}, opset=13)
    lutra.compile(model, "--image-input", "x", "--image-output", "y")
    PHOTO.save(lutra.folder / "a.png")
    lutra.succeed("run", "p.lutra", "-i", "a.png", "-o", "out")
    result = read_picture(lutra.folder / "out/output_0.png")
    np.testing.assert_array_equal(result, np.dstack([PHOTO, np.max(PHOTO, -1)]))


def with_gain_map(namespace, properties, exif, extra=b""):
    """A preview comes before the gain map, whose own metadata tells a location."""
    xmp = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:g="{namespace}" xmlns:p="other" p:City="Secret" {properties}>'
        "<p:Street>Secret</p:Street></rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    gains = PHOTO.convert("L").reduce(2)
    pictures = [
        encoded(PHOTO, "JPEG", exif=exif),
        encoded(PHOTO.reduce(4), "JPEG"),
        encoded(gains, "JPEG", quality=100, xmp=xmp.encode(), extra=extra),
    ]
    return b"".join(pictures), gains


def test_an_ultra_hdr_gain_map_turns_with_its_photo(lutra):
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    block = ISO + bytes(4) + b"parameters"
    segment = b"\xff\xe2" + struct.pack(">H", len(block) + 2) + block
    content, gains = with_gain_map(
        "http://ns.adobe.com/hdr-gain-map/1.0/", 'g:GainMapMax="2.5"', exif, segment
    )
    result = graded(lutra, content, "copy.jpg")
    first, second = opened(result)._getmp()[0xB002]
    start = result.index(b"MPF\0") + 4 + second["DataOffset"]
    assert (first["Size"], start + second["Size"]) == (start, len(result))
    assert int(re.search(rb'Item:Length="(\d+)"', result)[1]) == second["Size"]
    kept = opened(result[start:])
    assert kept.mode == "L"
    assert np.abs(np.asarray(kept, int) - gains.rotate(-90, expand=True)).mean() < 2
    assert b'g:GainMapMax="2.5"' in kept.info["xmp"]
    assert segment in result[start:]
    assert ISO + bytes(4) in result[:start]
    assert b"Secret" not in result
    assert "only a JPEG keeps" in lutra.succeed(
        "grade", "photo", "--lut", "same.cube", "-o", "a.png"
    )


def test_apples_gain_map_keeps_only_the_headroom_of_its_maker_note(lutra):
    entries = [(11, 2, 8, 56), (33, 10, 1, 64), (48, 10, 1, 72)]
    note = b"Apple iOS\0\0\1MM\0\3" + b"".join(struct.pack(">HHII", *each) for each in entries)
    numbers = struct.pack(">4i", 3, 2, 1, 100)
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.MakerNote: note + bytes(4) + b"Secret!\0" + numbers}
    kind = 'g:AuxiliaryImageType="urn:com:apple:photo:2020:aux:hdrgainmap"'
    content, _ = with_gain_map("http://ns.apple.com/pixeldatainfo/1.0/", kind, exif)
    result = graded(lutra, content, "copy.jpg")
    copy = opened(result)
    kept = copy.getexif().get_ifd(IFD.Exif)[Base.MakerNote]
    assert kept[14:] == struct.pack(">HHHIIHHII4x", 2, 33, 10, 1, 44, 48, 10, 1, 52) + numbers
    assert copy.n_frames == 2
    assert kind.encode() in result
    assert b"Secret" not in result
