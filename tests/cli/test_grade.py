"""`lutra grade` and `lutra fit-lut`, and the picture files that they read."""

import struct
import zlib

import numpy as np
import pytest
from harness import CAT, read_picture
from PIL import Image, ImageFilter, ImageOps

PHOTO = Image.open(CAT).crop((130, 90, 211, 151))
IDENTITY = "LUT_1D_SIZE 2\n0 0 0\n1 1 1\n"


def look(red, green, blue):
    return 0.1 + 0.8 * red * red, green + 0.2 * blue * (1 - green), 0.9 * blue + 0.1 * red * green


def cube_text(size):
    blue, green, red = np.meshgrid(*[np.linspace(0, 1, size)] * 3, indexing="ij")
    rows = np.stack(look(red, green, blue), -1).reshape(-1, 3)
    return f"LUT_3D_SIZE {size}\n" + "".join(f"{r:.6f} {g:.6f} {b:.6f}\n" for r, g, b in rows)


def deep_png(samples):
    """Pillow cannot write 16-bit colour."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", samples.shape[1], samples.shape[0], 16, 2, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def grade(lutra, photo, table=IDENTITY, *options):
    (lutra.folder / "look").write_bytes(table.encode() if isinstance(table, str) else table)
    lutra.succeed("grade", photo, "--lut", "look", "-o", "graded.png", *options)
    return read_picture(lutra.folder / "graded.png")


@pytest.mark.portability
@pytest.mark.parametrize("options", [[], ["--tetrahedral"]])
def test_a_cube_grades_as_pillow_does(lutra, options):
    expected = Image.open(CAT).filter(ImageFilter.Color3DLUT.generate(17, look))
    assert np.abs(grade(lutra, CAT, cube_text(17), *options) - expected).max() <= 1


def test_a_16_bit_hald_keeps_its_precision(lutra):
    blue, green, red = np.meshgrid(*[np.linspace(0, 1, 9)] * 3, indexing="ij")
    hald = np.rint(65535 * np.stack(look(red, green, blue), -1)).reshape(27, 27, 3)
    expected = grade(lutra, CAT, cube_text(9))
    assert (grade(lutra, CAT, deep_png(hald)) != expected).mean() < 0.01
    Image.fromarray(np.rint(hald / 257).astype(np.uint8)).save(lutra.folder / "hald.png")
    assert np.abs(grade(lutra, CAT, (lutra.folder / "hald.png").read_bytes()) - expected).max() <= 1


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("L", "a.png", {}),
        ("1", "a.png", {}),
        ("LA", "a.png", {}),
        ("P", "a.png", {}),
        ("P", "a.png", {"transparency": 12}),
        ("RGBA", "a.png", {}),
        ("L", "a.jpg", {}),
        ("RGB", "a.jpg", {"progressive": True}),
    ],
)
def test_every_kind_of_picture_is_read(lutra, mode, name, options):
    picture = PHOTO.convert(mode)
    if "A" in mode:
        picture.putalpha(PHOTO.getchannel("G"))
    picture.save(lutra.folder / name, **options)
    expected = np.asarray(Image.open(lutra.folder / name).convert("RGBA"))
    channels = 3 if expected[..., 3].min() == 255 else 4
    np.testing.assert_array_equal(grade(lutra, name), expected[..., :channels])


def test_16_bit_samples_are_rounded(lutra):
    (lutra.folder / "a.png").write_bytes(deep_png(np.array([[[128, 129, 65535]]])))
    assert grade(lutra, "a.png").tolist() == [[[0, 1, 255]]]


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize(("name", "endian"), [("a.jpg", "<"), ("a.jpg", ">"), ("a.png", ">")])
def test_exif_orientation_is_honoured(lutra, orientation, name, endian):
    exif = Image.Exif()
    exif.endian = endian
    exif[0x0112] = orientation
    PHOTO.save(lutra.folder / name, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(lutra.folder / name))
    np.testing.assert_array_equal(grade(lutra, name), expected)


@pytest.mark.bad_input
def test_damaged_exif_is_passed_over(lutra):
    PHOTO.save(lutra.folder / "a.jpg", exif=b"Exif\0\0II*\0\xff\xff\xff\x7f")
    assert grade(lutra, "a.jpg").shape == (61, 81, 3)


def test_the_output_name_chooses_jpeg(lutra):
    (lutra.folder / "look").write_text(IDENTITY)
    lutra.succeed("grade", CAT, "--lut", "look", "-o", "graded.JPG")
    assert Image.open(lutra.folder / "graded.JPG").format == "JPEG"
    assert np.abs(read_picture(lutra.folder / "graded.JPG") - read_picture(CAT)).mean() < 3


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["grade", CAT, "--lut", "short.cube"], "short.cube: line 8: the file ends after 7 rows"),
        (["grade", CAT, "--lut", CAT], "450 wide and 300 high is not a Hald"),
        (["grade", CAT, "--lut", "absent.cube"], "absent.cube: "),
        (["grade", "look.cube", "--lut", "look.cube"], "look.cube: not a PNG or JPEG"),
        (["fit-lut", CAT, "small.png"], "[300, 450] before, and [61, 81] after"),
        (["fit-lut", CAT, CAT, "--size", 1], "size is 1"),
    ],
)
def test_refusals_name_the_cause(lutra, arguments, cause):
    (lutra.folder / "look.cube").write_text(IDENTITY)
    (lutra.folder / "short.cube").write_text("\n".join(cube_text(2).splitlines()[:-1]))
    PHOTO.save(lutra.folder / "small.png")
    assert cause in lutra.refuse(*arguments, "-o", "result")


def test_inputs_of_another_kind_are_never_overwritten(lutra):
    (lutra.folder / "look.cube").write_text(IDENTITY)
    PHOTO.save(lutra.folder / "a.png")
    assert "overwrite" in lutra.refuse("grade", "a.png", "--lut", "look.cube", "-o", "look.cube")
    assert "overwrite" in lutra.refuse("fit-lut", "a.png", "a.png", "-o", "a.png")


@pytest.mark.parametrize("options", [[], ["--adaptive", "--size", 9]])
def test_a_look_learned_from_one_half_suits_the_other(lutra, options):
    after = grade(lutra, CAT, cube_text(17))
    Image.fromarray(np.asarray(Image.open(CAT))[:, :225]).save(lutra.folder / "before.png")
    Image.fromarray(after[:, :225].astype(np.uint8)).save(lutra.folder / "after.png")
    lutra.succeed("fit-lut", "before.png", "after.png", "-o", "learned.cube", *options)
    learned = (lutra.folder / "learned.cube").read_text()
    assert learned.startswith("LUT_1D_SIZE" if options else "LUT_3D_SIZE 33\n")
    errors = (grade(lutra, CAT, learned) - after)[:, 225:]
    assert np.sqrt((errors**2).mean()) < 0.5
