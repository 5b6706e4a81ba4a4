"""Times ONNX models on Lutra and on ONNX Runtime in the same run.

    compare.py MODEL.onnx[:1x3x512x512] ...

A shape is needed for each input that the model leaves open; separate several with commas.
The two runtimes take many short turns, so that a change in the machine's load falls on both.
Times are medians over the rounds. The speed-up is the median of each round's own ratio.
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
WARM_UP_SECONDS = 0.1
TURN_SECONDS = 0.15

Feeds = dict[str, NDArray[np.float32]]


@dataclass(frozen=True)
class Comparison:
    peer_ms: float
    lutra_ms: float
    speed_ups: list[float]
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


def time_peer(model: Path, feeds: Feeds, threads: int) -> list[float]:
    # The session ends with this call, so that its threads do not spin during Lutra's turn.
    session = open_peer(model, threads)

    def run_for(seconds: float) -> list[float]:
        times: list[float] = []
        while len(times) < 2 or sum(times) < 1000 * seconds:
            start = time.perf_counter()
            session.run(None, feeds)
            times.append(1000 * (time.perf_counter() - start))
        return times

    run_for(WARM_UP_SECONDS)
    return run_for(TURN_SECONDS)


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
            times = time_peer(model, feeds, threads)
            peer_times.append(statistics.median(times))
            reports.append(json.loads(subprocess.check_output([*bench, "--runs", str(len(times))])))
    return Comparison(
        statistics.median(peer_times),
        statistics.median(report["median_ms"] for report in reports),
        [peer / report["median_ms"] for peer, report in zip(peer_times, reports, strict=True)],
        reports[0]["peak_bytes"] / max(reports[0]["live_bytes"], 1),
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+", metavar="MODEL[:SHAPES]")
    parser.add_argument("--lutra", type=Path, default=DEFAULT_LUTRA)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()

    print(f"| Model | Threads | ONNX Runtime {onnxruntime.__version__}, ms | Lutra, ms", end="")
    print(" | Speed-up | Quartiles | Arena / live |\n|---|--:|--:|--:|--:|--:|--:|")
    for argument in options.models:
        path, _, shapes = argument.partition(":")
        model = Path(path)
        name = model.parent.name if model.stem == "model" else model.stem
        feeds = random_feeds(model, shapes)
        for threads in options.threads:
            result = compare(options.lutra, model, feeds, threads, options.rounds)
            low, middle, high = np.quantile(result.speed_ups, [0.25, 0.5, 0.75])
            print(
                f"| {name} | {threads} | {result.peer_ms:.2f} | {result.lutra_ms:.2f}"
                f" | {middle:.2f}x | {low:.2f} to {high:.2f} | {result.arena_over_live:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
