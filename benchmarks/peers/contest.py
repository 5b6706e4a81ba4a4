"""Holds a contest: each entry in a process of its own, and only one process awake at a time."""

import json
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from peers import samples
from peers.cache import UnavailableError, reason_in
from peers.contestants import LUTRA, ONNX_RUNTIME, Contestant
from peers.environments import python_of
from peers.source import Source

# Sound float32 algorithms, Winograd among them, stay well inside this. bf16 does not.
TOLERANCE = 1e-3
# Of pictures, which OpenCV rounds to bytes after each step.
PICTURE_TOLERANCE = 3 / 255
TURN_SECONDS = 0.03
# Those that the goals compare. They never sit out, and their loading is timed several times.
JUDGED = (LUTRA, ONNX_RUNTIME.title)
# A peer that is this many times slower than the fastest sits out after the second round.
FAR_BEHIND = 1.4
MOST_LOADS = 5


@dataclass(frozen=True)
class Effort:
    """Rounds go on until the time is spent, within these counts."""

    seconds: float
    least_rounds: int = 3
    most_rounds: int = 41


@dataclass
class Entry:
    """A runtime on a model, and what was found."""

    contestant: Contestant
    source: Source
    version: str = ""
    # The median of each round.
    times: list[float] = field(default_factory=list)
    load_times: list[float] = field(default_factory=list)
    peak_mib: float = 0
    # None where there is nothing to compare with.
    error: float | None = None
    failure: str = ""

    @property
    def title(self) -> str:
        return self.contestant.title

    @property
    def milliseconds(self) -> float:
        return statistics.median(self.times)

    @property
    def load_milliseconds(self) -> float:
        return statistics.median(self.load_times)

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except UnavailableError as error:
            self.failure = str(error)


class Worker:
    """A worker.py. It is stopped between requests, so that its threads cannot spin."""

    def __init__(self, entry: Entry, threads: int) -> None:
        self.entry = entry
        contestant = entry.contestant
        file = contestant.model_file(entry.source)
        read_into_page_cache(file)
        command = [str(python_of(contestant.environment)), "-m", "peers.worker", contestant.name]
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            [*command, str(entry.source.folder), str(file), str(threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
            cwd=entry.source.folder,
            env=contestant.variables(),
            # The kernel then ends a stopped worker whose parent has died.
            process_group=0,
        )

    def ask(self, *request: object) -> Any:
        process = self._process
        assert process.stdin
        assert process.stdout
        process.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            process.stdin.write(f"{json.dumps(request)}\n".encode())
        if not (answer := process.stdout.readline()):
            status = process.wait()
            self._log.seek(0)
            raise UnavailableError(f"does not run: {reason_in(self._log.read(), status)}")
        process.send_signal(signal.SIGSTOP)
        return json.loads(answer)

    def close(self) -> None:
        with self._log, self._process:
            self._process.kill()


def read_into_page_cache(file: Path) -> None:
    """With its weights, so that no load time includes the disk."""
    for each in {file, file.with_suffix(".bin")}:
        if each.exists():
            each.read_bytes()


def still_in(workers: Sequence[Worker]) -> list[Worker]:
    return [worker for worker in workers if not worker.entry.failure]


def without_stragglers(workers: Sequence[Worker]) -> list[Worker]:
    peers = [min(each.entry.times) for each in workers if each.entry.title != LUTRA]
    limit = FAR_BEHIND * min(peers, default=0)
    return [w for w in workers if w.entry.title in JUDGED or min(w.entry.times) <= limit]


def take_turns(workers: Sequence[Worker], effort: Effort) -> None:
    deadline = time.monotonic() + effort.seconds
    for done in range(effort.most_rounds):
        if done >= effort.least_rounds and time.monotonic() > deadline:
            break
        workers = without_stragglers(still_in(workers)) if done == 2 else still_in(workers)
        # Back and forth, so that a drift in the machine's speed favours nobody.
        for worker in workers[:: -1 if done % 2 else 1]:
            with worker.entry.noting_failure():
                worker.entry.times.append(statistics.median(worker.ask("turn", TURN_SECONDS)))


Check = Callable[[Worker], None]


def check_float32(worker: Worker, tolerance: float = TOLERANCE) -> None:
    entry = worker.entry
    entry.error = worker.ask("error")
    if entry.error is not None and entry.error > tolerance:
        raise UnavailableError(f"disagrees: its error is {entry.error:.1e} of the largest output")


def check_int8(worker: Worker) -> None:
    error = worker.entry.error = worker.ask("distance")
    limit = samples.nearest_wrong_answer(worker.entry.source)
    if error >= limit:
        raise UnavailableError(f"disagrees: its error is {error:.1%}, and the limit is {limit:.1%}")


def hold(
    entries: Sequence[Entry], threads: int, effort: Effort, check: Check = check_float32
) -> None:
    """Fills in the entries."""
    with ExitStack() as stack:
        workers = []
        for entry in entries:
            with entry.noting_failure():
                workers.append(stack.enter_context(closing(Worker(entry, threads))))
        # All have finished importing before any is timed.
        for worker in workers:
            with worker.entry.noting_failure():
                worker.entry.version = worker.ask("version")
        for worker in still_in(workers):
            with worker.entry.noting_failure():
                worker.entry.load_times.append(worker.ask("load"))
        take_turns(still_in(workers), effort)
        for worker in still_in(workers):
            with worker.entry.noting_failure():
                worker.entry.peak_mib = worker.ask("peak_mib")
                check(worker)


def repeat_loads(entries: Sequence[Entry], threads: int, seconds: float) -> None:
    """Times loading again in fresh processes, as often as fits."""
    judged = [entry for entry in entries if entry.title in JUDGED and not entry.failure]
    once = sum(entry.load_milliseconds for entry in judged) / 1000
    deadline = time.monotonic() + seconds - once
    for _ in range(MOST_LOADS - 1):
        if time.monotonic() > deadline:
            break
        for entry in judged:
            with entry.noting_failure(), closing(Worker(entry, threads)) as worker:
                entry.load_times.append(worker.ask("load"))
