"""Times deep and wide pictures on Lutra, ffmpeg and OpenColorIO in one run, each on one thread.

Before anything is timed, Lutra's result must be close to the peer's.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from compare_photo import fill_with, make_look, opencolorio
from numpy.typing import NDArray
from turns import describe_ratios, take_turn

import lutra

HEIGHT, WIDTH = 2160, 3840
FRAMES = 4
ENCODING = "min=2020_ncl:rin=limited:cin=left"
# ffmpeg's lut3d works on RGB, and there are two libraries that can take it there and back.
ROUTES = {
    "swscale": "scale=in_color_matrix=bt2020,{lut},scale=out_color_matrix=bt2020",
    "zscale": f"format=yuv420p10le,zscale={ENCODING}:m=gbr:r=full,format=gbrp10le,{{lut}},"
    "zscale=min=gbr:rin=full:m=2020_ncl:r=limited:c=left,format=yuv420p10le",
}

# A name, the peer's name, and one turn of the peer and of Lutra, in milliseconds.
Contest = tuple[str, str, Callable[[], float], Callable[[], float]]


def timed(work: Callable[[], object]) -> Callable[[], float]:
    return lambda: statistics.median(take_turn(work))


def expect_close(name: str, mine: NDArray[Any], theirs: NDArray[Any], levels: float) -> None:
    """`levels` is the mean difference that is allowed, at 10 bits."""
    if (error := np.abs(mine.astype(np.float32) - theirs).mean() / 64) > levels:
        sys.exit(f"{name} differs by {error:.2f} levels on average")


def ffmpeg(frame: Path, filters: str, count: int, output: str = "null") -> tuple[bytes, float]:
    """Gives the output, and the milliseconds of CPU time."""
    command = ["ffmpeg", "-benchmark", "-threads", "1", "-filter_threads", "1", "-f", "rawvideo"]
    command += ["-pix_fmt", "p010le", "-s", f"{WIDTH}x{HEIGHT}", "-stream_loop", str(count - 1)]
    command += ["-i", str(frame), "-vf", f"{filters},format=p010le", "-f", output, "-"]
    result = subprocess.run(command, capture_output=True, check=True)
    return result.stdout, 1000 * float(re.findall(rb"utime=([\d.]+)", result.stderr)[0])


def time_ffmpeg(frame: Path, filters: str) -> float:
    """The difference between two lengths leaves out the start."""
    return (ffmpeg(frame, filters, 1 + FRAMES)[1] - ffmpeg(frame, filters, 1)[1]) / FRAMES


def grades(photo: Path, folder: Path, tetrahedral: bool) -> Iterator[Contest]:
    kind = "tetrahedral" if tetrahedral else "trilinear"
    table = lutra.ColorTable.from_entries(make_look()[0])
    executor = table.to_program(tetrahedral=tetrahedral).executor(threads=1)
    noise = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint16)
    deep = fill_with(photo, HEIGHT, WIDTH).astype(np.uint16) * 256 + noise

    video, graded = (np.empty(HEIGHT * WIDTH * 3 // 2, np.uint16) for _ in range(2))
    source, target = (lutra.Frame.p010(each, WIDTH, HEIGHT) for each in (video, graded))
    executor.draw(source, deep)
    video.tofile(frame := folder / "frame.yuv")
    (folder / "look.cube").write_text(table.to_cube())
    work = partial(executor.draw, target, source)
    work()
    for name, route in ROUTES.items():
        filters = route.format(lut=f"lut3d={folder}/look.cube:interp={kind}")
        theirs = np.frombuffer(ffmpeg(frame, filters, 1, "rawvideo")[0], np.uint16)
        expect_close(name, graded, theirs, 2)
        yield f"P010, {kind}", f"ffmpeg, {name}", partial(time_ffmpeg, frame, filters), timed(work)

    for pixels in (deep, np.pad(deep, [(0, 0), (0, 0), (0, 1)], constant_values=65535)):
        peer = opencolorio(make_look(), pixels, tetrahedral)
        result = np.empty_like(pixels)
        work = partial(executor.draw, lutra.Frame.of(result), pixels)
        work()
        expect_close(peer.name, result, peer.work(), 0.02)
        name = f"16-bit {'RGBA'[: pixels.shape[2]]}, {kind}"
        yield name, peer.name, timed(peer.work), timed(work)


def reading(photo: Path) -> Contest:
    """The peer is Lutra itself, on the same bytes as sRGB."""
    example = (torch.zeros(1, 3, 224, 224),)
    program = lutra.export(torch.nn.ReLU().eval(), example, image_inputs={0: {"shorter": 256}})
    executor = program.executor(threads=1)
    pixels = fill_with(photo, 3000, 4000)
    plain, wide = (
        timed(partial(executor, lutra.Frame.of(pixels, space=space)))
        for space in ("srgb", "display-p3")
    )
    return "12 MP of Display P3 for a classifier", "Lutra on sRGB", plain, wide


def all_contests(photo: Path, folder: Path) -> Iterator[Contest]:
    yield from grades(photo, folder, tetrahedral=False)
    yield from grades(photo, folder, tetrahedral=True)
    yield reading(photo)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--photo", type=Path, default=Path(__file__).parents[1] / "examples/cat.png"
    )
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", default="", help="runs the contests whose names contain this")
    options = parser.parse_args()
    print("| Work | Peer | Peer, ms | Lutra, ms | Speed-up | Quartiles |")
    print("|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, peer, time_peer, time_lutra in all_contests(options.photo, Path(folder)):
            if options.only not in name:
                continue
            theirs, mine = zip(
                *((time_peer(), time_lutra()) for _ in range(options.rounds)), strict=True
            )
            medians = f"{statistics.median(theirs):.1f} | {statistics.median(mine):.1f}"
            print(f"| {name} | {peer} | {medians} | {describe_ratios(theirs, mine)} |", flush=True)


if __name__ == "__main__":
    main()
