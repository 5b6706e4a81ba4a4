"""The values that enter and leave a branch or a loop, where the compiler takes only tensors."""

from collections.abc import Sequence
from typing import Any

import torch

from lutra._torch.aten.complex_numbers import Complex
from lutra._torch.graph import Graph, Symbol, Value, held_as


def _dtype_of_number(example: Any) -> str:
    if isinstance(example, torch.SymFloat | float):
        return "float64"
    return "bool" if isinstance(example, torch.SymBool | bool) else "int64"


def pack(graph: Graph, values: Sequence[Any], examples: Sequence[Any]) -> list[int]:
    """The compiler's number for each value, in the type of its example."""

    def as_tensor(value: Any, example: Any) -> Value:
        if isinstance(value, Complex):
            return value.joined
        is_tensor = isinstance(example, torch.Tensor)
        return graph.tensor(
            value, held_as(example.dtype) if is_tensor else _dtype_of_number(example)
        )

    return [as_tensor(*pair).number for pair in zip(values, examples, strict=True)]


def unpack(graph: Graph, numbers: Sequence[int], examples: Sequence[Any]) -> list[Any]:
    def restore(value: Value, example: Any) -> Any:
        if not isinstance(example, torch.Tensor):
            return Symbol.read(value)
        return Complex(value) if example.is_complex() else value

    return [restore(Value(graph, n), example) for n, example in zip(numbers, examples, strict=True)]
