"""Colour grades: reading, learning, writing and applying lookup tables."""

import os
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lutra import _inputs, _native
from lutra._frame import describe
from lutra._native import Error
from lutra._program import PathLike, Program


class ColorTable:
    """An immutable table, with the input range and 1D shaper that may come before it."""

    def __init__(self, native: _native.ColorTable) -> None:
        self._native = native

    @classmethod
    def load_cube(cls, path: PathLike) -> Self:
        """Reads a .cube file, in Adobe's or Resolve's form. An error names the line."""
        return cls(_native.load_cube(os.fspath(path)))

    @classmethod
    def parse_cube(cls, text: str | bytes) -> Self:
        """Reads the content of a .cube file."""
        return cls(_native.parse_cube(text.encode() if isinstance(text, str) else text))

    @classmethod
    def from_entries(cls, entries: ArrayLike) -> Self:
        """Copies [3, size, size, size]: the output channel, then blue, green and red."""
        array = np.ascontiguousarray(entries, np.float32)
        if array.ndim != 4 or array.shape != (3, *[array.shape[1]] * 3):
            raise Error(f"the entries are {list(array.shape)}, expected [3, size, size, size]")
        return cls(_native.table_from_entries(array))

    @classmethod
    def from_picture(
        cls,
        picture: object,
        layout: Literal["auto", "hald", "tiles", "strip", "flipped-strip"] = "auto",
    ) -> Self:
        """Reads a table that is stored as a picture: an array, a `Frame` or a PIL image."""
        return cls(_native.table_from_picture(_as_stored(picture), layout))

    @classmethod
    def fit(
        cls,
        before: object,
        after: object,
        *,
        size: int = 33,
        smoothness: float = 1,
        adaptive: bool = False,
    ) -> Self:
        """Learns the smooth table that best turns one picture into another of the same shape."""
        pictures = _as_stored(before), _as_stored(after)
        return cls(_native.fit_table(*pictures, size, smoothness, adaptive))

    @property
    def size(self) -> int:
        """The points along each axis, or zero where there is only a 1D table."""
        return self._native.size()

    @property
    def entries(self) -> NDArray[Any]:
        """A copy, as `from_entries` takes them."""
        return self._native.entries()

    @property
    def title(self) -> str:
        """As the file spells it."""
        return self._native.title().decode(errors="replace")

    def to_cube(self) -> str:
        """The text of a .cube file."""
        return self._native.to_cube().decode(errors="replace")

    def to_program(self, *, tetrahedral: bool = False, space: str | None = None) -> Program:
        """A program from one image to another.

        Args:
            tetrahedral: Keeps greys on the table's diagonal. Otherwise it is trilinear.
            space: The colour space that the table was made for. Without one, it works on each
                picture's own numbers.
        """
        return Program(self._native.to_program(tetrahedral, space))


def _as_stored(picture: object) -> _native.Frame:
    """A table's picture holds numbers rather than colours, so no profile applies."""
    return describe(_inputs.to_frame(picture, applies_profile=False))
