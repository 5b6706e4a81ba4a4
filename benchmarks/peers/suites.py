"""The benchmarks: each holds its contests, and reports on them."""

import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from turns import ratios_by_round

from peers import catalogue, chart, goals, samples, tables
from peers.cache import UnavailableError
from peers.contest import (
    PICTURE_TOLERANCE,
    Check,
    Effort,
    Entry,
    check_float32,
    check_int8,
    hold,
    repeat_loads,
)
from peers.contestants import LUTRA, Contestant
from peers.results import Result, name_threads
from peers.workloads import Workload

CHART = "peers.svg"
# A neighbouring size that costs this much more for each FLOP is a cliff.
CLIFF = 1.25


@dataclass(frozen=True)
class Plan:
    contestants: Sequence[Contestant]
    threads: Sequence[int]
    effort: Effort
    # Parts of names. With none, everything runs.
    only: Sequence[str] = ()


@dataclass(frozen=True)
class Report:
    results: Sequence[Result]
    # For the page.
    figures: str
    # For the terminal only.
    verdicts: str = ""
    # To lie beside the page, by name.
    files: dict[str, str] = field(default_factory=dict)


def contests(
    name: str, workloads: Sequence[Workload], plan: Plan, check: Check = check_float32
) -> Iterator[Result]:
    """One for each thread count, between every contestant on every workload."""
    if plan.only and not any(part in name for part in plan.only):
        return
    try:
        sources = [workload.prepare() for workload in workloads]
    except UnavailableError as error:
        print(f"Skipping {name}: {error}", file=sys.stderr)
        return
    for threads in plan.threads:
        print(f"Timing {name} on {name_threads(threads)}", file=sys.stderr)
        entries = [Entry(each, source) for source in sources for each in plan.contestants]
        hold(entries, threads, plan.effort, check)
        yield Result(name, threads, entries)


def models(plan: Plan, workloads: Sequence[Workload] = catalogue.MODELS) -> Report | None:
    results = []
    for workload in workloads:
        for result in contests(workload.name, [workload], plan):
            repeat_loads(result.entries, result.threads, plan.effort.seconds / 3)
            results.append(result)
    if not results:
        return None
    figures = [tables.speed_table(results, "Model"), tables.load_table(results)]
    files = {CHART: chart.draw(results)}
    return Report(results, tables.paragraphs(*figures), goals.for_models(results), files)


def pair_cells(result: Result, show: Callable[[float], str]) -> list[str]:
    """The times of two entries, and then the first's over the second's."""
    first, second = result.entries
    if first.failure or second.failure:
        return [tables.NONE] * 3
    ratio = statistics.median(ratios_by_round(first.times, second.times))
    return [*(tables.figure(entry.milliseconds) for entry in result.entries), show(ratio)]


def on_gpu(plan: Plan) -> Report | None:
    """The plan's contestants are Lutra and then ncnn, on Vulkan."""
    results = [each for model in catalogue.ON_GPU for each in contests(model.name, [model], plan)]
    rows = [[each.name, *pair_cells(each, lambda r: tables.times(1 / r))] for each in results]
    heads = ["Model", "Lutra, ms", "ncnn, ms", "Lutra's speed-up"]
    return Report(results, tables.table(heads, rows)) if results else None


def camera(plan: Plan) -> Report | None:
    """The plan's contestants are Lutra and then OpenCV."""
    check = partial(check_float32, tolerance=PICTURE_TOLERANCE)
    results = list(contests(catalogue.PORTRAIT.name, [catalogue.PORTRAIT], plan, check))
    rows = [
        [each.name, str(each.threads), *pair_cells(each, lambda ratio: tables.times(1 / ratio))]
        for each in results
    ]
    heads = ["Work", "Threads", "Lutra, ms", "OpenCV, ms", "Lutra's speed-up"]
    return Report(results, tables.table(heads, rows)) if results else None


def quantized(form: str, plan: Plan) -> Report | None:
    """The plan's contestants quantize the float models themselves."""
    results = [
        result
        for name, workload in catalogue.QUANTIZED_MODELS[form].items()
        for result in contests(name, [workload], plan, check_int8)
    ]
    if not results:
        return None
    limits = {each.name: samples.nearest_wrong_answer(each.entries[0].source) for each in results}
    figures = [tables.speed_table(results, "Model"), tables.error_table(results, limits)]
    return Report(results, tables.paragraphs(*figures), goals.over_fastest(results))


def operators(plan: Plan) -> Report | None:
    results = [
        result
        for operator in catalogue.OPERATORS
        for result in contests(operator.name, catalogue.layouts(operator), plan)
    ]
    if not results:
        return None
    return Report(results, tables.speed_table(results, "Operator"), goals.over_fastest(results))


def cost_per_flop(usual: Entry, odd: Entry) -> float:
    """The odd size's, as a multiple of the usual one's."""
    more_work = float(odd.source.read("flops") / usual.source.read("flops"))
    return statistics.median(ratios_by_round(odd.times, usual.times)) / more_work


def cliffs(plan: Plan) -> Report | None:
    pairs = catalogue.NEIGHBOURS
    results = [result for pair in pairs for result in contests(pair[1].name, pair, plan)]
    if not results:
        return None
    rows, steep = [], []
    for result in results:
        usual, odd = result.entries
        if usual.failure or odd.failure:
            rows.append([result.name, str(result.threads), *[tables.NONE] * 3])
            continue
        cost = cost_per_flop(usual, odd)
        taken = [tables.figure(entry.milliseconds) for entry in result.entries]
        rows.append([result.name, str(result.threads), *taken, tables.times(cost)])
        if cost > CLIFF:
            steep.append(f"{result.name} on {name_threads(result.threads)}")
    heads = ["Neighbour", "Threads", "Round size, ms", "Neighbour, ms", "Time for each FLOP"]
    verdict = f"Cliffs, above {tables.times(CLIFF)}: {', '.join(steep) or 'none'}"
    return Report(results, tables.table(heads, rows), verdict)


def delegate_overhead(plan: Plan) -> Report | None:
    """The plan's contestants are the delegate, and then XNNPACK called directly."""
    names = ("mobilenet_v2", "resnet18")
    results = [each for name in names for each in contests(name, [catalogue.NETWORKS[name]], plan)]
    rows = [
        [each.name, str(each.threads), *pair_cells(each, lambda ratio: f"{ratio - 1:+.1%}")]
        for each in results
    ]
    heads = ["Model", "Threads", "Delegate, ms", "Plain XNNPACK, ms", "The delegate adds"]
    return Report(results, tables.table(heads, rows)) if results else None


def lutra_failures(report: Report) -> list[str]:
    """In any entry, even where another layout ran."""
    entries = ((result.name, entry) for result in report.results for entry in result.entries)
    failed = (f"{name}: {e.failure}" for name, e in entries if e.title == LUTRA and e.failure)
    return list(dict.fromkeys(failed))
