"""The lutra command, as the benchmarks call it."""

import json
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

DEFAULT_LUTRA = Path(__file__).parents[1] / "build/release/bin/lutra"


def measure(program: Path, *arguments: object) -> tuple[str, float, float]:
    """What it printed, its seconds, and its resident peak in MiB."""
    # A direct child of this process would inherit its peak.
    command = ["/usr/bin/time", "--format=%M", str(program), *map(str, arguments)]
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return result.stdout, time.perf_counter() - start, int(result.stderr.split()[-1]) / 1024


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
