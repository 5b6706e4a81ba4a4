"""The options of `export`, spelled as the compiler reads them from the command line."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from lutra import _native

Shapes: TypeAlias = Mapping[str, str | Sequence[int]]
Images: TypeAlias = Mapping[Any, Mapping[str, object]] | Sequence[str | int]

# The command's options that an error may name, and their keywords in `export`.
_KEYWORDS = {
    "--allow-low-precision": "allow_low_precision",
    "--pixel-buffers": "pixel_buffers",
    "--calibrate DIR": "calibrate",
    "--compute-units": "compute_units",
    "--deployment-target": "deployment_target",
    "--payload-arg": "payload_args",
    "--payload": "payload",
    "--save-payload": "save_payload",
    "--shape": "shapes",
    "--state": "state",
}


def parse(
    shapes: Shapes | None = None,
    dtypes: Mapping[str, object] | None = None,
    rename: Mapping[str, str] | None = None,
    image_inputs: Images = (),
    image_outputs: Images = (),
    state: Mapping[str, str] | None = None,
    optimize: bool = True,
) -> _native.Options:
    return _native.parse_options(
        {name: _spell(shape, "x") for name, shape in (shapes or {}).items()},
        {name: _spell_dtype(dtype) for name, dtype in (dtypes or {}).items()},
        dict(rename or {}),
        _spell_images(image_inputs),
        _spell_images(image_outputs),
        dict(state or {}),
        optimize,
    )


@contextlib.contextmanager
def errors_name_keywords() -> Iterator[None]:
    """Rewords an error from the code that `export` shares with the command."""
    try:
        yield
    except _native.Error as error:
        message = re.sub("|".join(_KEYWORDS), lambda flag: f"`{_KEYWORDS[flag[0]]}`", str(error))
        raise _native.Error(message) from None


def _spell(value: Any, separator: str) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return separator.join(_spell(item, separator) for item in value)
    if value is None:
        return "?"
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
