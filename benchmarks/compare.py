"""Times ONNX models on Lutra and on ONNX Runtime in the same run.

    compare.py MODEL.onnx[:1x3x512x512] ...

A shape is needed for each input that the model leaves open; separate several with commas.
The two runtimes take many short turns, so that a change in the machine's load falls on both.
Times are medians over the rounds. The speed-up is the median of each round's own ratio.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from turns import DEFAULT_LUTRA, Program, describe_ratios, take_turn

Feeds = dict[str, NDArray[np.float32]]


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
    return take_turn(lambda: session.run(None, feeds))


def compare(lutra: Path, model: Path, feeds: Feeds, threads: int, rounds: int) -> str:
    """The table's cells, from the peer's time on."""
    with tempfile.TemporaryDirectory() as folder:
        program = Program(lutra, Path(folder), model, list(feeds.values()))
        peer, reports = [], []
        for _ in range(rounds):
            times = time_peer(model, feeds, threads)
            peer.append(statistics.median(times))
            reports.append(program.bench(threads, len(times)))
    ours = [report["median_ms"] for report in reports]
    arena = reports[0]["peak_bytes"] / max(reports[0]["live_bytes"], 1)
    return (
        f"{statistics.median(peer):.2f} | {statistics.median(ours):.2f}"
        f" | {describe_ratios(peer, ours)} | {arena:.3f}"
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
            cells = compare(options.lutra, model, feeds, threads, options.rounds)
            print(f"| {name} | {threads} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
