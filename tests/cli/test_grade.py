"""`lutra grade` and `lutra fit-lut`, and the picture files that they read."""

import numpy as np
import pytest
from harness import CAT, read_picture
from pictures import deep_png
from PIL import Image, ImageFilter, ImageOps

PHOTO = Image.open(CAT).crop((130, 90, 211, 151))
IDENTITY = "LUT_1D_SIZE 2\n0 0 0\n1 1 1\n"


def look(red, green, blue):
    return 0.1 + 0.8 * red * red, green + 0.2 * blue * (1 - green), 0.9 * blue + 0.1 * red * green


def cube_text(size):
    blue, green, red = np.meshgrid(*[np.linspace(0, 1, size)] * 3, indexing="ij")
    rows = np.stack(look(red, green, blue), -1).reshape(-1, 3)
    return f"LUT_3D_SIZE {size}\n" + "".join(f"{r:.6f} {g:.6f} {b:.6f}\n" for r, g, b in rows)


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


@pytest.mark.parametrize("name", ["table.png", "table.jpg"])
@pytest.mark.parametrize("rows", [None, 8, 1, 64], ids=["Hald", "tiles", "strip", "column"])
def test_a_table_picture_is_read_in_any_layout(lutra, name, rows):
    blue, green, red = np.meshgrid(*[np.linspace(0, 1, 64)] * 3, indexing="ij")
    entries = np.rint(255 * np.stack(look(red, green, blue), -1)).astype(np.uint8)
    if rows is not None:
        entries = entries.reshape(rows, -1, 64, 64, 3).swapaxes(1, 2)
    picture = Image.fromarray(entries.reshape(64 * (rows or 8), -1, 3))
    picture.save(lutra.folder / name, quality=100, subsampling=0)
    graded = grade(lutra, CAT, (lutra.folder / name).read_bytes())
    expected = Image.open(CAT).filter(ImageFilter.Color3DLUT.generate(64, look))
    assert np.abs(graded - expected).max() <= (1 if name == "table.png" else 4)


@pytest.mark.bad_input
def test_a_layout_that_cannot_be_detected_is_named(lutra):
    noise = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    Image.fromarray(noise).save(lutra.folder / "noise.png")
    Image.new("RGB", (1, 1), (0, 255, 0)).save(lutra.folder / "green.png")
    arguments = ["grade", "green.png", "--lut", "noise.png", "-o", "graded.png"]
    assert lutra.refuse(*arguments).endswith("pass --lut-layout hald or tiles")
    assert "cannot have that layout" in lutra.refuse(*arguments, "--lut-layout", "strip")
    for layout, entry in [("hald", noise[1, 4]), ("tiles", noise[3, 0])]:
        lutra.succeed(*arguments, "--lut-layout", layout)
        np.testing.assert_array_equal(read_picture(lutra.folder / "graded.png")[0, 0], entry)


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
        (["grade", CAT, "--lut", "look.cube", "--lut-layout", "hald"], "only for a picture"),
        (["grade", CAT, "--lut", "absent.cube"], "absent.cube: "),
        (["grade", "look.cube", "--lut", "look.cube"], "look.cube: not a PNG, JPEG, WebP"),
        (["fit-lut", CAT, "small.png"], "[300, 450] before, and [61, 81] after"),
        (["fit-lut", CAT, CAT, "--size", 1], "size is 1"),
    ],
)
def test_refusals_name_the_cause(lutra, arguments, cause):
    (lutra.folder / "look.cube").write_text(IDENTITY)
    (lutra.folder / "short.cube").write_text("\n".join(cube_text(2).splitlines()[:-1]))
    PHOTO.save(lutra.folder / "small.png")
    assert cause in lutra.refuse(*arguments, "-o", "result")


def test_a_table_is_learned_from_all_16_bits(lutra):
    """The whole look is smaller than one level of a byte."""
    before = np.random.default_rng(0).integers(0, 255, (40, 40, 3)) * 257
    (lutra.folder / "before.png").write_bytes(deep_png(before))
    (lutra.folder / "after.png").write_bytes(deep_png(before + 100))
    lutra.succeed("fit-lut", "before.png", "after.png", "-o", "learned.cube", "--size", 2)
    black = np.loadtxt(lutra.folder / "learned.cube", skiprows=1)[0]
    np.testing.assert_allclose(65535 * black, 100, atol=1)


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
