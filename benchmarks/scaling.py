"""Measures how time and memory grow with tenfold work, and rewrites docs/safety.md's figures."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from compile_time import Network, spelled_out_blocks
from lutra_command import DEFAULT_LUTRA, measure
from peers import pages, tables
from peers.cache import REPOSITORY

PAGE = REPOSITORY / "docs/safety.md"
UPSCALER = REPOSITORY / "examples/upscale/upscale.onnx"
ROUNDS = 3

Command = list[object]


def compiling(folder: Path, model: onnx.ModelProto) -> Command:
    onnx.save(model, folder / "model.onnx")
    return ["compile", folder / "model.onnx", "-o", folder / "p.lutra"]


def running(folder: Path, compile_it: Command, shape: list[int], value: float = 0.5) -> Command:
    measure(DEFAULT_LUTRA, *compile_it)
    np.save(folder / "x.npy", np.full(shape, value, np.float32))
    return ["run", folder / "p.lutra", "-i", folder / "x.npy", "-o", folder]


def compile_nodes(folder: Path, nodes: int) -> Command:
    return compiling(folder, spelled_out_blocks(nodes // 14))


def run_nodes(folder: Path, nodes: int) -> Command:
    return running(folder, [*compile_nodes(folder, nodes), "--no-optimize"], [1, 4, 8, 8])


def delegate_nodes(folder: Path, nodes: int) -> Command:
    return [*run_nodes(folder, nodes), "--backend", "xnnpack"]


def run_weights(folder: Path, megabytes: int) -> Command:
    net, x = Network([1, 1000]), "image"
    for _ in range(megabytes // 4):
        x = net.add("Sigmoid", net.add("MatMul", x, net.weight(1000, 1000)))
    return running(folder, compiling(folder, net.model()), [1, 1000])


def run_pixels(folder: Path, megapixels: int) -> Command:
    shape = [1, 3, 250 * megapixels, 4000]
    net = Network(shape)
    net.add("GlobalAveragePool", net.layer(net.add("Relu", net.layer("image", 3, 32, 3)), 32, 8, 3))
    return [*running(folder, compiling(folder, net.model()), shape), "--memory-budget", "64M"]


WORK: list[tuple[str, Callable[[Path, int], Command], int]] = [
    ("Compiling {:,} nodes", compile_nodes, 10_000),
    ("Running {:,} nodes", run_nodes, 10_000),
    ("Running {:,} nodes with XNNPACK", delegate_nodes, 10_000),
    ("Running {:,} MB of weights", run_weights, 40),
    ("Running {:,} MP in a budget of 64 MiB", run_pixels, 12),
]


def growth(folder: Path) -> str:
    def least(command: Command) -> tuple[float, float]:
        return min(measure(DEFAULT_LUTRA, *command)[1:] for _ in range(ROUNDS))

    rows = []
    for name, make, size in WORK:
        usual, tenfold = (least(make(folder, each)) for each in (size, 10 * size))
        ratios = [f"{large / small:.1f}x" for small, large in zip(usual, tenfold, strict=True)]
        rows.append([name.format(size), f"{usual[0]:.2f}", f"{usual[1]:.0f}", *ratios])
    heads = ["Work", "Seconds", "Peak, MiB", "Time at tenfold", "Peak at tenfold"]
    return tables.table(heads, rows)


def denormal_cost(folder: Path) -> str:
    def milliseconds(value: float, backend: str) -> float:
        running(folder, ["compile", UPSCALER, "-o", folder / "p.lutra"], [1, 3, 128, 128], value)
        options = ["-i", folder / "x.npy", "--backend", backend, "--json"]
        printed, *_ = measure(DEFAULT_LUTRA, "bench", folder / "p.lutra", *options)
        return float(json.loads(printed)["min_ms"])

    cpu, xnnpack = (milliseconds(1e-40, on) / milliseconds(0.5, on) for on in ("cpu", "xnnpack"))
    return (
        f"On denormals the upscaler takes {cpu:.2f}x its usual time, and {xnnpack:.2f}x on XNNPACK."
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        setting = f"Measured on {tables.processor()}."
        text = tables.paragraphs(setting, growth(Path(name)), denormal_cost(Path(name)))
    print(text)
    pages.write_whole(PAGE, pages.replace_region(PAGE.read_text(), "scaling", text))


if __name__ == "__main__":
    main()
