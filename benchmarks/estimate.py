"""Estimates whole models' cycles on Arm cores, for Lutra and its peers. The figures are no timings.

    arm         the benchmark's models
    FILE.onnx[:1x3x512x512] ...
                your own models
    validation  the same method on x86 builds, against timings on this machine

A run with no choices rewrites its region of docs/performance.md, which has the method.
"""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from compare import PAGE, own_model, positive
from estimator import entrants, report, results, validation
from estimator.cores import A55, A76, X3
from estimator.emulator import Emulator
from peers import catalogue, pages, tables
from peers.cache import REPOSITORY, UnavailableError
from peers.contestants import FRAMES, LUTRA, MNN
from peers.source import Source
from peers.workloads import Workload

CORES = {core.title: core for core in (A76, A55, X3)}
PEERS = {peer.name: peer for peer in entrants.PEERS}


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("what", nargs="+", metavar="SUITE|FILE")
    build = os.environ.get("LUTRA_BUILD") or REPOSITORY / "build/release"
    add("--build", type=Path, default=build, help="the build folder with the lutra command")
    library = REPOSITORY / "build/arm64/lib/liblutra.so"
    add("--library", type=Path, default=library, help="Lutra's library for arm64")
    add("--only", nargs="*", default=[], metavar="PART", help="runs the names that contain one")
    add("--peers", nargs="*", choices=PEERS)
    add("--precisions", nargs="+", choices=entrants.PRECISIONS)
    add("--cores", nargs="+", choices=CORES, help="profiles are sorted by the first")
    add("--steps", action="store_true", help="lists the steps of Lutra's plan")
    add("--functions", type=positive, metavar="N", help="lists each runtime's costliest")
    add("--loops", type=positive, metavar="N", help="prints the code of each runtime's costliest")
    add("--page", type=Path, help="writes to this page, whatever was run")
    return parser.parse_args(arguments)


def prepared(workloads: Sequence[Workload], only: Sequence[str]) -> Iterator[tuple[str, Source]]:
    for workload in workloads:
        if only and not any(part in workload.name for part in only):
            continue
        try:
            yield workload.name, workload.prepare()
        except UnavailableError as error:
            print(f"Skipping {workload.name}: {error}", file=sys.stderr)


def profiles(result: results.Result, options: argparse.Namespace) -> Iterator[str]:
    for title, estimates in result.estimates.items():
        if options.steps and title == LUTRA:
            yield report.steps(estimates)
        if options.functions:
            yield f"{title}:\n\n{report.functions(estimates, options.functions)}"
        if options.loops:
            yield f"{title}:\n\n{report.loops(next(iter(estimates.values())), options.loops)}"


def estimate_arm(options: argparse.Namespace, emulator: Emulator) -> str:
    """Prints the figures, and gives those for the page."""
    if not options.library.is_file():
        raise ValueError(f"there is no {options.library}; `make arm64` builds it")
    files = [] if options.what == ["arm"] else [own_model(each) for each in options.what]
    cores = [CORES[title] for title in options.cores or CORES]
    peers = [PEERS[name] for name in (PEERS if options.peers is None else options.peers)]
    everything, summaries = [], []
    for precision in options.precisions or entrants.PRECISIONS:
        if files and precision == FRAMES:
            continue
        usual = catalogue.EMULATED_BY_FORM.get(precision, catalogue.EMULATED)
        field = entrants.line_up(options.build, options.library, precision, peers)
        group = []
        for name, source in prepared(files or usual, options.only):
            group.append(results.compare(name, source, field, cores, emulator))
            details = [report.totals(group[-1], cores), *profiles(group[-1], options)]
            print(tables.paragraphs(*details), end="\n\n", flush=True)
        if group:
            summaries.append(report.summary(group, [each.title for each in field], cores))
        everything += group
    if not everything:
        raise ValueError("there is nothing to estimate")

    figures = tables.paragraphs(report.setting(everything), *summaries)
    print(tables.paragraphs(figures, report.failures(everything)))
    if failed := [result.name for result in everything if LUTRA in result.failures]:
        raise ValueError(f"Lutra failed on {', '.join(failed)}")
    return tables.paragraphs(figures, report.failures(everything, tables.without_raw_error))


def validate(options: argparse.Namespace, emulator: Emulator) -> str:
    # qemu has no AVX-512. The other peers would use it when timed, and cannot be told not to.
    field = [
        entrants.lutra(options.build, options.build / "lib/liblutra.so", "float32", isa="avx2"),
        entrants.peer(MNN, "float32"),
    ]
    pairs = [
        pair
        for name, source in prepared(catalogue.VALIDATED, options.only)
        for pair in validation.measure(name, source, field, emulator)
    ]
    if not pairs:
        raise ValueError("there is nothing to estimate")
    text = validation.describe(pairs)
    print(text)
    return text


def run(options: argparse.Namespace) -> None:
    region = "validation" if options.what == ["validation"] else "arm"
    choices = [options.peers, options.precisions, options.cores]
    is_whole = options.what == [region] and not options.only and choices == [None] * len(choices)
    page = options.page or (PAGE if is_whole else None)
    if page:
        # Fails now, and not after minutes of emulation.
        pages.replace_region(page.read_text(), region, "")
    with Emulator() as emulator:
        text = (validate if region == "validation" else estimate_arm)(options, emulator)
    if page:
        pages.write_whole(page, pages.replace_region(page.read_text(), region, text))
        print(f"\nWrote {page}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    try:
        run(parse(arguments))
    except (OSError, UnavailableError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
