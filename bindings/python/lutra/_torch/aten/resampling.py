"""Resizing, and sampling at computed positions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lutra._native import Error
from lutra._torch.aten.registry import Call, Translation, translates
from lutra._torch.graph import END, Int, Symbol, Value


@dataclass(frozen=True)
class _Sampling:
    mode: str
    exact: bool = False
    antialias: bool = False
    as_bytes: bool = False

    def resize(
        self, x: Value, sizes: Sequence[Int] | None, corners: bool, scales: Sequence[Any]
    ) -> Value:
        """A scale decides the size if none is given, and spaces the samples in any case."""
        if any(isinstance(scale, Symbol) for scale in scales):
            raise Error("scale_factor depends on an open size; pass size instead")
        if not x.is_float and self.mode != "nearest":
            rounding = replace(self, as_bytes=True)
            return rounding.resize(x.to("float32"), sizes, corners, scales).to(x.dtype)
        attributes = {**vars(self), "align_corners": corners}
        if x.rank == 3:
            row = self.resize(x.unsqueeze([2]), sizes and [1, *sizes], corners, [1.0, *scales])
            return row.squeeze([2])
        if sizes is None:
            if x.rank == 4 and all(scale == int(scale) for scale in scales):
                factors = x.graph.constant(np.array(scales, np.float32))
                return x.graph.add("torch.Interpolate", x, factors, **attributes)
            sizes = [
                math.floor(size * scale) for size, scale in zip(x.sizes(2), scales, strict=True)
            ]
        if x.rank == 5:
            return self._resize_volume(x, sizes, corners, scales)
        for side, before, after, scale in zip(
            ("height", "width"), x.shape[2:], sizes, scales, strict=True
        ):
            if scale and not corners and (before is None or before * scale != after):
                attributes[f"{side}_scale"] = float(scale)
        return x.apply_to_axes("torch.Interpolate", sizes, **attributes)

    def _resize_volume(
        self, x: Value, sizes: Sequence[Int], corners: bool, scales: Sequence[Any]
    ) -> Value:
        planes = self.resize(x.reshape([-1, *x.sizes(2)]), sizes[1:], corners, scales[1:])
        area = sizes[1] * sizes[2]
        stacked = planes.reshape([*x.sizes(0, 3), area])
        resized = self.resize(stacked, [sizes[0], area], corners, [scales[0], None])
        return resized.reshape([*x.sizes(0, 2), *sizes])

    def translation(self, scales_in_a_list: bool) -> Translation:
        def translate(_: Call, x: Value, sizes: Sequence[Int] | None, *rest: Any) -> Value:
            corners, scales = (False, rest) if self.mode == "nearest" else (rest[0], rest[1:])
            if scales_in_a_list:
                scales = scales[0] or (None,) * (x.rank - 2)
            return self.resize(x, sizes, corners, scales)

        return translate


for _names, _sampling in {
    "upsample_nearest1d upsample_nearest2d upsample_nearest3d": _Sampling("nearest"),
    "_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d": _Sampling(
        "nearest", exact=True
    ),
    "upsample_linear1d upsample_bilinear2d upsample_trilinear3d": _Sampling("linear"),
    "upsample_bicubic2d": _Sampling("cubic"),
    "_upsample_bilinear2d_aa": _Sampling("linear", antialias=True),
    "_upsample_bicubic2d_aa": _Sampling("cubic", antialias=True),
    "_upsample_lanczos2d_aa": _Sampling("lanczos", antialias=True),
}.items():
    for _name in _names.split():
        translates(_name)(_sampling.translation(scales_in_a_list=False))
        translates(f"{_name}.vec")(_sampling.translation(scales_in_a_list=True))


@translates("grid_sampler grid_sampler_2d grid_sampler_3d")
def grid_sample(
    _: Call, x: Value, grid: Value, mode: int, padding: int, align_corners: bool
) -> Value:
    return x.apply(
        "GridSample",
        grid,
        mode=("linear", "nearest", "cubic")[mode],
        padding_mode=("zeros", "border", "reflection")[padding],
        align_corners=align_corners,
    )


@translates("affine_grid_generator")
def affine_grid(_: Call, theta: Value, sizes: Sequence[Int], align_corners: bool) -> Value:
    return theta.apply_to_axes("AffineGrid", sizes, align_corners=align_corners)


@translates("torchvision::roi_align")
def roi_align(
    call: Call,
    x: Value,
    regions: Value,
    scale: float,
    height: int,
    width: int,
    samples: int,
    aligned: bool,
) -> Value:
    return call.graph.add(
        "RoiAlign",
        x.to("float32"),
        regions.slice(1, 1, END).to("float32"),
        regions.take(1, 0).to("int64"),
        output_height=height,
        output_width=width,
        spatial_scale=float(scale),
        sampling_ratio=max(samples, 0),
        coordinate_transformation_mode="half_pixel" if aligned else "output_half_pixel",
    )


@translates("torchvision::roi_pool")
def roi_pool(_: Call, x: Value, regions: Value, scale: float, height: int, width: int) -> list[Any]:
    size = [height, width]
    pooled = x.to("float32").apply(
        "MaxRoiPool", regions, pooled_shape=size, spatial_scale=float(scale)
    )
    return [pooled, None]
