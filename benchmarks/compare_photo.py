"""Times lookup tables and CLIP tiles on Lutra, OpenColorIO, PyTorch and torchvision in one run.

Peers use one thread. Before anything is timed, Lutra's result must match each peer's.
Times are medians over the rounds. A speed-up is the median of each round's own ratio.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import PyOpenColorIO
import torch
from lutra_command import DEFAULT_LUTRA, Program
from numpy.typing import NDArray
from onnx import helper
from peers.graphs import make_model
from PIL import Image
from torchvision.transforms.v2 import functional as vision
from turns import TURN_SECONDS, describe_ratios, take_turn

Array = NDArray[Any]

SIZE = 33
TILE = 224
MEAN = [0.48145466, 0.4578275, 0.40821073]
DEVIATION = [0.26862954, 0.26130258, 0.27577711]
AS_IMAGES = ["--image-input", "0:fit=none", "--image-output", "0"]


@dataclass(frozen=True)
class Peer:
    name: str
    work: Callable[[], Array]
    # How far its result may lie from Lutra's. None where it computes something else.
    tolerance: float | None


@dataclass(frozen=True)
class Contest:
    name: str
    model: onnx.ModelProto
    inputs: list[Array]
    peers: list[Peer]
    options: list[str] = field(default_factory=list)


def own_node(op: str, inputs: list[str], **attributes: Any) -> onnx.NodeProto:
    return helper.make_node(op, inputs, ["y"], domain="ai.lutra", **attributes)


def fill_with(photo: Path, height: int, width: int) -> Array:
    """Mirrors the photo outwards. Enlarging it would be smoother than a real one, and so easier."""
    pixels = np.asarray(Image.open(photo).convert("RGB"))[:height, :width]
    missing = [(0, height - pixels.shape[0]), (0, width - pixels.shape[1]), (0, 0)]
    return np.pad(pixels, missing, mode="reflect")


def to_planes(pixels: Array) -> Array:
    return np.ascontiguousarray(pixels.transpose(2, 0, 1) / 255, np.float32)


def make_look() -> Array:
    blue, green, red = np.meshgrid(*[np.linspace(0, 1, SIZE)] * 3, indexing="ij")
    channels = [red**0.8 * (1 - 0.1 * blue), 0.9 * green + 0.1 * red * blue, blue**1.2]
    return np.stack(channels)[None].astype(np.float32)


def opencolorio(table: Array, pixels: Array, tetrahedral: bool = False) -> Peer:
    """On interleaved pixels and into memory that is already touched, where it is fastest."""
    ocio = PyOpenColorIO
    lut = ocio.Lut3DTransform(SIZE)
    lut.setData(np.ascontiguousarray(table[0].transpose(3, 2, 1, 0)).ravel())
    lut.setInterpolation(ocio.INTERP_TETRAHEDRAL if tetrahedral else ocio.INTERP_LINEAR)
    is_whole = pixels.dtype.kind == "u"
    depth = {1: ocio.BIT_DEPTH_UINT8, 2: ocio.BIT_DEPTH_UINT16, 4: ocio.BIT_DEPTH_F32}[
        pixels.itemsize
    ]
    processor = ocio.Config.CreateRaw().getProcessor(lut)
    fastest = processor.getOptimizedCPUProcessor(depth, depth, ocio.OPTIMIZATION_DEFAULT)
    result = np.empty_like(pixels)
    height, width, channels = pixels.shape
    source, target = (
        ocio.PackedImageDesc(array, width, height, channels, depth, *array.strides[::-1])
        for array in (pixels, result)
    )

    def work() -> Array:
        fastest.apply(source, target)
        return result if is_whole else result[..., :3].transpose(2, 0, 1)[None]

    layout = "" if is_whole else " RGBA"[: channels + 1]
    return Peer(f"OpenColorIO{layout}", work, 1 if is_whole else 1e-5)


def grid_sample(table: Array, planes: Array, tolerance: float | None) -> Peer:
    """Making the grid is not timed."""
    grid = (2 * torch.from_numpy(planes) - 1).permute(0, 2, 3, 1)[:, None].contiguous()
    sample = partial(torch.nn.functional.grid_sample, padding_mode="border", align_corners=True)
    volume = torch.from_numpy(table)
    return Peer("grid_sample", lambda: sample(volume, grid).numpy()[:, :, 0], tolerance)


def lookup_contests(kind: str, pixels: Array) -> Iterator[Contest]:
    table = make_look()
    planes = to_planes(pixels)[None]
    rgb = (pixels / 255).astype(np.float32)
    layouts = [rgb, np.pad(rgb, [(0, 0), (0, 0), (0, 1)])]
    vertices = np.tile(np.linspace(0, 1, SIZE, dtype=np.float32) ** 1.5, (1, 3, 1))

    def model(op: str, weights: dict[str, Array], **attributes: Any) -> onnx.ModelProto:
        return make_model([own_node(op, ["x", *weights], **attributes)], {"x": planes}, weights)

    plain = model("Lut3d", {"table": table})
    peers = [opencolorio(table, layout) for layout in layouts]
    yield Contest(f"Trilinear, {kind}", plain, [planes], [*peers, grid_sample(table, planes, 1e-5)])
    yield Contest(f"Bytes, {kind}", plain, [pixels], [opencolorio(table, pixels)], AS_IMAGES)
    yield Contest(
        f"Tetrahedral, {kind}",
        model("Lut3d", {"table": table}, interpolation="tetrahedral"),
        [planes],
        [opencolorio(table, layout, tetrahedral=True) for layout in layouts],
    )
    adaptive = model("AdaptiveLut3d", {"table": table, "vertices": vertices})
    yield Contest(f"Adaptive, {kind}", adaptive, [planes], [grid_sample(table, planes, None)])


def torchvision_tiles(
    planes: Array, target: list[int], antialias: bool, channels_last: bool
) -> Peer:
    """Bytes stay bytes through the resize. That is its fastest path, but it rounds them."""
    image = torch.from_numpy(planes)[None]
    if channels_last:
        image = image.contiguous(memory_format=torch.channels_last)

    def work() -> Array:
        resized = vision.resize(image, target, antialias=antialias)
        canvas = vision.pad(resized, [0, 0, 2 * TILE - target[1], 2 * TILE - target[0]])
        floats = vision.to_dtype(canvas, torch.float32, scale=True)
        grid = vision.normalize(floats, MEAN, DEVIATION, inplace=True).view(3, 2, TILE, 2, TILE)
        return np.asarray(grid.permute(1, 3, 0, 2, 4).contiguous().view(4, 3, TILE, TILE))

    name = f"torchvision, {'interleaved' if channels_last else 'planar'}"
    return Peer(name, work, 1.5 / 255 / min(DEVIATION) if planes.dtype == np.uint8 else 1e-4)


def tile_contests(photo: Path) -> Iterator[Contest]:
    def model(planes: Array, antialias: int) -> onnx.ModelProto:
        node = own_node(
            "ClipTiles", ["x"], antialias=antialias, image_mean=MEAN, image_std=DEVIATION
        )
        return make_model([node], {"x": planes}, {})

    large = fill_with(photo, 3000, 4000)
    planar = np.ascontiguousarray(large.transpose(2, 0, 1))
    peers = [torchvision_tiles(planar, [336, 448], True, last) for last in (True, False)]
    yield Contest("CLIP, 12 MP bytes", model(to_planes(large), 1), [large], peers, AS_IMAGES[:2])
    small = to_planes(fill_with(photo, 800, 600))
    peers = [torchvision_tiles(small, [448, 336], False, last) for last in (True, False)]
    yield Contest("CLIP, 800x600 floats", model(small, 0), [small], peers)


def all_contests(photo: Path) -> Iterator[Contest]:
    pixels = fill_with(photo, 2160, 3840)
    yield from lookup_contests("photo", pixels)
    yield from lookup_contests(
        "noise", np.random.default_rng(0).integers(0, 256, pixels.shape, np.uint8)
    )
    yield from tile_contests(photo)


def hold(contest: Contest, lutra: Path, folder: Path, rounds: int) -> None:
    onnx.save(contest.model, folder / "model.onnx")
    program = Program(lutra, folder, folder / "model.onnx", contest.inputs, contest.options)
    result = program.first_output().astype(np.float32)
    for peer in contest.peers:
        if peer.tolerance and not (error := np.abs(peer.work() - result).max()) <= peer.tolerance:
            sys.exit(f"{contest.name}: {peer.name} differs by {error}")

    runs = max(5, round(1000 * TURN_SECONDS / program.bench(1, 2)["median_ms"]))
    peers: dict[str, list[float]] = {peer.name: [] for peer in contest.peers}
    one, two = [], []
    for _ in range(rounds):
        for peer in contest.peers:
            peers[peer.name].append(statistics.median(take_turn(peer.work)))
        one.append(program.bench(1, runs)["median_ms"])
        two.append(program.bench(2, runs)["median_ms"])
    for name, times in peers.items():
        print(
            f"| {contest.name} | {name} | {statistics.median(times):.2f}"
            f" | {statistics.median(one):.2f} | {describe_ratios(times, one)}"
            f" | {describe_ratios(one, two)} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lutra", type=Path, default=DEFAULT_LUTRA)
    parser.add_argument(
        "--photo", type=Path, default=Path(__file__).parents[1] / "examples/cat.png"
    )
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--only", default="", help="runs the contests whose names contain this")
    options = parser.parse_args()
    torch.set_num_threads(1)

    print(f"OpenColorIO {PyOpenColorIO.__version__}, PyTorch {torch.__version__}\n")
    print("| Work | Peer | Peer, ms | Lutra, ms | Speed-up | Quartiles | Two threads | Quartiles |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for contest in all_contests(options.photo):
        if options.only in contest.name:
            with tempfile.TemporaryDirectory() as folder:
                hold(contest, options.lutra, Path(folder), options.rounds)


if __name__ == "__main__":
    main()
