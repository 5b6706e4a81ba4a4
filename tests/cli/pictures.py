"""Picture files and colour profiles that Pillow cannot make."""

import struct
import zlib

import numpy as np
from PIL import ImageCms

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
D50 = struct.pack(">3i", 63190, 65536, 54061)


def deep_png(samples, extra=()):
    """16-bit grey, grey with alpha, RGB or RGBA, from [height, width, channels]."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    height, width, channels = samples.shape
    header = struct.pack(">IIBBBBB", width, height, 16, [0, 4, 2, 6][channels - 1], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    chunks = {b"IHDR": header, **dict(extra), b"IDAT": zlib.compress(rows), b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks, chunks.values()))


def read_deep_png(content):
    """A 16-bit file whose rows have no filter, as Lutra writes them."""
    width, height, depth = struct.unpack_from(">IIB", content, 16)
    data, at = b"", 8
    while at < len(content):
        size, kind = struct.unpack_from(">I4s", content, at)
        data += content[at + 8 : at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    rows = np.frombuffer(zlib.decompress(data), np.uint8).reshape(height, -1)
    assert depth == 16
    assert not rows[:, 0].any()
    return rows[:, 1:].copy().view(">u2").reshape(height, width, -1).astype(int)


def make_profile(kinds, tags):
    """`kinds` is the class, the device's space and the connection space."""
    tags = {b"wtpt": b"XYZ \0\0\0\0" + D50} | tags
    start = 132 + 12 * len(tags)
    table = data = b""
    for name, content in tags.items():
        table += name + struct.pack(">II", start + len(data), len(content))
        data += content + bytes(-len(content) % 4)
    header = struct.pack(">I4xI12s12x4s28x12s48x", start + len(data), 2 << 24, kinds, b"acsp", D50)
    return header + struct.pack(">I", len(tags)) + table + data


def power_curve(gamma):
    return b"curv" + struct.pack(">4xIH", 1, round(256 * gamma))


def wide_profile(padding=0):
    """Display P3's primaries. With enough padding, a JPEG needs several segments for it."""
    primaries = {
        b"r": (0.515, 0.241, 0),
        b"g": (0.292, 0.692, 0.042),
        b"b": (0.157, 0.067, 0.783),
    }
    tags = {b"note": np.random.default_rng(0).bytes(8 + padding)}
    for name, xyz in primaries.items():
        tags[name + b"XYZ"] = b"XYZ " + struct.pack(">4x3i", *(round(65536 * v) for v in xyz))
        tags[name + b"TRC"] = power_curve(2.2)
    return make_profile(b"mntrRGB XYZ ", tags)


def display_p3():
    """Its primaries, adapted to D50, with sRGB's curve."""
    primaries = {
        b"r": (0.51512, 0.24120, -0.00105),
        b"g": (0.29198, 0.69225, 0.04189),
        b"b": (0.15710, 0.06657, 0.78407),
    }
    curve = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
    tags = {}
    for name, xyz in primaries.items():
        tags[name + b"XYZ"] = b"XYZ " + struct.pack(">4x3i", *(round(65536 * v) for v in xyz))
        tags[name + b"TRC"] = b"para" + struct.pack(
            ">4xH2x5i", 3, *(round(65536 * v) for v in curve)
        )
    return make_profile(b"mntrRGB XYZ ", tags)


def grey_profile(gamma):
    return make_profile(b"mntrGRAYXYZ ", {b"kTRC": power_curve(gamma)})


def press_profile():
    """CMYK with dull inks, as a table of two points a side."""
    c, m, y, k = np.indices([2] * 4).reshape(4, -1)
    lightness = 255 * (1 - 0.4 * c) * (1 - 0.5 * m) * (1 - 0.1 * y) * (1 - k)
    lab = np.stack([lightness, 128 + (1 - k) * (50 * m - 30 * c), 128 + (1 - k) * 40 * (y - c)], -1)
    ramp = bytes(range(256))
    table = b"mft1" + struct.pack(">4x3Bx9i", 4, 3, 2, *65536 * np.eye(3, dtype=int).ravel())
    table += 4 * ramp + lab.astype(np.uint8).tobytes() + 3 * ramp
    return make_profile(b"prtrCMYKLab ", {b"A2B0": table})
