"""Timing in many short turns, so that a change in the machine's load falls on every contestant."""

import statistics
import time
from collections.abc import Callable, Sequence

import numpy as np

TURN_SECONDS = 0.15


def take_turn(work: Callable[[], object], seconds: float = TURN_SECONDS) -> list[float]:
    """Warms up, and returns the milliseconds of each run that follows."""

    def run_for(milliseconds: float) -> list[float]:
        times: list[float] = []
        while sum(times) < milliseconds:
            start = time.perf_counter()
            work()
            times.append(1000 * (time.perf_counter() - start))
        return times

    warm_up = run_for(500 * seconds)
    # Cold caches are lost in a run this long, so it counts.
    return warm_up if warm_up[0] > 2000 * seconds else run_for(1000 * seconds)


def ratios_by_round(slow: Sequence[float], fast: Sequence[float]) -> list[float]:
    """Of the rounds that both took part in."""
    return [a / b for a, b in zip(slow, fast, strict=False)]


def describe_ratios(slow: Sequence[float], fast: Sequence[float]) -> str:
    """Two table cells: the median of each round's own ratio, and its quartiles."""
    ratios = ratios_by_round(slow, fast)
    low, high = np.quantile(ratios, [0.25, 0.75])
    return f"{statistics.median(ratios):.2f}x | {low:.2f} to {high:.2f}"
