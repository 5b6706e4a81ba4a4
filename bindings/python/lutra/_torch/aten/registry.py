"""The table from PyTorch's operators to the functions that translate them.

A translation takes a `Call`, and then every argument of the operator's schema by position, with
defaults filled in. So it cannot miss one. The translator casts its result to PyTorch's dtype.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import torch
from torch._ops import OpOverload
from torch.fx import Node

from lutra._torch.graph import Graph, Operand, Symbol, Value, held_as
from lutra._torch.interface import example_of, is_open

Translation: TypeAlias = Callable[..., Any]
_Function = TypeVar("_Function", bound=Translation)

TRANSLATIONS: dict[str, Translation] = {}
# `Call.dtype` stands for the first. The others say where and how PyTorch stores a result.
_LEFT_OUT = {"dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking"}


def _decides(node: Node) -> bool:
    words = ("floor", "ceil", "round", "trunc", "remainder", "fmod", "div.Tensor_mode", "cond")
    example = example_of(node)
    is_whole = isinstance(example, torch.Tensor) and not example.is_floating_point()
    return is_whole or any(word in str(node.target) for word in words)


@dataclass(frozen=True)
class Call:
    graph: Graph
    node: Node
    # Takes a condition for the program to check, and its description.
    require: Callable[[bool | Symbol, str], None]
    # Gives the value of an earlier node.
    read: Callable[[Node], Any]

    @property
    def example(self) -> Any:
        """A fake tensor like the first result."""
        example = example_of(self.node)
        return example[0] if isinstance(example, list | tuple) else example

    @property
    def dtype(self) -> str:
        """The result's, or that of its parts if it is complex."""
        return held_as(self.example.dtype.to_real())

    @property
    def shape(self) -> list[int | None]:
        return [None if is_open(size) else int(size) for size in self.example.shape]

    def example_argument(self, position: int) -> Any:
        return example_of(self.node.args[position])

    def promoted(self, operand: Operand) -> Value:
        """In the result's dtype. Bools do their arithmetic as bytes."""
        value = self.graph.tensor(operand, self.dtype)
        return value.to("uint8") if self.dtype == "bool" else value

    def may_reach_a_decision(self) -> bool:
        """Whether anything that follows from the result is rounded, or is not a float."""
        seen, pending = {self.node}, [self.node]
        while pending:
            users = set(pending.pop().users) - seen
            seen |= users
            pending += users
        return any(map(_decides, seen))

    def uses_output(self, position: int) -> bool:
        return any(user.args[1] == position and user.users for user in self.node.users)


def translates(names: str) -> Callable[[_Function], _Function]:
    """Takes overloads such as "relu add.Tensor torchvision::nms". The namespace is ATen's by
    default, and the overload the default one."""

    def register(function: _Function) -> _Function:
        TRANSLATIONS.update(
            {name if "::" in name else f"aten::{name}": function for name in names.split()}
        )
        return function

    return register


def find(op: object) -> Translation | None:
    return TRANSLATIONS.get(op.name()) if isinstance(op, torch._ops.OpOverload) else None


def arguments(op: OpOverload, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
    parameters = op._schema.arguments
    given = dict(zip((each.name for each in parameters), args, strict=False)) | dict(kwargs)
    return [
        given.get(each.name, each.default_value)
        for each in parameters
        if each.name not in _LEFT_OUT
    ]
