"""The options of `export`, spelled as the compiler reads them from the command line."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from lutra import _native

Shapes: TypeAlias = Mapping[str, str | Sequence[int]]
Images: TypeAlias = Mapping[Any, Mapping[str, object]] | Sequence[str | int]


def parse(
    shapes: Shapes | None = None,
    dtypes: Mapping[str, object] | None = None,
    rename: Mapping[str, str] | None = None,
    image_inputs: Images = (),
    image_outputs: Images = (),
    optimize: bool = True,
) -> _native.Options:
    return _native.parse_options(
        {name: _spell(shape, "x") for name, shape in (shapes or {}).items()},
        {name: _spell_dtype(dtype) for name, dtype in (dtypes or {}).items()},
        dict(rename or {}),
        _spell_images(image_inputs),
        _spell_images(image_outputs),
        optimize,
    )


def _spell(value: Any, separator: str) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return separator.join(_spell(item, separator) for item in value)
    return str(int(value) if isinstance(value, bool) else value)


def _spell_dtype(dtype: object) -> str:
    return np.dtype(dtype).name if isinstance(dtype, type) else str(dtype).removeprefix("torch.")


def _spell_images(images: Images) -> list[str]:
    if isinstance(images, str):
        return [images]
    if not isinstance(images, Mapping):
        return [str(image) for image in images]
    return [
        str(name)
        + "".join(
            f":{key}={_spell(value, 'x' if key == 'size' else ',')}"
            for key, value in settings.items()
        )
        for name, settings in images.items()
    ]
