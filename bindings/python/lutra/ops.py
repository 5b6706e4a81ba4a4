"""Lutra's photo operators for PyTorch.

They run on Lutra's CPU kernels, in float32. They export to a program, and to ONNX in the domain
`ai.lutra`. `lut_transform` and `ailut_transform` stand in for those of the `ailut` package.
"""

from collections.abc import Sequence

from torch import Tensor

from lutra._torch import library

__all__ = ["ailut_transform", "clip_tiles", "lut_transform", "tile_crop"]


def lut_transform(img: Tensor, lut: Tensor) -> Tensor:
    """Looks colours up in a table whose points lie evenly from 0 to 1. It is differentiable.

    Args:
        img: [B, 3, H, W], in RGB order. Beyond the table, the last cell's slope continues.
        lut: [B, C, D, D, D], indexed by blue, green, then red.

    Returns:
        [B, C, H, W].
    """
    return library.LUT(img, lut)[0]


def ailut_transform(img: Tensor, lut: Tensor, vertices: Tensor) -> Tensor:
    """Like `lut_transform`, with the points at `vertices` [B, 3, D], which must never fall."""
    return library.ADAPTIVE_LUT(img, lut, vertices)[0]


def tile_crop(image: Tensor, tile_size: int) -> Tensor:
    """Cuts [C, H, W] into [tiles, C, tile_size, tile_size], across and then down.

    Both sides must be divisible by `tile_size`. It is differentiable.
    """
    return library.TILE_CROP(image, tile_size=tile_size)[0]


def clip_tiles(
    image: Tensor,
    tile_size: int = 224,
    max_num_tiles: int = 4,
    *,
    possible_resolutions: Sequence[tuple[int, int]] | None = None,
    resize_to_max_canvas: bool = False,
    resample: str = "bilinear",
    antialias: bool = False,
    image_mean: Sequence[float] | None = None,
    image_std: Sequence[float] | None = None,
) -> tuple[Tensor, Tensor]:
    """torchtune's CLIP transform: chooses a canvas, resizes, pads, normalizes and cuts.

    It has no gradient.

    Args:
        image: [3, H, W], of floats, or of bytes in which 255 stands for 1.
        tile_size: The side of a tile.
        max_num_tiles: The most tiles in a canvas.
        possible_resolutions: The heights and widths of the canvases. By default, every grid of
            up to `max_num_tiles`.
        resize_to_max_canvas: Enlarges the picture to the largest canvas.
        resample: "bilinear", "nearest" or "bicubic".
        antialias: Filters the picture when it shrinks.
        image_mean: Subtracted from each channel, padding included.
        image_std: Then divides each channel. Give both or neither.

    Returns:
        The float32 tiles [n, 3, tile_size, tile_size], and the canvas's rows and columns of tiles.
    """
    tiles, grid = library.CLIP_TILES(
        image,
        tile_size=tile_size,
        max_num_tiles=max_num_tiles,
        possible_resolutions=[side for size in possible_resolutions or () for side in size] or None,
        resize_to_max_canvas=resize_to_max_canvas,
        resample=resample,
        antialias=antialias,
        image_mean=None if image_mean is None else [float(mean) for mean in image_mean],
        image_std=None if image_std is None else [float(deviation) for deviation in image_std],
    )
    return tiles, grid
