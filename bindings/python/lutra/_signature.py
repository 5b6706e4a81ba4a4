"""What a program's methods take and give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from lutra import _native

UNBOUNDED = 2**63 - 1
NativeInput: TypeAlias = tuple[str, str, Sequence[tuple[Sequence[int], Sequence[int]]]]


@dataclass(frozen=True)
class Input:
    """One input of a method.

    Attributes:
        name: The keyword that it may be passed by.
        dtype: NumPy's name for its elements, or "image".
        shapes: The shapes that it accepts. A dimension is a size, or a `range` of sizes.
    """

    name: str
    dtype: str
    shapes: tuple[tuple[int | range, ...], ...]


@dataclass(frozen=True)
class Method:
    """A method's inputs, and the names of its outputs, both in order."""

    name: str
    inputs: tuple[Input, ...]
    outputs: tuple[str, ...]


def describe(program: _native.Program, position: int) -> Method:
    inputs = map(describe_input, program.inputs(position))
    outputs = (name for name, _, _ in program.outputs(position))
    return Method(program.methods()[position], tuple(inputs), tuple(outputs))


def describe_input(native: NativeInput) -> Input:
    name, dtype, ranges = native
    return Input(name, dtype, tuple(tuple(map(_dimension, low, high)) for low, high in ranges))


def _dimension(low: int, high: int) -> int | range:
    return low if low == high else range(low, min(high + 1, UNBOUNDED))
