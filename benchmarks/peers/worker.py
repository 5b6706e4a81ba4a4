"""worker.py RUNTIME SOURCE FILE THREADS: holds one model in one runtime.

It reads a request from each line of its input, and answers each with a line of JSON.
"""

import json
import os
import sys
import time
from importlib import import_module
from pathlib import Path

from turns import take_turn

from peers import errors
from peers.runtimes import Job, Loaded
from peers.source import Source


def memory_mib(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


class Server:
    """Its public methods are the requests."""

    def __init__(self, runtime: str, source: Source, file: str, threads: int) -> None:
        self._runtime = import_module(f"peers.runtimes.{runtime}")
        self._source = source
        self._job = Job(file, threads, source.load("inputs"), source.read("outputs"))

    def version(self) -> str:
        return str(self._runtime.VERSION)

    def load(self) -> float:
        """The milliseconds from opening the file to the first result."""
        # The interpreter, the libraries and the inputs are not the model's memory.
        Path("/proc/self/clear_refs").write_text("5")
        self._idle_mib = memory_mib("VmRSS")
        start = time.perf_counter()
        self._model: Loaded = self._runtime.Model(self._job)
        self._model.run()
        return 1000 * (time.perf_counter() - start)

    def turn(self, seconds: float) -> list[float]:
        return take_turn(self._model.run, seconds)

    def peak_mib(self) -> float:
        return memory_mib("VmHWM") - self._idle_mib

    def error(self) -> float | None:
        expected = self._source.load("outputs")
        return errors.largest_error(self._model.outputs(), expected.values()) if expected else None

    def distance(self) -> float:
        return errors.distance(self._model.outputs(), self._source.load("outputs").values())


def main() -> None:
    # Some runtimes print. That goes to the log, and not among the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    runtime, folder, file, threads = sys.argv[1:]
    server = Server(runtime, Source(Path(folder)), file, int(threads))
    for line in sys.stdin:
        request, *arguments = json.loads(line)
        print(json.dumps(getattr(server, request)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main()
