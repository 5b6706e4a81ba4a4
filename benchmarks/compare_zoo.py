"""Times each architecture of tests/zoo beside ONNX Runtime, on one thread, from the same ONNX file.

It also gives the share of Lutra's time that reference kernels take. A whole run rewrites its region
of docs/performance.md.
"""

import argparse
import statistics
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
import torch
from architectures import ARCHITECTURES, photo
from lutra_command import DEFAULT_LUTRA, Program
from more_architectures import MORE_ARCHITECTURES
from peers import pages, tables
from turns import ratios_by_round, take_turn

import lutra

PAGE = Path(__file__).parents[1] / "docs/performance.md"
ZOO = ARCHITECTURES | MORE_ARCHITECTURES
ROUNDS = 5


class Timing(NamedTuple):
    milliseconds: float
    speed_up: float
    in_reference: float


def exported(name: str, folder: Path) -> Path:
    """At its first size. Exporting is slow, so the file is kept."""
    file = folder / f"{name}.onnx"
    if not file.exists():
        torch.manual_seed(0)
        model, image = ZOO[name].build().eval(), torch.from_numpy(photo(*ZOO[name].sizes[0]))
        partial = file.with_suffix(".partial")
        with warnings.catch_warnings(action="ignore"):
            dynamo = ZOO[name].exporters[0] == "dynamo"
            settings = {"input_names": ["image"], "dynamo": dynamo, "external_data": False}
            torch.onnx.export(model, (image,), partial, **settings)
        # The exporter declares a wrong shape for an inverse FFT, on which ONNX Runtime fails.
        written = onnx.load(partial, format="protobuf")
        del written.graph.value_info[:]
        onnx.save(written, partial, format="protobuf")
        partial.rename(file)
    return file


def one_turn(work: Callable[[], object]) -> float:
    return statistics.median(take_turn(work, 0.06))


def time_model(file: Path, image: np.ndarray) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        steps = Program(DEFAULT_LUTRA, Path(folder), file, [image]).bench(1, 3)["profile"]
        executor = lutra.load(Path(folder) / "program.lutra").executor(threads=1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # Lutra flushes denormals, so the peer may too.
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(file, options)
    works: list[Callable[[], object]] = [
        lambda: session.run(None, {"image": image}),
        lambda: executor(image),
    ]
    for work in works:
        work()
    theirs, ours = zip(*(map(one_turn, works) for _ in range(ROUNDS)), strict=True)
    slow = sum(step["ms"] for step in steps if step["kernel"] == "reference")
    return Timing(
        statistics.median(ours),
        statistics.median(ratios_by_round(theirs, ours)),
        slow / sum(step["ms"] for step in steps),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the exported models")
    parser.add_argument("only", nargs="*", help="runs the names that contain one")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    names = [name for name in ZOO if any(part in name for part in options.only or [""])]
    if not names:
        parser.error("there is nothing to time")
    files = {name: exported(name, options.folder) for name in names}
    timings = {name: time_model(file, photo(*ZOO[name].sizes[0])) for name, file in files.items()}
    rows = [
        [name, tables.figure(milliseconds), tables.times(speed_up), f"{share:.1%}"]
        for name, (milliseconds, speed_up, share) in timings.items()
    ]
    mean = statistics.geometric_mean(each.speed_up for each in timings.values())
    heads = ["Model", "Lutra, ms", "Over ONNX Runtime", "In reference kernels"]
    text = tables.paragraphs(
        f"Measured on {tables.processor()}, against ONNX Runtime {onnxruntime.__version__}.",
        tables.table(heads, [*rows, ["Geometric mean", "", tables.times(mean), ""]]),
    )
    print(text)
    if not options.only:
        pages.write_whole(PAGE, pages.replace_region(PAGE.read_text(), "zoo", text))


if __name__ == "__main__":
    main()
