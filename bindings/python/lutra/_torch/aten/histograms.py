"""Histograms, as sums that are scattered into bins."""

from collections.abc import Sequence

import torch

from lutra._torch import symbols
from lutra._torch.aten.registry import Call, translates
from lutra._torch.aten.search import search_sorted
from lutra._torch.graph import Int, Symbol, Value


def _count(call: Call, positions: Value, bins: Int, weights: Value | None = None) -> Value:
    """Integers count exactly, which float32 does only up to 2 ** 24."""
    amounts = weights or call.graph.full(positions.sizes(), 1, "int32")
    zeros = call.graph.full([bins], 0, amounts.dtype)
    return call.graph.add("ScatterElements", zeros, positions, amounts, reduction="add")


def _count_inside(
    call: Call,
    x: Value,
    ends: Sequence[Value],
    positions: Value,
    bins: int,
    weights: Value | None = None,
) -> Value:
    """The last bin holds its upper edge. NaN and what lies outside go to one more, which is cut."""
    is_inside = x.apply("GreaterOrEqual", ends[0]).apply("And", x.apply("LessOrEqual", ends[1]))
    chosen = is_inside.where(positions.apply("Min", bins - 1), bins, positions.dtype)
    return _count(call, chosen.to("int32"), bins + 1, weights).slice(0, 0, bins)


def _range_of(x: Value, margin: float) -> list[Value]:
    low, high = x.reduce("Min", [0]), x.reduce("Max", [0])
    widening = low.equals(high).where(margin, 0, x.dtype)
    return [low - widening, high + widening]


@translates("histc")
def histc(call: Call, x: Value, bins: int, low: float, high: float) -> Value:
    x = x.reshape([-1])
    ends = (
        _range_of(x, 1) if low == high else [call.graph.tensor(end, x.dtype) for end in (low, high)]
    )
    return _count_inside(call, x, ends, (x - ends[0]) * bins / (ends[1] - ends[0]), bins)


@translates("histogram.bins_tensor")
def histogram(
    call: Call, x: Value, edges: Value, weights: Value | None, density: bool
) -> list[Value]:
    x, bins = x.reshape([-1]), int(call.example.shape[0])
    positions = search_sorted(call, edges, x, False, right=True) - 1
    ends = [edges.take(0, 0), edges.take(0, -1)]
    counts = _count_inside(call, x, ends, positions, bins, weights and weights.reshape([-1]))
    counts = counts.to(x.dtype)
    if density:
        widths = edges.slice(0, 1, bins + 1) - edges.slice(0, 0, bins)
        counts = counts / counts.reduce("Sum", [0]) / widths
    return [counts, edges]


@translates("histogram.bin_ct")
def even_histogram(
    call: Call,
    x: Value,
    bins: int,
    ends: Sequence[float] | None,
    weights: Value | None,
    density: bool,
) -> list[Value]:
    if ends is None:
        low, high = (end.to("float64") for end in _range_of(x.reshape([-1]), 0.5))
        shares = call.graph.count_up(bins + 1).to("float64") / bins
        edges = (low * (-shares + 1) + high * shares).to(x.dtype)
    else:
        margin = 0.5 if ends[0] == ends[1] else 0
        steps = torch.linspace(
            ends[0] - margin, ends[1] + margin, bins + 1, dtype=call.example.dtype
        )
        edges = call.graph.weight(steps)
    return histogram(call, x, edges, weights, density)


@translates("bincount")
def bincount(call: Call, x: Value, weights: Value | None, least: Int) -> Value:
    x = x.to("int64")
    listed = call.graph.concat([x, call.graph.integers([-1])], 0)
    lowest = call.graph.concat([x, call.graph.integers([0])], 0).reduce("Min", [0])
    call.require(Symbol.read(lowest) >= 0, "bincount's input is not negative")
    bins = symbols.larger(Symbol.read(listed.reduce("Max", [0])) + 1, least)
    return _count(call, x, bins, weights and weights.to(call.dtype))
