"""Times Lutra and other runtimes in the same run. docs/performance.md has the method.

    models      the benchmark's models, against every peer
    int8        two of them in int8, each runtime with its own quantizer
    dynamic     a transformer in dynamic int8
    int4        the same with 4-bit weights, also against Lutra in float32
    operators   single operators, against ONNX Runtime and PyTorch
    cliffs      Lutra at awkward sizes, against itself at round ones
    xnnpack     the XNNPACK delegate, against calling XNNPACK directly
    camera      a portrait blur, less its network, against OpenCV
    gpu         three models on Vulkan, against ncnn's shaders
    FILE.onnx[:1x3x512x512] ...
                your own models, against ONNX Runtime. Each input that a model leaves open needs
                a shape; separate several with commas

Several suites may be named, and run in turn.
A suite that is run whole, and with its usual effort, rewrites its region of docs/performance.md.
The gpu suite has no region, since its device may be software.
"""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from peers import contestants, pages, suites, tables
from peers.cache import REPOSITORY
from peers.contest import Effort
from peers.contestants import ONNX_RUNTIME, PEERS, PYTORCH, QUANTIZED_PEERS, Contestant
from peers.workloads import UsersFile


class Suite(NamedTuple):
    run: Callable[[suites.Plan], suites.Report | None]
    peers: Sequence[Contestant]
    # Of turns, for one contest.
    seconds: float
    has_region: bool = True


PAGE = REPOSITORY / "docs/performance.md"
SUITES = {
    "models": Suite(suites.models, PEERS, 3.0),
    **{
        form: Suite(partial(suites.quantized, form), peers, 6.0)
        for form, peers in QUANTIZED_PEERS.items()
    },
    "operators": Suite(suites.operators, [ONNX_RUNTIME, PYTORCH], 3.0),
    "camera": Suite(suites.camera, [], 6.0),
    "cliffs": Suite(suites.cliffs, [], 1.0),
    "gpu": Suite(suites.on_gpu, [], 10.0, has_region=False),
    "xnnpack": Suite(suites.delegate_overhead, [], 6.0),
}


def own_model(argument: str) -> UsersFile:
    path, _, shapes = argument.partition(":")
    file = Path(path).resolve()
    if not file.is_file():
        raise ValueError(f"'{path}' is neither a file nor one of {', '.join(SUITES)}")
    given = [shape.split("x") for shape in shapes.split(",") if shape]
    if not all(size.isdecimal() for shape in given for size in shape):
        raise ValueError(f"'{shapes}' is not a shape such as 1x3x512x512")
    name = file.parent.name if file.stem == "model" else file.stem
    return UsersFile(name, file, tuple(tuple(map(int, shape)) for shape in given))


def positive(argument: str) -> int:
    if int(argument) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(argument)


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("what", nargs="+", metavar="SUITE|FILE")
    build = os.environ.get("LUTRA_BUILD") or REPOSITORY / "build/release"
    add("--build", type=Path, default=build, help="Lutra's build folder; or set LUTRA_BUILD")
    add("--only", nargs="*", default=[], metavar="PART", help="runs the names that contain one")
    add("--peers", nargs="*", choices=[*(peer.name for peer in [*PEERS, PYTORCH]), "xnnpack"])
    add("--threads", type=positive, nargs="+", help="1 and 2 by default")
    add("--seconds", type=float, help="of turns, for each model and thread count")
    add("--rounds", type=positive, help="a fixed count, in place of --seconds")
    add("--page", type=Path, help="writes to this page, whatever was run")
    return parser.parse_args(arguments)


def publish(report: suites.Report, text: str, page: Path, region: str) -> None:
    pictures = [f"![Each peer's time over Lutra's]({name})" for name in report.files]
    renewed = pages.replace_region(page.read_text(), region, tables.paragraphs(*pictures, text))
    for name, contents in report.files.items():
        pages.write_whole(page.with_name(name), contents)
    pages.write_whole(page, renewed)
    print(f"\nWrote {page}", file=sys.stderr)


def line_up(
    name: str, usual: Sequence[Contestant], options: argparse.Namespace
) -> list[Contestant]:
    if name == "xnnpack":
        return [contestants.xnnpack(options.build), contestants.plain_xnnpack(options.build)]
    if name == "camera":
        return [contestants.lutra_on_frames(options.build), contestants.OPENCV]
    if name == "gpu":
        return [contestants.lutra_on_gpu(options.build), contestants.NCNN_ON_GPU]
    form = name if name in QUANTIZED_PEERS else "float32"
    ours = contestants.lutra(options.build, form)
    if not usual:
        return [ours]
    delegate = contestants.xnnpack(options.build, form)
    if options.peers is None:
        others = [delegate] if usual in (PEERS, QUANTIZED_PEERS["int8"]) else []
        if form == "int4":
            others = [contestants.lutra_in_float(options.build)]
        return [ours, *usual, *others]
    able = QUANTIZED_PEERS.get(form, [*PEERS, PYTORCH])
    named = [peer for peer in able if peer.name in options.peers]
    return [ours, *named, *([delegate] if "xnnpack" in options.peers else [])]


def run_suite(name: str, suite: Suite, options: argparse.Namespace, page: Path | None) -> bool:
    """Whether it had anything to time."""
    effort = Effort(suite.seconds if options.seconds is None else options.seconds)
    if options.rounds:
        effort = Effort(0, options.rounds, options.rounds)
    everyone = line_up(name, suite.peers, options)
    threads = options.threads or ([1] if name == "gpu" else [1, 2])
    report = suite.run(suites.Plan(everyone, threads, effort, options.only))
    if not report:
        return False

    results = report.results
    figures = tables.paragraphs(tables.setting(results), report.figures)
    print(tables.paragraphs(figures, tables.failures(results), report.verdicts))
    if failures := suites.lutra_failures(report):
        raise ValueError(f"Lutra failed on {'; '.join(failures)}")
    if page:
        gaps = tables.failures(results, tables.without_raw_error)
        publish(report, tables.paragraphs(figures, gaps), page, name)
    return True


def compare(options: argparse.Namespace) -> None:
    are_suites = all(name in SUITES for name in options.what)
    if are_suites:
        chosen = {name: SUITES[name] for name in options.what}
    else:
        files = [own_model(argument) for argument in options.what]
        chosen = {"models": Suite(partial(suites.models, workloads=files), [ONNX_RUNTIME], 5.0)}
    if not (options.build / contestants.LUTRA_LIBRARY).exists():
        raise ValueError(f"build the targets lutra and lutra_peer in {options.build} first")

    choices = [options.peers, options.threads, options.seconds, options.rounds]
    is_whole = are_suites and not options.only and all(choice is None for choice in choices)
    has_regions = all(suite.has_region for suite in chosen.values())
    page = options.page or (PAGE if is_whole and has_regions else None)
    if page:
        # Fails now, and not after minutes of timing.
        for name in chosen:
            pages.replace_region(page.read_text(), name, "")

    timed = [run_suite(name, suite, options, page) for name, suite in chosen.items()]
    if not any(timed):
        raise ValueError("there is nothing to time")


def main(arguments: list[str] | None = None) -> None:
    try:
        compare(parse(arguments))
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
