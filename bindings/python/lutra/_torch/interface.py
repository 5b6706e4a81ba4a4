"""A graph's inputs and outputs: their names, dtypes and ranges of sizes."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node
from torch.utils import _pytree

from lutra import _native
from lutra._native import Error
from lutra._signature import UNBOUNDED
from lutra._torch.decisions import Decisions
from lutra._torch.graph import held_as


class Trace(NamedTuple):
    """A graph, and what it assumes. A foreign one was traced by the user's own torch.export."""

    exported: ExportedProgram
    decisions: Decisions
    is_foreign: bool = False


def example_of(value: object) -> Any:
    """A fake tensor or a number that has the type and the sizes of a graph's value."""
    return value.meta.get("val") if isinstance(value, Node) else value


def is_open(size: object) -> bool:
    is_symbolic = isinstance(size, torch.SymInt | torch.SymFloat | torch.SymBool)
    return is_symbolic and bool(size.node.expr.free_symbols)  # type: ignore[attr-defined]


def user_inputs(exported: ExportedProgram) -> list[Node]:
    """All the leaves of the arguments, constant ones too."""
    placeholders = exported.graph.find_nodes(op="placeholder")
    pairs = zip(placeholders, exported.graph_signature.input_specs, strict=True)
    return [node for node, spec in pairs if spec.kind == InputKind.USER_INPUT]


def shape_env_of(exported: ExportedProgram) -> Any:
    """What PyTorch knows of the open sizes. None if no input has one."""
    for example in map(example_of, user_inputs(exported)):
        for size in filter(is_open, getattr(example, "shape", [example])):
            return size.node.shape_env
    return None


def open_tensor_sizes(exported: ExportedProgram) -> set[Any]:
    """The open sizes of the graph's tensors, as SymPy expressions."""
    return {
        size.node.expr
        for node in exported.graph.nodes
        if isinstance(example_of(node), torch.Tensor)
        for size in filter(is_open, example_of(node).shape)
    }


def label_of(node: Node, axis: int) -> str:
    """The name that messages give to an input's size, or to an input that is an integer."""
    is_tensor = isinstance(example_of(node), torch.Tensor)
    return f"{node.target}.shape[{axis}]" if is_tensor else str(node.target)


def is_variable(node: Node) -> bool:
    return isinstance(example_of(node), torch.Tensor) or is_open(example_of(node))


def declare_input(trace: Trace, node: Node, name: str) -> _native.Declaration:
    example = example_of(node)
    if not isinstance(example, torch.Tensor):
        return _native.declare(name, "int64", [], [])
    ranges = [range_of(trace, size) for size in example.shape]
    lows, highs = [low for low, _ in ranges], [high for _, high in ranges]
    try:
        return _native.declare(name, outer_dtype(example.dtype), lows, highs)
    except Error as error:
        raise Error(f"input '{name}': {error}") from None


def range_of(trace: Trace, size: Any) -> tuple[int, int]:
    if not is_open(size):
        return int(size), int(size)
    known, expression = size.node.shape_env, size.node.expr
    # Guards narrow a range, and some come after PyTorch has noted it.
    traced = known.bound_sympy(expression)
    noted = trace.exported.range_constraints.get(expression) or traced
    low, high = max(noted.lower, traced.lower, 0), min(noted.upper, traced.upper, UNBOUNDED)
    roots = expression.free_symbols
    if trace.is_foreign and all(known.bound_sympy(root).lower <= 2 for root in roots):
        # By default PyTorch traces a size as at least two, and takes the graph to hold for one.
        low = 1 if noted.lower == 2 and high == UNBOUNDED else max(noted.lower, 0)
    if any(known.replace(each).free_symbols & roots for each in trace.decisions.nonzero):
        low = max(low, 1)
    return int(low), int(high)


def sizes_never_traced_at_one(trace: Trace) -> list[str]:
    """The labels of the sizes that may be 1, in a graph whose tracer took them to be more."""
    return [
        label_of(node, axis)
        for node in (user_inputs(trace.exported) if trace.is_foreign else ())
        for axis, size in enumerate(getattr(example_of(node), "shape", ()))
        if is_open(size)
        and range_of(trace, size)[0] < 2 <= size.node.shape_env.bound_sympy(size.node.expr).lower
    ]


def outer_dtype(dtype: torch.dtype) -> str:
    """The dtype in which an app passes this one."""
    return {torch.float16: "float16", torch.float64: "float32"}.get(dtype) or held_as(dtype)


def is_output(leaf: object) -> bool:
    return isinstance(
        leaf, torch.Tensor | int | float | torch.SymInt | torch.SymFloat | torch.SymBool
    )


def user_outputs(exported: ExportedProgram, taken: Sequence[str]) -> dict[str, Any]:
    """Each output's node or number, by a name that is not in `taken`."""
    results: Any = exported.graph.output_node().args[0]
    pairs = zip(results, exported.graph_signature.output_specs, strict=True)
    leaves = [result for result, spec in pairs if spec.kind == OutputKind.USER_OUTPUT]
    outputs: dict[str, Any] = {}
    for name, leaf in zip(_leaf_names(exported.call_spec.out_spec, []), leaves, strict=True):
        while name in outputs or name in taken:
            name += "_out"
        if is_output(example_of(leaf)):
            outputs[name] = leaf
    return outputs


def _leaf_names(spec: Any, path: list[str]) -> Iterator[str]:
    """Keys and fields name a leaf, and positions number it: "boxes", "output_1", "maps_0"."""
    if spec.is_leaf():
        yield "_".join(path if path and not path[0].isdigit() else ["output", *path])
        return
    keys = getattr(spec.context, "_fields", spec.context)
    if spec.type in _pytree.SUPPORTED_NODES and isinstance(keys, list) and keys:
        keys = keys[0] if isinstance(keys[0], list) else keys  # A dataclass lists its fields first.
    if not isinstance(keys, list | tuple) or len(keys) != spec.num_children:
        keys = range(spec.num_children)
    for key, child in zip(keys, spec.children(), strict=True):
        yield from _leaf_names(child, [*path, re.sub(r"\W", "_", str(key))])


def declare_output(name: str, leaf: object) -> _native.Declaration:
    is_half = getattr(example_of(leaf), "dtype", None) == torch.float16
    return _native.declare(name, "float16" if is_half else None, [], [])
