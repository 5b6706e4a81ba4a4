"""What a contest found, and how the runtimes stand to each other."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from turns import ratios_by_round

from peers.contest import Entry
from peers.contestants import LUTRA


@dataclass(frozen=True)
class Result:
    name: str
    threads: int
    entries: Sequence[Entry]

    @property
    def titles(self) -> list[str]:
        return list(dict.fromkeys(entry.title for entry in self.entries))

    @property
    def peers(self) -> list[str]:
        return [title for title in self.titles if title != LUTRA]

    def best(self, title: str) -> Entry | None:
        """A runtime may enter several times, as in two layouts. None if it never finished."""
        finished = [each for each in self.entries if each.title == title and not each.failure]
        return min(finished, key=lambda entry: entry.milliseconds, default=None)

    def failure(self, title: str) -> str:
        return next(entry.failure for entry in self.entries if entry.title == title)

    def speed_up(self, peer: str) -> float | None:
        """Lutra's, as the median of each round's own ratio."""
        theirs, ours = self.best(peer), self.best(LUTRA)
        if not theirs or not ours:
            return None
        return statistics.median(ratios_by_round(theirs.times, ours.times))

    def over_fastest(self) -> tuple[float, str] | None:
        """The least speed-up, and the peer that it is over."""
        speed_ups = [(ratio, peer) for peer in self.peers if (ratio := self.speed_up(peer))]
        return min(speed_ups, default=None)


def by_threads(results: Sequence[Result]) -> dict[int, list[Result]]:
    counts = sorted({result.threads for result in results})
    return {count: [each for each in results if each.threads == count] for count in counts}


def mean_over_fastest(results: Sequence[Result]) -> float | None:
    """The geometric mean, of the models that Lutra and some peer both ran."""
    ratios = [lead[0] for result in results if (lead := result.over_fastest())]
    return statistics.geometric_mean(ratios) if ratios else None


def name_threads(count: int) -> str:
    return f"{count} thread{'' if count == 1 else 's'}"
