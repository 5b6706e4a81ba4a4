"""Timing in many short turns, so that a change in the machine's load falls on every contestant."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

DEFAULT_LUTRA = Path(__file__).parents[1] / "build/release/bin/lutra"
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


class Program:
    """A compiled model and its inputs, in a folder of their own."""

    def __init__(
        self,
        lutra: Path,
        folder: Path,
        model: Path,
        inputs: Sequence[NDArray[Any]],
        options: Sequence[str] = (),
    ) -> None:
        program = folder / "program.lutra"
        compile_it = [str(lutra), "compile", str(model), "-o", str(program), *options]
        subprocess.run(compile_it, check=True, stdout=subprocess.PIPE)
        self._lutra = str(lutra)
        self._folder = folder
        self._arguments = [str(program)]
        for index, array in enumerate(inputs):
            np.save(folder / f"{index}.npy", array)
            self._arguments += ["-i", str(folder / f"{index}.npy")]

    def bench(self, threads: int, runs: int) -> dict[str, Any]:
        options = ["--json", "--threads", str(threads), "--runs", str(runs)]
        return dict(json.loads(self._call("bench", options)))

    def first_output(self) -> NDArray[Any]:
        self._call("run", ["-o", str(self._folder)])
        return np.asarray(np.load(self._folder / "output_0.npy"))

    def _call(self, command: str, options: Sequence[str]) -> bytes:
        return subprocess.check_output([self._lutra, command, *self._arguments, *options])


def ratios_by_round(slow: Sequence[float], fast: Sequence[float]) -> list[float]:
    """Of the rounds that both took part in."""
    return [a / b for a, b in zip(slow, fast, strict=False)]


def describe_ratios(slow: Sequence[float], fast: Sequence[float]) -> str:
    """Two table cells: the median of each round's own ratio, and its quartiles."""
    ratios = ratios_by_round(slow, fast)
    low, high = np.quantile(ratios, [0.25, 0.75])
    return f"{statistics.median(ratios):.2f}x | {low:.2f} to {high:.2f}"
