"""Operators that move elements, or change a shape."""

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

from torch._prims_common import check_contiguous_sizes_strides
from torch.fx.experimental.symbolic_shapes import statically_known_true

from lutra._native import Error
from lutra._torch import symbols
from lutra._torch.aten.registry import Call, translates
from lutra._torch.graph import END, Int, Operand, Value
from lutra._torch.interface import example_of, is_open
from lutra._torch.tracing import with_open_sizes

_PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _expressions(example: Any) -> list[Any]:
    """Sizes that can be compared without adding a guard."""
    return [size.node.expr if is_open(size) else int(size) for size in example.shape]


@translates("view _unsafe_view")
def view(call: Call, x: Value, sizes: Sequence[Int]) -> Value:
    """PyTorch knows which open sizes are equal, and that often spares all arithmetic on them."""
    before, after = _expressions(call.example_argument(0)), _expressions(call.example)
    if [size for size in before if size != 1] == [size for size in after if size != 1]:
        return _with_unit_axes(x, before, after)
    known = [
        given if fixed is None else fixed for fixed, given in zip(call.shape, sizes, strict=True)
    ]
    changed = [
        axis
        for axis, size in enumerate(call.shape)
        if size is None and before[axis : axis + 1] != [after[axis]]
    ]
    if len(changed) > 1 or 0 in after:
        return x.reshape(known)
    # To ONNX, zero keeps the input's size.
    shape = [-1 if axis in changed else size or 0 for axis, size in enumerate(call.shape)]
    return x.apply_to_axes("Reshape", shape)


def _with_unit_axes(x: Value, before: Sequence[Any], after: Sequence[Any]) -> Value:
    dropped, added = [], []
    old = new = 0
    while old < len(before) or new < len(after):
        if before[old : old + 1] == after[new : new + 1]:
            old, new = old + 1, new + 1
        elif before[old : old + 1] == [1]:
            dropped.append(old)
            old += 1
        else:
            added.append(new)
            new += 1
    return x.squeeze(dropped).unsqueeze(added)


@translates("permute")
def permute(_: Call, x: Value, dims: Sequence[int]) -> Value:
    return x.permute(dims)


@translates("squeeze.dims")
def squeeze(call: Call, x: Value, dims: Sequence[int]) -> Value:
    """A program's ranks are fixed, so an open side that stays in the trace must always stay."""
    before = call.example_argument(0).shape
    dims = dims if x.rank else []
    dropped = [dim for dim in dims if statically_known_true(before[dim] == 1)]
    for dim in dims:
        if dim not in dropped and is_open(before[dim]):
            stays = symbols.negate(symbols.equal(x.size(dim), 1))
            call.require(stays, f"squeeze keeps axis {dim}, whose size is not 1")
    return x.squeeze(dropped)


@translates("unsqueeze")
def unsqueeze(_: Call, x: Value, dim: int) -> Value:
    return x.unsqueeze([dim])


@translates("expand")
def expand(call: Call, x: Value, sizes: Sequence[Int], _implicit: bool) -> Value:
    before, after = _expressions(call.example_argument(0)), _expressions(call.example)
    before = [1] * (len(after) - len(before)) + before
    return x.expand(
        [1 if old == new else size for old, new, size in zip(before, after, sizes, strict=True)]
    )


@translates("cat")
def concatenate(call: Call, parts: Sequence[Value], dim: int) -> Value:
    # An empty vector may stand among tensors of any rank.
    kept = [part for part in parts if part.shape != [0] and part.shape[dim] != 0]
    shaped = [part for part in parts if part.rank == len(call.shape)]
    return call.graph.concat([part.to(call.dtype) for part in kept or shaped[:1]], dim)


@translates("stack")
def stack(call: Call, parts: Sequence[Value], dim: int) -> Value:
    return call.graph.concat([part.to(call.dtype).unsqueeze([dim]) for part in parts], dim)


def _bounds(start: "Int | None", end: "Int | None") -> tuple[Int, Int]:
    return 0 if start is None else start, END if end is None else end


@translates("slice.Tensor")
def crop(_: Call, x: Value, dim: int, start: "Int | None", end: "Int | None", step: Int) -> Value:
    bounds = _bounds(start, end)
    return x if (*bounds, step) == (0, END, 1) else x.slice(dim, *bounds, step)


@translates("select.int")
def select(_: Call, x: Value, dim: int, index: Int) -> Value:
    return x.slice(dim, index, symbols.choose(symbols.equal(index, -1), END, index + 1)).squeeze(
        [dim]
    )


@translates("split_with_sizes")
def split(_: Call, x: Value, sizes: Sequence[Int], dim: int) -> list[Value]:
    parts = []
    start: Int = 0
    for size in sizes:
        end = start + size
        parts.append(x.slice(dim, start, end))
        start = end
    return parts


@translates("slice_scatter")
def replace_slice(
    call: Call, x: Value, source: Value, dim: int, start: "Int | None", end: "Int | None", step: Int
) -> Value:
    first, last = _bounds(start, end)
    source = source.to(x.dtype)
    if (first, last, step) == (0, END, 1):
        return source
    if step == 1:
        before = x.slice(dim, 0, first)
        after = x.slice(dim, before.size(dim) + source.size(dim), END)
        return concatenate(call, [before, source, after], dim)
    positions = x.positions(dim).slice(0, first, last, step).expand(source.sizes())
    return call.graph.add("ScatterElements", x, positions, source, axis=dim)


@translates("select_scatter")
def replace_selection(call: Call, x: Value, source: Value, dim: int, index: Int) -> Value:
    return replace_slice(call, x, source.unsqueeze([dim]), dim, index, index + 1, 1)


@translates("flip")
def flip(_: Call, x: Value, dims: Sequence[int]) -> Value:
    for dim in dims if x.rank else ():
        x = x.slice(dim, -1, -END, -1)
    return x


@translates("roll")
def roll(call: Call, x: Value, shifts: Sequence[Int], dims: Sequence[int]) -> Value:
    if not dims:
        return roll(call, x.reshape([-1]), shifts, [0]).reshape(x.sizes())
    for shift, dim in zip(shifts, dims, strict=True):
        cut = -shift % symbols.larger(x.size(dim), 1)
        if cut != 0:
            x = call.graph.concat([x.slice(dim, cut, END), x.slice(dim, 0, cut)], dim)
    return x


@translates("repeat")
def repeat(_: Call, x: Value, repeats: Sequence[Int]) -> Value:
    return x.unsqueeze(range(len(repeats) - x.rank)).apply_to_axes("Tile", repeats)


@translates("pad")
def pad(call: Call, x: Value, amounts: Sequence[Int], mode: str, value: "Operand | None") -> Value:
    """PyTorch lists the two ends of each axis together, from the last axis back."""
    ends = {
        x.rank - 1 - at // 2: (amounts[at], amounts[at + 1]) for at in range(0, len(amounts), 2)
    }
    axes = sorted(axis for axis in ends if ends[axis] != (0, 0))
    graph = call.graph
    fill = None if value is None or value == 0 else graph.tensor(value, x.dtype)

    def apply(source: Value, limit: Any) -> Value:
        pads = graph.integers(limit(ends[axis][end]) for end in (0, 1) for axis in axes)
        return graph.add("Pad", source, pads, fill, graph.integers(axes), mode=_PAD_MODES[mode])

    if not axes:
        return x
    if mode == "reflect" and any(isinstance(size, int) and size < 0 for size in amounts):
        # PyTorch reflects even what the other end crops.
        return apply(apply(x, partial(symbols.larger, 0)), partial(symbols.smaller, 0))
    return apply(x, lambda amount: amount)


@translates("constant_pad_nd")
def pad_with_constant(call: Call, x: Value, amounts: Sequence[Int], value: Operand) -> Value:
    return pad(call, x, amounts, "constant", value)


for _sides in (1, 2, 3):
    translates(f"reflection_pad{_sides}d")(partial(pad, mode="reflect", value=None))
    translates(f"replication_pad{_sides}d")(partial(pad, mode="replicate", value=None))


def _shuffle(op: str, _: Call, x: Value, block: int) -> Value:
    if x.rank == 4:
        return x.apply(op, blocksize=block, mode="CRD")
    result = _shuffle(op, _, x.reshape([-1, *x.sizes(-3)]), block)
    return result.reshape([*x.sizes(0, -3), *result.sizes(1)])


translates("pixel_shuffle")(partial(_shuffle, "DepthToSpace"))
translates("pixel_unshuffle")(partial(_shuffle, "SpaceToDepth"))


@translates("unfold")
def unfold(call: Call, x: Value, dim: int, size: Int, step: Int) -> Value:
    if x.rank == 0:
        return x.unsqueeze([0]).slice(0, 0, size)
    axis = x.axis(dim)
    starts = call.graph.count_up((x.size(axis) - size) // step + 1) * step
    windows = x.take(axis, starts.unsqueeze([1]) + call.graph.count_up(size))
    return windows.permute([*range(axis + 1), *range(axis + 2, windows.rank), axis + 1])


def _storage_order(example: Any) -> list[int]:
    """The axes of a tensor that fills its memory, from the outermost."""
    strides = [each.node.hint if is_open(each) else int(each) for each in example.stride()]
    by_stride = sorted(range(example.ndim), key=lambda axis: -(strides[axis] or 0))
    for order in (list(range(example.ndim)), by_stride):
        sizes, steps = (
            [each[axis] for axis in order] for each in (example.shape, example.stride())
        )
        if check_contiguous_sizes_strides(sizes, steps, True):
            return order
    raise Error("the tensor that its input is a view of must fill its own memory")


def _base_of(node: Any) -> Any:
    """The node whose memory a chain of views reads."""
    while node.op == "call_function":
        source = node.args[0] if node.target is operator.getitem else node
        if not (getattr(source.target, "is_view", False) or "_unsafe_view" in str(source.target)):
            break
        node = source.args[0]
    return node


@translates("as_strided")
def as_strided(
    call: Call, x: Value, sizes: Sequence[Int], strides: Sequence[Int], offset: "Int | None"
) -> Value:
    """The offset counts from the start of the memory, and is by default that of x itself."""
    base = _base_of(call.node.args[0])
    with with_open_sizes():
        memory: Value = call.read(base).permute(_storage_order(example_of(base))).reshape([-1])
    if offset is None:
        own = call.example_argument(0).storage_offset()
        if is_open(own):
            raise Error("where its input starts depends on an open size; pass storage_offset")
        offset = int(own)
    if memory.dtype != x.dtype:
        raise Error("its input is a view of a tensor of another dtype")
    positions = call.graph.tensor(offset, "int64")
    for size, stride in zip(sizes, strides, strict=True):
        positions = positions.unsqueeze([-1]) + call.graph.count_up(size) * stride
    return memory.take(0, positions)


def _diagonal_positions(call: Call, x: Value, offset: int, first: int, second: int) -> Value:
    """Where each element of the diagonal is in the flattened tensor."""
    sizes: list[Any] = x.sizes()
    positions = call.graph.count_up(math.prod(sizes)).reshape(sizes)
    return diagonal(call, positions, offset, first, second)


@translates("diagonal")
def diagonal(call: Call, x: Value, offset: int, first: int, second: int) -> Value:
    axes = [x.axis(first), x.axis(second)]
    x = x.permute([*(axis for axis in range(x.rank) if axis not in axes), *axes])
    rows, columns = x.sizes(-2)
    length = symbols.larger(symbols.smaller(rows + min(offset, 0), columns - max(offset, 0)), 0)
    start = offset if offset >= 0 else -offset * columns
    flat = x.reshape([*x.sizes(0, -2), rows * columns])
    return flat.slice(-1, start, start + length * (columns + 1), columns + 1)


@translates("diagonal_scatter")
def replace_diagonal(
    call: Call, x: Value, source: Value, offset: int, first: int, second: int
) -> Value:
    positions = _diagonal_positions(call, x, offset, first, second)
    flat = (each.reshape([-1]) for each in (x, positions, source.to(x.dtype)))
    return call.graph.add("ScatterElements", *flat).reshape(x.sizes())
