"""Times ONNX models on Lutra and on ONNX Runtime in the same run.

    compare.py MODEL.onnx[:1x3x512x512] ...

A shape is needed for each input that the model leaves open; separate several with commas.
The two runtimes take turns, so that a change in the machine's load falls on both.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

DEFAULT_LUTRA = Path(__file__).parents[1] / "build/release/bin/lutra"
ROUND_SECONDS = 1.0
MIN_RUNS = 5

Feeds = dict[str, NDArray[np.float32]]


@dataclass(frozen=True)
class Comparison:
    peer_ms: float
    lutra_ms: float
    arena_over_live: float


def open_peer(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Lutra flushes denormals, so the peer may too.
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def random_feeds(model: Path, shapes: str) -> Feeds:
    given = [[int(size) for size in shape.split("x")] for shape in shapes.split(",") if shape]
    random = np.random.default_rng(0)
    feeds = {}
    for index, declared in enumerate(open_peer(model, 1).get_inputs()):
        shape = given[index] if index < len(given) else declared.shape
        if not all(isinstance(size, int) for size in shape):
            sys.exit(f"{model}: input '{declared.name}' is {shape}; add a shape after a colon")
        feeds[declared.name] = random.random(shape, dtype=np.float32)
    return feeds


def time_peer(model: Path, feeds: Feeds, threads: int) -> float:
    # The session ends with this call, so that its threads do not spin during Lutra's turn.
    session = open_peer(model, threads)
    for _ in range(2):
        session.run(None, feeds)
    seconds: list[float] = []
    while len(seconds) < MIN_RUNS or sum(seconds) < ROUND_SECONDS:
        start = time.perf_counter()
        session.run(None, feeds)
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def compare(lutra: Path, model: Path, feeds: Feeds, threads: int, rounds: int) -> Comparison:
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/program.lutra"
        subprocess.run([lutra, "compile", model, "-o", program], check=True, stdout=subprocess.PIPE)
        bench = [str(lutra), "bench", program, "--json", "--threads", str(threads)]
        for index, array in enumerate(feeds.values()):
            np.save(f"{folder}/{index}.npy", array)
            bench += ["-i", f"{folder}/{index}.npy"]
        peer_times, reports = [], []
        for _ in range(rounds):
            peer_times.append(time_peer(model, feeds, threads))
            reports.append(json.loads(subprocess.check_output(bench)))
    return Comparison(
        statistics.median(peer_times),
        statistics.median(report["median_ms"] for report in reports),
        reports[0]["peak_bytes"] / max(reports[0]["live_bytes"], 1),
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+", metavar="MODEL[:SHAPES]")
    parser.add_argument("--lutra", type=Path, default=DEFAULT_LUTRA)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    print(f"| Model | Threads | ONNX Runtime {onnxruntime.__version__}, ms | Lutra, ms", end="")
    print(" | Speed-up | Arena / live |\n|---|--:|--:|--:|--:|--:|")
    for argument in options.models:
        path, _, shapes = argument.partition(":")
        model = Path(path)
        name = model.parent.name if model.stem == "model" else model.stem
        feeds = random_feeds(model, shapes)
        for threads in options.threads:
            result = compare(options.lutra, model, feeds, threads, options.rounds)
            print(
                f"| {name} | {threads} | {result.peer_ms:.2f} | {result.lutra_ms:.2f}"
                f" | {result.peer_ms / result.lutra_ms:.2f}x | {result.arena_over_live:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
