"""Times .tflite files in Lutra and in LiteRT with XNNPACK, on one thread, turn by turn."""

import argparse
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import __version__ as litert_version
from ai_edge_litert.interpreter import Interpreter
from peers import tables
from PIL import Image
from turns import ratios_by_round, take_turn

import lutra

CAT = Path(__file__).parents[1] / "examples/cat.png"
ROUNDS = 7


def sample(shape: list[int], dtype: Any) -> np.ndarray:
    """A photo where the input is one, since a detector's time depends on what it finds."""
    if len(shape) != 4 or 3 not in (shape[1], shape[3]):
        return np.random.default_rng(0).random(shape).astype(dtype)
    height, width = shape[1:3] if shape[3] == 3 else shape[2:]
    pixels = np.asarray(Image.open(CAT).convert("RGB").resize((width, height)), np.int32)
    pixels = pixels if shape[3] == 3 else pixels.transpose(2, 0, 1)
    numbers = pixels / 255 if dtype == np.float32 else pixels + np.iinfo(dtype).min
    return np.ascontiguousarray(np.broadcast_to(numbers, shape), dtype)


def time_file(path: Path) -> tuple[float, float]:
    """Lutra's milliseconds, and its speed-up. Each side takes its inputs and copies its outputs."""
    executor = lutra.export(path).executor(threads=1)
    peer = Interpreter(str(path), num_threads=1)
    peer.allocate_tensors()
    ports = peer.get_input_details()
    inputs = [sample(list(port["shape"]), port["dtype"]) for port in ports]
    outputs = [port["index"] for port in peer.get_output_details()]

    def run_peer() -> object:
        for port, x in zip(ports, inputs, strict=True):
            peer.set_tensor(port["index"], x)
        peer.invoke()
        return [peer.get_tensor(index) for index in outputs]

    def one_turn(work: Callable[[], object]) -> float:
        work()
        return statistics.median(take_turn(work, 0.05))

    turns = [(one_turn(run_peer), one_turn(lambda: executor(*inputs))) for _ in range(ROUNDS)]
    theirs, ours = zip(*turns, strict=True)
    return statistics.median(ours), statistics.median(ratios_by_round(theirs, ours))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    timings = {}
    for path in parser.parse_args().files:
        try:
            timings[path.stem] = time_file(path)
        except lutra.Error as error:
            print(f"skipped {error}")
    if not timings:
        parser.error("there is nothing to time")
    rows = [[name, tables.figure(ms), tables.times(ratio)] for name, (ms, ratio) in timings.items()]
    mean = statistics.geometric_mean(ratio for _, ratio in timings.values())
    heads = ["File", "Lutra, ms", "Over LiteRT"]
    print(
        tables.paragraphs(
            f"Measured on {tables.processor()}, against LiteRT {litert_version}.",
            tables.table(heads, [*rows, ["Geometric mean", "", tables.times(mean)]]),
        )
    )


if __name__ == "__main__":
    main()
