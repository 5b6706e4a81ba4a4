"""Compiles the shaders of common layers with Mesa's compilers for Adreno and Mali GPUs.

The figures are estimates of how well a shader suits a GPU, and no timings. It fails if one of
Lutra's shaders spills. docs/performance.md has the method.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from gpu import listings
from gpu.compilers import ADRENO, MALI, Gpu
from gpu.layers import LAYERS, Attention, Capture, Layer
from peers import tables
from peers.cache import REPOSITORY, UnavailableError

RUNTIMES = {"Lutra": Capture.lutra, "ncnn": Capture.ncnn}
Figures = TypeVar("Figures")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=REPOSITORY / "build/release", help="Lutra's build folder")
    add("--only", nargs="*", default=[], metavar="PART", help="takes the layers that contain one")
    add("--runtimes", nargs="+", choices=RUNTIMES, default=list(RUNTIMES))
    add("--precisions", nargs="+", choices=["half", "float32"], default=["half", "float32"])
    add("--gpus", nargs="+", choices=["adreno", "mali"], default=["adreno", "mali"])
    add("--seconds", type=float, default=300, help="that one shader may take to compile")
    return parser.parse_args()


class Estimator:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self.lutra_faults: list[str] = []

    def _cases(self) -> Iterator[tuple[Layer | Attention, str, str]]:
        options = self._options
        for layer in LAYERS:
            if options.only and not any(part in layer.name for part in options.only):
                continue
            for precision in options.precisions:
                yield from ((layer, precision, runtime) for runtime in options.runtimes)

    def _reports(
        self, gpu: Gpu, layer: Layer | Attention, precision: str, runtime: str
    ) -> list[str]:
        print(f"Compiling {runtime}'s {layer.name} in {precision} for {gpu.name}", file=sys.stderr)
        build = self._options.build.resolve()
        with tempfile.TemporaryDirectory() as folder:
            capture = Capture(build, gpu.vendor_id, layer, precision == "half", Path(folder))
            return [gpu.report(stem, self._options.seconds) for stem in RUNTIMES[runtime](capture)]

    def table(
        self,
        gpu: Gpu,
        read: Callable[[str], Figures],
        heads: list[str],
        summarize: Callable[[list[Figures]], tuple[list[str], int]],
    ) -> str:
        """`summarize` gives the cells for all of a layer's shaders, and their spills."""
        rows, notes = [], []
        for layer, precision, runtime in self._cases():
            name = f"{layer.name}, {precision}, {runtime}"
            try:
                reports = self._reports(gpu, layer, precision, runtime)
                cells, spills = summarize([read(report) for report in reports])
                rows.append([name, *cells, str(spills)])
                is_fault = spills > 0
            except UnavailableError as error:
                notes.append(f"- {name}: {error}")
                is_fault = True
            if is_fault and runtime == "Lutra":
                self.lutra_faults.append(f"{name} on {gpu.name}")
        return tables.paragraphs(tables.table([gpu.name, *heads, "Spills"], rows), "\n".join(notes))


def summarize_adreno(shaders: list[listings.Adreno]) -> tuple[list[str], int]:
    """The figures are those of the shader whose loop multiplies most."""
    hot = max(shaders, key=lambda each: (each.loop.repeats, each.loop.multiplies))
    share = f"{hot.loop.multiplies}/{hot.loop.slots}, {hot.loop.multiplies / hot.loop.slots:.0%}"
    return [str(hot.registers), str(hot.waves), share], sum(each.spills for each in shaders)


def summarize_mali(shaders: list[listings.Mali]) -> tuple[list[str], int]:
    threads = "All" if all(each.has_all_threads for each in shaders) else "Half"
    return [threads], sum(each.spills for each in shaders)


def main() -> None:
    options = parse()
    estimator = Estimator(options)
    if "adreno" in options.gpus:
        heads = ["Registers", "Waves, of 16", "Multiplies/slots"]
        print(estimator.table(ADRENO, listings.read_adreno, heads, summarize_adreno), end="\n\n")
    if "mali" in options.gpus:
        print(estimator.table(MALI, listings.read_mali, ["Threads"], summarize_mali))
    if estimator.lutra_faults:
        sys.exit(f"error: these spill or do not compile: {'; '.join(estimator.lutra_faults)}")


if __name__ == "__main__":
    main()
