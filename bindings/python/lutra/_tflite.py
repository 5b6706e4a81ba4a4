"""LiteRT's .tflite files as sources of `export`. They need no PyTorch."""

import os
from collections.abc import Mapping
from typing import NamedTuple, cast

from lutra import _native
from lutra._native import Error
from lutra._program import PathLike


class Signature(NamedTuple):
    """One method of a file."""

    path: str
    position: int


def _is_tflite(model: object) -> bool:
    if not isinstance(model, str | os.PathLike):
        return False
    # A damaged file still gets this importer's error.
    return os.fspath(model).endswith(".tflite") or _native.is_tflite(os.fspath(model))


def methods(model: object) -> dict[str, Signature]:
    """Empty unless the model is such a file, or a dict of them."""
    models = model if isinstance(model, Mapping) else {"forward": model}
    if not any(map(_is_tflite, models.values())):
        return {}
    if not all(map(_is_tflite, models.values())):
        raise Error("a program's methods cannot come from both .tflite files and PyTorch")
    found: dict[str, Signature] = {}
    for name, file in models.items():
        path = os.fspath(cast(PathLike, file))
        names = _native.tflite_methods(path, name, len(models) == 1)
        for position, method in enumerate(names):
            if method in found:
                raise Error(f"two methods are named '{method}'")
            found[method] = Signature(path, position)
    return found
