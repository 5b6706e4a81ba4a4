"""Times Lutra and other runtimes in the same run. docs/performance.md has the method.

    models      the benchmark's models, against every peer
    operators   single operators, against ONNX Runtime and PyTorch
    cliffs      Lutra at awkward sizes, against itself at round ones
    xnnpack     the XNNPACK delegate, against calling XNNPACK directly
    FILE.onnx[:1x3x512x512] ...
                your own models, against ONNX Runtime. Each input that a model leaves open needs
                a shape; separate several with commas

A suite that is run whole, and with its usual effort, rewrites its region of docs/performance.md.
"""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

from peers import contestants, suites, tables
from peers.cache import REPOSITORY
from peers.contest import Effort
from peers.contestants import ONNX_RUNTIME, PEERS, PYTORCH
from peers.workloads import UsersFile

PAGE = REPOSITORY / "docs/performance.md"
# Each with its peers, and the seconds of turns for one contest.
SUITES = {
    "models": (suites.models, PEERS, 3.0),
    "operators": (suites.operators, [ONNX_RUNTIME, PYTORCH], 3.0),
    "cliffs": (suites.cliffs, [], 1.0),
    "xnnpack": (suites.delegate_overhead, [], 6.0),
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
    renewed = tables.replace_region(page.read_text(), region, tables.paragraphs(*pictures, text))
    for name, contents in report.files.items():
        tables.write_whole(page.with_name(name), contents)
    tables.write_whole(page, renewed)
    print(f"\nWrote {page}", file=sys.stderr)


def compare(options: argparse.Namespace) -> None:
    name = options.what[0]
    is_suite = name in SUITES and len(options.what) == 1
    if is_suite:
        suite, peers, seconds = SUITES[name]
    else:
        files = [own_model(argument) for argument in options.what]
        name, suite = "models", partial(suites.models, workloads=files)
        peers, seconds = [ONNX_RUNTIME], 5.0
    if peers and options.peers is not None:
        peers = [peer for peer in [*PEERS, PYTORCH] if peer.name in options.peers]
    if not (options.build / contestants.LUTRA_LIBRARY).exists():
        raise ValueError(f"build the targets lutra and lutra_peer in {options.build} first")

    choices = [options.peers, options.threads, options.seconds, options.rounds]
    is_whole = is_suite and not options.only and all(choice is None for choice in choices)
    page = options.page or (PAGE if is_whole else None)
    if page:
        # Fails now, and not after minutes of timing.
        tables.replace_region(page.read_text(), name, "")

    effort = Effort(seconds if options.seconds is None else options.seconds)
    if options.rounds:
        effort = Effort(0, options.rounds, options.rounds)
    everyone = [contestants.lutra(options.build), *peers]
    if name == "xnnpack":
        everyone = [contestants.xnnpack(options.build), contestants.plain_xnnpack(options.build)]
    elif "xnnpack" in (options.peers or []) or (peers is PEERS):
        everyone.append(contestants.xnnpack(options.build))
    report = suite(suites.Plan(everyone, options.threads or [1, 2], effort, options.only))
    if not report:
        raise ValueError("there is nothing to time")

    results = report.results
    text = tables.paragraphs(tables.setting(results), report.figures, tables.failures(results))
    print(tables.paragraphs(text, report.verdicts))
    if failures := suites.lutra_failures(report):
        raise ValueError(f"Lutra failed on {'; '.join(failures)}")
    if page:
        publish(report, text, page, name)


def main(arguments: list[str] | None = None) -> None:
    try:
        compare(parse(arguments))
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
