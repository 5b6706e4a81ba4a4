"""How far ahead Lutra means to be, and whether a run shows that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from peers.contestants import LUTRA, ONNX_RUNTIME
from peers.results import Result, by_threads, mean_over_fastest, name_threads
from peers.tables import NONE, paragraphs, table, times

OVER_ONNX_RUNTIME = {
    "mobilenet_v2": 1.15,
    "mobilenet_v3": 1.35,
    "efficientnet_b0": 1.4,
    "resnet18": 1.5,
    "resnet50": 1.2,
    "vit_s": 1.05,
    "style_net": 2.2,
    "srvgg": 2.2,
    "style_candy": 2.2,
    "ultraface": 2.0,
    "yunet": 2.0,
}
# Everything else must be no slower than the fastest peer.
OVER_FASTEST = {
    "gelu": 1.8,
    "instance_norm_128": 1.3,
    "instance_norm_256": 1.3,
    "resize_antialias": 3.0,
}
MEAN_OVER_FASTEST = 1.3


@dataclass(frozen=True)
class Goal:
    """The peer's cost over Lutra's, and the least that it should be."""

    ratio: float | None
    least: float = 1

    def __str__(self) -> str:
        if self.ratio is None:
            return NONE
        verdict = "met" if self.ratio >= self.least else "MISSED"
        return f"{times(self.ratio)} of {self.least:.2f} {verdict:<6}"


def fastest_cells(result: Result) -> list[str]:
    ratio, peer = result.over_fastest() or (None, NONE)
    return [peer, str(Goal(ratio, OVER_FASTEST.get(result.name, 1)))]


def onnx_runtime_goals(result: Result) -> Iterator[Goal]:
    """For speed, load time and memory."""
    yield Goal(result.speed_up(ONNX_RUNTIME.title), OVER_ONNX_RUNTIME.get(result.name, 1))
    theirs, ours = result.best(ONNX_RUNTIME.title), result.best(LUTRA)
    if theirs and ours:
        yield Goal(theirs.load_milliseconds / ours.load_milliseconds)
        yield Goal(theirs.peak_mib / ours.peak_mib if ours.peak_mib else None)
    else:
        yield from [Goal(None)] * 2


def for_models(results: Sequence[Result]) -> str:
    def row(result: Result) -> list[str]:
        return [result.name, *map(str, onnx_runtime_goals(result)), *fastest_cells(result)]

    heads = ["Speed over ORT", "Load over ORT", "Memory over ORT", "Fastest peer", "Over it"]
    parts = []
    for threads, group in by_threads(results).items():
        mean = ["Geometric mean", *[""] * 4, str(Goal(mean_over_fastest(group), MEAN_OVER_FASTEST))]
        parts.append(table([f"Goals, {name_threads(threads)}", *heads], [*map(row, group), mean]))
    return paragraphs(*parts)


def over_fastest(results: Sequence[Result]) -> str:
    rows = ([result.name, str(result.threads), *fastest_cells(result)] for result in results)
    return table(["Goals", "Threads", "Fastest peer", "Over it"], rows)
