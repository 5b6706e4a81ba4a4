"""Pixels with all that Lutra needs to know of them."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from lutra import _native
from lutra._native import Error

Encoding = Literal[
    "bt601-full", "bt601-limited", "bt709-full", "bt709-limited", "bt2020-full", "bt2020-limited"
]

# By the dtype and the channels of an array of pixels.
_FORMATS: dict[tuple[type[np.generic], int], str] = {
    (np.uint8, 1): "grey",
    (np.uint8, 3): "rgb",
    (np.uint8, 4): "rgba",
    (np.uint16, 1): "grey16",
    (np.uint16, 3): "rgb16",
    (np.uint16, 4): "rgba16",
    (np.float16, 4): "rgba-half",
}


@dataclass(frozen=True, eq=False)
class Frame:
    """An image to read, or to draw into. It refers to its arrays, which may have any row stride.

    Attributes:
        planes: One array of pixels, or the three [H, W] of Y, U and V.
        format: grey, rgb, rgba, bgra, alpha, grey16, rgb16, rgba16, rgba-half, rgba-1010102,
            bgra-1010102, yuv420, yuv420-high10 or yuv420-low10.
        space: A colour space, such as srgb, display-p3, hlg or pq.
        siting: Where a sample of U and V lies. With none, chroma is not interpolated.
        crop: The left, top, width and height of the stored pixels that count.
        orientation: EXIF's number for what makes the pixels upright.
        dither: Whether drawing into 8 bits dithers.
    """

    planes: tuple[NDArray[Any], ...]
    format: str
    space: str = "srgb"
    alpha: Literal["straight", "premultiplied", "opaque"] = "straight"
    encoding: Encoding = "bt601-full"
    siting: Literal["none", "center", "left", "top-left"] = "none"
    crop: tuple[int, int, int, int] | None = None
    orientation: int = 1
    dither: bool = False

    @classmethod
    def of(cls, pixels: NDArray[Any], **tags: Any) -> Self:
        """Grey, RGB or RGBA [H, W, C] of uint8 or uint16, or RGBA of float16, unless told."""
        channels = pixels.shape[2] if pixels.ndim == 3 else int(pixels.ndim == 2)
        name = tags.pop("format", None) or _FORMATS.get((pixels.dtype.type, channels))
        if name is None or pixels.size == 0:
            raise Error(
                f"it is {pixels.dtype.name} {list(pixels.shape)}, and an image is uint8 or uint16 "
                "[height, width, 1, 3 or 4], or float16 [height, width, 4]"
            )
        return cls((pixels,), name, **tags)

    @classmethod
    def nv12(cls, buffer: NDArray[Any], width: int, height: int, **tags: Any) -> Self:
        """Bytes with no padding: the rows of Y, then those of U and V in turn."""
        y, chroma = _split(buffer, np.uint8, width, height)
        return cls((y, *_in_pairs(chroma, y)), "yuv420", **tags)

    @classmethod
    def nv21(cls, buffer: NDArray[Any], width: int, height: int, **tags: Any) -> Self:
        """Like NV12, with V first."""
        y, v, u = cls.nv12(buffer, width, height).planes
        return cls((y, u, v), "yuv420", **tags)

    @classmethod
    def i420(cls, buffer: NDArray[Any], width: int, height: int, **tags: Any) -> Self:
        """Bytes with no padding: the rows of Y, of U and of V."""
        y, chroma = _split(buffer, np.uint8, width, height)
        return cls((y, *chroma.reshape(2, (height + 1) // 2, -1)), "yuv420", **tags)

    @classmethod
    def p010(cls, buffer: NDArray[Any], width: int, height: int, **tags: Any) -> Self:
        """NV12 with 10 bits in the top of 16. It is limited BT.2020 and sited left, unless told."""
        y, chroma = _split(buffer, np.uint16, width, height)
        tags = {"encoding": "bt2020-limited", "siting": "left", **tags}
        return cls((y, *_in_pairs(chroma, y)), "yuv420-high10", **tags)

    def copy(self) -> Self:
        """The same picture, in arrays of its own."""
        return replace(self, planes=tuple(plane.copy() for plane in self.planes))


def describe(frame: Frame) -> _native.Frame:
    tags = frame.space, frame.alpha, frame.encoding, frame.siting
    try:
        return _native.Frame(
            frame.planes, frame.format, *tags, frame.crop, frame.orientation, frame.dither
        )
    except TypeError:
        raise Error(
            "a frame's planes must be NumPy arrays, and its tags of the stated types"
        ) from None


def _split(
    buffer: NDArray[Any], dtype: type[np.generic], width: int, height: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The plane of Y, and the samples of chroma that follow it."""
    luma, chroma = width * height, 2 * ((width + 1) // 2) * ((height + 1) // 2)
    needed = (luma + chroma) * np.dtype(dtype).itemsize
    data = memoryview(buffer.data if isinstance(buffer, np.ndarray) else buffer)
    if min(width, height) < 1 or data.nbytes != needed or not data.c_contiguous:
        raise Error(
            f"a frame of {width}x{height} needs {needed} contiguous bytes, and has {data.nbytes}"
        )
    samples: NDArray[Any] = np.frombuffer(data, dtype)
    return samples[:luma].reshape(height, width), samples[luma:]


def _in_pairs(chroma: NDArray[Any], luma: NDArray[Any]) -> NDArray[Any]:
    return chroma.reshape((len(luma) + 1) // 2, -1, 2).transpose(2, 0, 1)
