"""Colour conversions beside OpenColorIO, Little CMS and zscale, on each CPU path and on Vulkan."""

import ctypes
import ctypes.util
import functools
import io
import itertools
import subprocess

import numpy as np
import PyOpenColorIO as Ocio
import pytest
from pictures import SRGB, display_p3
from PIL import Image, ImageCms, ImageOps

import lutra
from lutra import Frame

LEVEL = 1 / 1023
HEIGHT, WIDTH = 22, 38
# How OpenColorIO encodes XYZ, in which 1 is 100 cd/m2.
DISPLAYS = {
    "srgb": "sRGB",
    "display-p3": "DisplayP3",
    "hlg": "REC.2100-HLG-1000nit",
    "pq": "REC.2100-PQ",
    "display-p3/pq": "ST2084-P3-D65",
}
PATHS = [{"isa": isa} for isa in ("reference", "sse2", "avx2")]
PATHS.append({"backends": ["vulkan"], "strict": True})
pytestmark = pytest.mark.parametrize("path", range(len(PATHS)), ids=lambda at: str(PATHS[at]))


@functools.cache
def copier(path):
    table = lutra.ColorTable.parse_cube("LUT_1D_SIZE 2\n0 0 0\n1 1 1\n")
    return table.to_program().executor(**PATHS[path])


def deep(levels):
    return np.rint(np.clip(levels, 0, 1) * 65535).astype(np.uint16)


def upright(array, orientation):
    """Pillow turns the pixels' numbers, and so is the judge of each orientation."""
    numbers = Image.fromarray(np.arange(array[..., 0].size, dtype="i4").reshape(array.shape[:2]))
    numbers.getexif()[0x0112] = orientation
    return array.reshape(-1, array.shape[2])[np.asarray(ImageOps.exif_transpose(numbers))]


def crop_for(orientation):
    return slice(orientation % 3, 20 - orientation % 2), slice(orientation % 4, 37)


def check(path, frame_at, expected, space):
    """`frame_at(rows, columns, orientation)` describes a crop of the source."""
    for orientation in range(1, 9):
        crop = crop_for(orientation)
        wanted = upright(expected[crop], orientation)
        result = np.empty(wanted.shape, np.uint16)
        copier(path).draw(Frame.of(result, space=space), frame_at(*crop, orientation))
        assert np.abs(result / 65535 - wanted.clip(0, 1)).max() <= LEVEL, orientation


def check_rgb(path, pixels, source, expected, target):
    def frame_at(rows, columns, orientation):
        return Frame.of(pixels[rows, columns], space=source, orientation=orientation)

    check(path, frame_at, expected, target)


def through_ocio(pixels, space, inverse=False):
    transform = Ocio.BuiltinTransform(f"DISPLAY - CIE-XYZ-D65_to_{DISPLAYS[space]}")
    direction = Ocio.TRANSFORM_DIR_INVERSE if inverse else Ocio.TRANSFORM_DIR_FORWARD
    processor = Ocio.Config.CreateRaw().getProcessor(transform, direction)
    result = np.array(pixels, np.float32)
    processor.getOptimizedCPUProcessor(Ocio.OPTIMIZATION_NONE).applyRGB(result)
    return result


def light(peak):
    """XYZ that lies well inside sRGB's gamut, from deep shadow to `peak`."""
    random = np.random.default_rng(0)
    colours = through_ocio(random.uniform(0.25, 1, (HEIGHT, WIDTH, 3)), "srgb", inverse=True)
    return colours * peak * random.uniform(0.05, 1, (HEIGHT, WIDTH, 1)) ** 2


def ffmpeg(data, source, filters, target):
    size = ["-s", f"{WIDTH}x{HEIGHT}"]
    command = ["ffmpeg", "-v", "error", "-f", "rawvideo", "-pix_fmt", source, *size, "-i", "-"]
    command += ["-vf", f"zscale={filters}:filter=bilinear,format={target}", "-f", "rawvideo", "-"]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def to_planes(pixels):
    return np.ascontiguousarray(pixels[..., [1, 2, 0]].transpose(2, 0, 1), np.float32).tobytes()


def from_planes(data):
    return np.frombuffer(data, "f4").reshape(3, HEIGHT, WIDTH).transpose(1, 2, 0)[..., [2, 0, 1]]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *itertools.permutations(["srgb", "display-p3"]),
        *itertools.permutations(["hlg", "pq", "display-p3/pq"], 2),
    ],
)
def test_spaces_of_one_range_agree_with_opencolorio(path, source, target):
    pixels = deep(through_ocio(light(9 if source.endswith(("hlg", "pq")) else 1), source))
    expected = through_ocio(through_ocio(pixels / 65535, source, inverse=True), target)
    check_rgb(path, pixels, source, expected, target)


def method_c(nits):
    """BT.2446's curve, from the standard's own parameters."""
    k1, k2, k3, k4 = 0.83802, 15.09968, 0.74204, 78.99439
    knee = 58.535 / k1
    return np.where(nits < knee, k1 * nits, k2 * np.log(np.maximum(nits, knee) / knee - k3) + k4)


@pytest.mark.parametrize("hdr", ["hlg", "pq"])
def test_hdr_reaches_sdr_by_bt2446_and_comes_back(path, hdr):
    assert round(100 * (method_c(np.array(203.0)) / 100) ** (1 / 2.4)) == 96
    xyz = light(9)
    xyz[..., [0, 2]] = 0.7 * xyz[..., 1:2] * [0.9505, 1.089] + 0.3 * xyz[..., [0, 2]]
    gain = method_c(100 * xyz[..., 1:2]) / method_c(np.array(1000.0)) / xyz[..., 1:2]
    bright, plain = through_ocio(xyz, hdr), through_ocio(xyz * gain, "display-p3")
    check_rgb(path, deep(bright), hdr, plain, "display-p3")
    unclipped = (plain < 1).all(-1, keepdims=True)
    check_rgb(path, deep(plain * unclipped), "display-p3", bright * unclipped, hdr)


@pytest.mark.parametrize(("space", "primaries"), [("bt709", "709"), ("bt2020", "2020")])
def test_the_cameras_curve_agrees_with_opencolorio_and_primaries_with_zscale(
    path, space, primaries
):
    pixels = deep(np.random.default_rng(0).uniform(0, 1, (HEIGHT, WIDTH, 3)))
    curve = Ocio.ExponentWithLinearTransform(gamma=[1 / 0.45] * 4, offset=[0.099] * 4)
    linear = np.array(pixels / 65535, np.float32)
    Ocio.Config.CreateRaw().getProcessor(curve).getDefaultCPUProcessor().applyRGB(linear)
    filters = f"tin=linear:t=linear:pin={primaries}:p=709:min=gbr:m=gbr"
    expected = from_planes(ffmpeg(to_planes(linear), "gbrpf32le", filters, "gbrpf32le"))
    check_rgb(path, pixels, space, expected, "linear")


@pytest.mark.parametrize("matrix", ["bt601", "bt709", "bt2020"])
@pytest.mark.parametrize("extent", ["full", "limited"])
@pytest.mark.parametrize(("siting", "bits"), [("left", 10), ("center", 8), ("top-left", 10)])
def test_yuv_agrees_with_zscale(path, matrix, extent, siting, bits):
    random = np.random.default_rng(0)
    dtype, kind = (np.uint8, "yuv420p") if bits == 8 else (np.uint16, "yuv420p10le")
    y, u, v = (
        random.integers(*np.array([0.3, 0.7]) * 2**bits, (HEIGHT // step, WIDTH // step), dtype)
        for step in (1, 2, 2)
    )
    name = {"bt601": "170m", "bt709": "709", "bt2020": "2020_ncl"}[matrix]
    location = siting.replace("-", "")
    filters = f"min={name}:rin={extent}:cin={location}:m=gbr:r=full"
    expected = from_planes(ffmpeg(b"".join(map(bytes, (y, u, v))), kind, filters, "gbrpf32le"))
    tags = {"encoding": f"{matrix}-{extent}", "siting": siting}
    form = "yuv420" if bits == 8 else "yuv420-low10"

    def frame_at(rows, columns, orientation):
        crop = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
        return Frame((y, u, v), form, orientation=orientation, crop=crop, **tags)

    check(path, frame_at, expected, "srgb")

    # On a slope, every filter that has the right siting gives the same chroma.
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    slope = np.dstack([columns / WIDTH, rows / HEIGHT, 1 - columns / WIDTH])
    filters = f"min=gbr:rin=full:m={name}:r={extent}:c={location}"
    samples = np.frombuffer(ffmpeg(to_planes(slope), "gbrpf32le", filters, kind), dtype)
    wanted = np.split(samples, [y.size, y.size + u.size])
    for orientation in range(1, 9):
        crop = crop_for(orientation)
        for plane in y, u, v:
            plane.fill(0)
        copier(path).draw(frame_at(*crop, orientation), upright(deep(slope)[crop], orientation))
        for plane, whole, step in zip((y, u, v), wanted, (1, 2, 2), strict=True):
            inside = tuple(slice(part.start // step + 1, part.stop // step - 1) for part in crop)
            error = plane.astype(int) - whole.reshape(plane.shape)
            assert np.abs(error[inside]).max() <= 1, orientation


def through_little_cms(pixels, source, target):
    """Pillow would pass only bytes, so this calls the library itself, on doubles."""
    cms = ctypes.CDLL(ctypes.util.find_library("lcms2"))
    cms.cmsOpenProfileFromMem.restype = cms.cmsCreateTransform.restype = handle = ctypes.c_void_p
    rgb_doubles, relative_colorimetric = 1 << 22 | 4 << 16 | 3 << 3, 1
    first, second = (handle(cms.cmsOpenProfileFromMem(icc, len(icc))) for icc in (source, target))
    transform = handle(
        cms.cmsCreateTransform(first, rgb_doubles, second, rgb_doubles, relative_colorimetric, 0)
    )
    result = np.empty_like(pixels)
    cms.cmsDoTransform(transform, pixels.ctypes, result.ctypes, pixels.size // 3)
    cms.cmsDeleteTransform(transform)
    for profile in first, second:
        cms.cmsCloseProfile(profile)
    return result


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_display_p3_agrees_with_little_cms(path, dtype):
    white = np.iinfo(dtype).max
    pixels = np.rint(through_ocio(light(1), "display-p3") * white).astype(dtype)
    expected = through_little_cms(pixels / white, display_p3(), SRGB)
    check_rgb(path, pixels, "display-p3", expected, "srgb")


def test_bytes_of_display_p3_agree_with_little_cms(path):
    pixels = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
    expected = ImageCms.profileToProfile(
        Image.fromarray(pixels),
        io.BytesIO(display_p3()),
        io.BytesIO(SRGB),
        flags=ImageCms.Flags.NOOPTIMIZE,
    )
    result = np.empty_like(pixels)
    copier(path).draw(Frame.of(result), Frame.of(pixels, space="display-p3"))
    assert np.abs(result.astype(int) - expected).max() <= 1
