"""Estimates as Markdown."""

import re
import statistics
import textwrap
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from peers.contestants import LUTRA
from peers.tables import NONE, figure, paragraphs, table, times

from estimator.cores import Core
from estimator.costs import Cost, Estimate, iterations_of
from estimator.results import Result

MILLION = 1e6
WIDEST_NAME = 90
PRECISION_TITLES = {
    "float32": "float32",
    "half": "half precision",
    "int8": "int8",
    "dynamic": "dynamic int8",
    "int4": "int4",
    "frames": "float32, from a camera's frame",
}


def millions(count: float) -> str:
    return figure(count / MILLION)


def error_of(result: Result, title: str) -> str:
    error = result.error(title)
    return f"{error:.0e}" if result.precision == "float32" else f"{error:.2%}"


def totals(result: Result, cores: Sequence[Core]) -> str:
    """Has every figure of every runtime."""
    heads = [f"{result.name}, {result.precision}", "Error"]
    for core in cores:
        heads += [f"{core.title} M cycles", "M instr.", "M stalls", "MB missed"]
    rows = []
    for title in result.estimates:
        costs = (vars(result.total(title, core)) for core in cores)
        parts = ("cycles", "instructions", "stalls", "memory_bytes")
        figures = (millions(cost[part]) for cost in costs for part in parts)
        rows.append([title, error_of(result, title), *figures])
    return table(heads, rows)


def short_name(function: str) -> str:
    """Drops the namespaces that every kernel has, and the parameters."""
    name = re.sub(r"lutra::(kernels::)?|\(anonymous namespace\)::|^void ", "", function)
    return re.sub(r"(?<=.)\([^()]*\)( const)?", "", name)[:WIDEST_NAME]


def breakdown(subject: str, costs: Mapping[Core, Mapping[str, Cost]], names: Sequence[str]) -> str:
    """The share, the stalls and the misses are the first core's."""
    first, *_ = costs.values()
    whole = sum(cost.cycles for cost in first.values())

    def row(name: str) -> list[str]:
        cycles = (millions(each.get(name, Cost()).cycles) for each in costs.values())
        cost = first[name]
        counts = map(millions, (cost.instructions, cost.stalls, cost.memory_bytes))
        return [short_name(name), f"{cost.cycles / whole:.1%}", *cycles, *counts]

    cores = (f"{core.title} M cycles" for core in costs)
    return table([subject, "Share", *cores, "M instr.", "M stalls", "MB missed"], map(row, names))


def steps(estimates: Mapping[Core, Estimate]) -> str:
    costs = {core: each.steps for core, each in estimates.items()}
    return breakdown("Step", costs, list(next(iter(costs.values()))))


def functions(estimates: Mapping[Core, Estimate], count: int) -> str:
    costs = {core: each.functions() for core, each in estimates.items()}
    first, *_ = costs.values()
    return breakdown("Function", costs, sorted(first, key=lambda name: -first[name].cycles)[:count])


def loops(estimate: Estimate, count: int) -> str:
    trace, iterations = estimate.trace, iterations_of(estimate.trace)
    listings = []
    for loop, cost in sorted(estimate.loops.items(), key=lambda pair: -pair[1].cycles)[:count]:
        code, runs = trace.instructions(loop), iterations[loop]
        head = (
            f"{cost.cycles / estimate.total.cycles:.1%}: {runs} iterations of {len(code)} "
            f"instructions and {cost.cycles / runs:.1f} cycles, in "
            f"{short_name(trace.blocks[trace.loops[loop][0]].function)}"
        )
        listings.append("\n    ".join([head, *code]))
    return paragraphs(*listings)


def summary(results: Sequence[Result], titles: Sequence[str], cores: Sequence[Core]) -> str:
    """Compares results of one precision. Only the speed-ups are given for every core."""
    first = cores[0]

    def row(result: Result) -> list[str]:
        def cell(title: str | None, describe: Callable[[str], str]) -> str:
            return describe(title) if title and title in result.estimates else NONE

        def pair(describe: Callable[[str], str]) -> str:
            return " / ".join(cell(each, describe) for each in (LUTRA, result.fastest_peer(first)))

        return [
            result.name,
            *(cell(each, lambda t: millions(result.total(t, first).cycles)) for each in titles),
            *(times(result.over_fastest(core)) for core in cores),
            pair(lambda title: millions(result.total(title, first).memory_bytes)),
            pair(lambda title: error_of(result, title)),
        ]

    def mean(core: Core) -> str:
        ratios = [ratio for result in results if (ratio := result.over_fastest(core))]
        return times(statistics.geometric_mean(ratios) if ratios else None)

    heads = ["Model", *titles, *(f"On {core.title}" for core in cores), "MB missed", "Error"]
    means = ["Geometric mean", *[""] * len(titles), *map(mean, cores), "", ""]
    caption = (
        f"In {PRECISION_TITLES[results[0].precision]}, estimated millions of cycles on the "
        f"{first.title}, and Lutra's speed-up over the fastest peer:"
    )
    return paragraphs(caption, table(heads, [*map(row, results), means]))


def setting(results: Sequence[Result]) -> str:
    versions = {
        title: estimate.trace.version
        for result in results
        for title, estimates in result.estimates.items()
        for estimate in estimates.values()
        if title != LUTRA
    }
    peers = ", ".join(f"{title} {version}" for title, version in versions.items())
    return textwrap.fill(f"Estimated for one thread{peers and ', against '}{peers}.", 100)


def failures(results: Sequence[Result], describe: Callable[[str], str] = str) -> str:
    """A list that explains each empty cell."""
    models = defaultdict(list)
    for result in results:
        for title, failure in result.failures.items():
            models[title, PRECISION_TITLES[result.precision], describe(failure)].append(result.name)
    return "\n".join(
        f"- {title} in {precision} on {', '.join(names)}: {reason}"
        for (title, precision, reason), names in models.items()
    )
