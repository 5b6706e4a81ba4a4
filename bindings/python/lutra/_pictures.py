"""The pixels of a PIL image: upright, in a known colour space, and as deep as an input takes."""

import importlib
import io
import struct
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutra import _native
from lutra._frame import Frame
from lutra._native import Error

MODES = {1: "L", 3: "RGB", 4: "RGBA"}

_ORIENTATION_TAG = 0x0112
# By EXIF's orientation: the member of `Image.Transpose` that makes the picture upright.
_TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def to_frame(picture: Any, applies_profile: bool) -> Frame:
    """A profile that is none of Lutra's colour spaces is converted to sRGB."""
    picture = _upright(picture)
    profile = picture.info.get("icc_profile") if applies_profile else None
    space = _native.space_of_profile(profile) if profile else "srgb"
    if _is_deep(picture):
        return Frame.of(_to_integers(picture, np.uint16), space=space or "srgb")
    if space is None:
        picture = _in_srgb(picture)
    if picture.mode == "RGBa":
        return Frame.of(np.asarray(picture), space=space or "srgb", alpha="premultiplied")
    if picture.mode not in MODES.values():
        picture = picture.convert("RGBA" if _has_alpha(picture) else "RGB")
    return Frame.of(np.asarray(picture), space=space or "srgb")


def to_bytes(picture: Any, mode: str) -> NDArray[Any]:
    """The pixels as uint8 [H, W, C] in sRGB, in one of `MODES`."""
    picture = _upright(picture)
    if _is_deep(picture):
        picture = sys.modules["PIL.Image"].fromarray(_to_integers(picture, np.uint8))
    elif profile := picture.info.get("icc_profile"):
        picture = picture if _native.space_of_profile(profile) == "srgb" else _in_srgb(picture)
    return np.atleast_3d(picture if picture.mode == mode else picture.convert(mode))


def to_floats(picture: Any, mode: str) -> NDArray[Any]:
    """The pixels as float32 [H, W, C], in which white is 1."""
    if not _is_deep(picture):
        return np.asarray(np.divide(to_bytes(picture, mode), 255, dtype=np.float32))
    grey = _deep_levels(_upright(picture))
    return np.dstack([np.ones_like(grey) if band == "A" else grey for band in mode])


def _has_alpha(picture: Any) -> bool:
    return picture.mode[-1] in "Aa" or "transparency" in picture.info


def _in_srgb(picture: Any) -> Any:
    """A profile for another kind of pixel is passed over, as viewers do."""
    cms = importlib.import_module("PIL.ImageCms")
    profile = cms.ImageCmsProfile(io.BytesIO(picture.info["icc_profile"]))
    mode = {"RGB ": "RGB", "GRAY": "L", "CMYK": "CMYK"}.get(profile.profile.xcolor_space)
    is_grey = sys.modules["PIL.Image"].getmodebase(picture.mode) == "L" and picture.mode != "P"
    if (
        mode is None
        or (mode == "CMYK") != (picture.mode == "CMYK")
        or (mode == "L" and not is_grey)
    ):
        return picture
    rgba = picture.convert("RGBA") if _has_alpha(picture) else None
    intent = cms.Intent.RELATIVE_COLORIMETRIC
    flags = cms.Flags.BLACKPOINTCOMPENSATION if mode == "CMYK" else cms.Flags.NONE
    srgb = cms.profileToProfile(
        (rgba or picture).convert(mode),
        profile,
        cms.createProfile("sRGB"),
        intent,
        "RGB",
        flags=flags,
    )
    if rgba:
        srgb.putalpha(rgba.getchannel("A"))
    return srgb


def _to_integers(picture: Any, dtype: type[np.unsignedinteger[Any]]) -> NDArray[Any]:
    levels = _deep_levels(picture)
    # Resampling overshoots a little. Far more than that is another scale, which would clip.
    if not np.all(levels < 2):
        raise Error(f"a float picture must run from 0 to 1 here, and reaches {levels.max():g}")
    return np.asarray(np.rint(levels.clip(0, 1) * np.iinfo(dtype).max), dtype)


def _upright(picture: Any) -> Any:
    """`ImageOps.exif_transpose` would also obey XMP, which the command does not."""
    pillow = sys.modules["PIL.Image"]
    picture.load()  # A PNG's EXIF may follow its pixels.
    exif = pillow.Exif()
    try:
        exif.load(picture.info.get("exif", b""))
        turn = _TURNS.get(exif.get(_ORIENTATION_TAG))
    except (SyntaxError, struct.error):
        return picture  # Damaged EXIF does not spoil the pixels.
    return picture.transpose(pillow.Transpose[turn]) if turn else picture


def _is_deep(picture: Any) -> bool:
    """Pillow's own conversions clip these modes to bytes, rather than scale them."""
    return bool(picture.mode == "F" or picture.mode.startswith("I"))


def _deep_levels(picture: Any) -> NDArray[Any]:
    levels = np.asarray(picture)
    if picture.mode == "F":
        return levels
    # Pillow opens some 16-bit files in its 32-bit mode.
    if np.any((levels < 0) | (levels > 65535)):
        raise Error("the picture's integers do not fit in 16 bits; pass an array")
    return np.asarray(np.divide(levels, 65535, dtype=np.float32))
