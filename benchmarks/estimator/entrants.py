"""The runtimes that are emulated, in each precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from peers import contestants, converters, samples
from peers.cache import PACKAGE, UnavailableError, fingerprint
from peers.contest import PICTURE_TOLERANCE, TOLERANCE
from peers.contestants import (
    FRAMES,
    LITERT,
    MNN,
    NCNN,
    OPENCV,
    QUANTIZED_PEERS,
    Contestant,
    Derived,
)
from peers.environments import child_variables, requirements_of
from peers.source import Source

from estimator.traces import Trace

PRECISIONS = ("float32", "half", *QUANTIZED_PEERS, FRAMES)
PEERS = (NCNN, MNN, LITERT)
LITERT_IN_HALF = Derived(
    LITERT.name, LITERT.title, LITERT.environment, LITERT, converters.allow_litert_half, "litert"
)


@dataclass(frozen=True)
class Entrant:
    """A peer. Its contestant converts the model."""

    contestant: Contestant
    precision: str

    @property
    def title(self) -> str:
        return self.contestant.title

    @property
    def name(self) -> str:
        """Entrants of one name can share a process."""
        return self.contestant.name

    @property
    def runtime(self) -> str:
        """The name of its module in peers/runtimes."""
        return self.contestant.name

    def key(self) -> str:
        """Changes whenever the code that runs would."""
        module = PACKAGE / f"runtimes/{self.runtime}.py"
        return fingerprint(module, requirements_of(self.contestant.environment))

    def variables(self) -> dict[str, str]:
        return child_variables()

    def check(self, trace: Trace, source: Source) -> None:
        if self.precision == "float32":
            error, limit = trace.error, TOLERANCE
        elif self.precision == FRAMES:
            error, limit = trace.error, PICTURE_TOLERANCE
        else:
            error, limit = trace.distance, samples.nearest_wrong_answer(source)
        if error >= limit:
            raise UnavailableError(
                f"disagrees: its error is {error:.1%}, and the limit is {limit:.1%}"
            )


@dataclass(frozen=True)
class Library(Entrant):
    """A build of liblutra.so."""

    file: Path
    isa: str = ""

    @property
    def name(self) -> str:
        # Checkouts share the cache, and each keeps traces of its own.
        return f"lutra-{fingerprint(str(self.file))[:8]}"

    @property
    def runtime(self) -> str:
        return "lutra_c_api"

    def key(self) -> str:
        return fingerprint(super().key(), self.file, self.isa)

    def variables(self) -> dict[str, str]:
        return {**child_variables(), "LUTRA_LIBRARY": str(self.file), "LUTRA_ISA": self.isa}


def lutra(build: Path, library: Path, precision: str, isa: str = "") -> Library:
    compiler = contestants.lutra(build, precision if precision in contestants.FORMS else "float32")
    return Library(compiler, precision, library.resolve(), isa)


def peer(contestant: Contestant, precision: str) -> Entrant:
    if precision in QUANTIZED_PEERS:
        contestant = next(x for x in QUANTIZED_PEERS[precision] if x.name == contestant.name)
    elif precision == "half" and contestant == LITERT:
        contestant = LITERT_IN_HALF
    return Entrant(contestant, precision)


def line_up(
    build: Path, library: Path, precision: str, peers: Sequence[Contestant]
) -> list[Entrant]:
    """Lutra, and the peers that have this precision. Where few do, float32 joins."""
    if precision == FRAMES:
        return [lutra(build, library, precision), Entrant(OPENCV, precision)]
    able = {each.name for each in QUANTIZED_PEERS.get(precision, peers)}
    field = [
        lutra(build, library, precision),
        *(peer(x, precision) for x in peers if x.name in able),
    ]
    if precision in ("dynamic", "int4"):
        field.append(Library(contestants.lutra_in_float(build), "float32", library.resolve()))
    return field
