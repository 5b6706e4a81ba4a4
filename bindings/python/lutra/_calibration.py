"""Static int8: the samples that `export` takes, and what it finds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutra import _inputs, _native, _signature
from lutra._native import Error


class Calibration(NamedTuple):
    """Samples for `export`, and how to use them.

    Attributes:
        samples: Each is one input, a tuple of them, or a dict by name, as a program takes them.
        percentile: Where ranges are clipped, as at 99.99. 100 is the minimum and the maximum.
        keep_float: Shell patterns for the names of layers that stay in float.
        min_cosine: The worst layers stay in float, until the outputs are this like the float ones.
        rank_layers: Measures the damage that each layer does, even with no `min_cosine`.
    """

    samples: Iterable[object]
    percentile: float = 100
    keep_float: Sequence[str] = ()
    min_cosine: float | None = None
    rank_layers: bool = False


class LayerDamage(NamedTuple):
    op: str
    name: str
    damage: float
    stays_float: bool


@dataclass(frozen=True)
class CalibrationReport:
    """What calibration made of one method.

    Attributes:
        samples: How many there were.
        int8_layers: How many layers became int8.
        float_layers: The names of those that have an int8 form, but were left without it.
        mean_cosine: Between its outputs and the float ones. None if no output is a quantity.
        lowest_cosine: The same, for the worst output of the worst sample.
        ranking: Each layer's `op`, `name`, `damage` and `stays_float`, worst first. The damage is
            one minus the mean cosine, when that layer alone is int8.
    """

    samples: int
    int8_layers: int
    float_layers: tuple[str, ...]
    mean_cosine: float | None
    lowest_cosine: float | None
    ranking: tuple[LayerDamage, ...]


def by_method(given: Any, methods: Sequence[str]) -> dict[str, Calibration]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) and len(methods) == 1:
        given = {methods[0]: given}
    if not isinstance(given, Mapping) or not set(given) <= set(methods):
        raise Error(f"calibrate must be a dict whose keys are methods: {', '.join(methods)}")
    return {
        name: each if isinstance(each, Calibration) else Calibration(each)
        for name, each in given.items()
    }


def to_native(
    method: str, calibration: Calibration, keep: Callable[[str, CalibrationReport], None]
) -> _native.Calibration:
    samples = calibration.samples
    is_one_array = isinstance(samples, np.ndarray) or _inputs.is_torch_tensor(samples)
    if is_one_array or isinstance(samples, str) or not isinstance(samples, Iterable):
        raise Error(f"calibrate takes a list of samples, not one {type(samples).__name__}")

    def read(inputs: Sequence[_signature.NativeInput]) -> list[list[NDArray[Any]]]:
        signature = _signature.Method(method, tuple(map(_signature.describe_input, inputs)), ())
        return [_to_arrays(index, sample, signature) for index, sample in enumerate(samples)]

    def write(
        count: int,
        int8_layers: int,
        float_layers: Sequence[str],
        cosines: tuple[float, float] | None,
        ranking: Sequence[tuple[str, str, float, bool]],
    ) -> None:
        mean, lowest = cosines or (None, None)
        layers = tuple(map(LayerDamage._make, ranking))
        keep(
            method, CalibrationReport(count, int8_layers, tuple(float_layers), mean, lowest, layers)
        )

    patterns = calibration.keep_float
    return _native.make_calibration(
        read,
        write,
        calibration.percentile,
        [patterns] if isinstance(patterns, str) else list(patterns),
        calibration.min_cosine,
        calibration.rank_layers,
    )


def _to_arrays(index: int, sample: object, method: _signature.Method) -> list[NDArray[Any]]:
    try:
        if isinstance(sample, Mapping):
            given = _inputs.in_order(method, (), sample)
        else:
            given = _inputs.in_order(method, sample if isinstance(sample, tuple) else (sample,), {})
        # A generator may fill one buffer again and again.
        return [array.copy() for array in map(_inputs.to_array, given, method.inputs)]
    except Error as error:
        raise Error(f"sample {index}: {error}") from None
