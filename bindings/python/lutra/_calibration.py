"""Calibration: the samples that `export` takes, and what it finds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from lutra import _inputs, _native, _signature
from lutra._native import Error


class Calibration(NamedTuple):
    """Samples for `export`, and how to use them.

    Attributes:
        samples: Each is one input, a tuple of them, or a dict by name, as a program takes them.
        percentile: Where ranges are clipped, as at 99.99. 100 is the minimum and the maximum. By
            default each range is chosen by its effect.
        keep_float: Shell patterns for the names of layers that stay in float.
        min_cosine: The worst layers stay in float, until the outputs are this like the float ones.
        rank_layers: Measures the damage that each layer does, even with no `min_cosine`.
        floors: The accuracy to hold, in place of the usual: `{"psnr": 35}` for every picture, or
            `{"matte:overlap": 0.95}` for one output. None holds no floor and no sample out.
        metric: Scores one sample's outputs against the float ones, and higher is better. Each is
            an array, or a tuple of them if the method has several.
        min_metric: A floor for the mean of `metric`, in place of the usual ones.
        half: Quantizes nothing, and only records where half precision holds.
    """

    samples: Iterable[object]
    percentile: float | None = None
    keep_float: Sequence[str] = ()
    min_cosine: float | None = None
    rank_layers: bool = False
    floors: Mapping[str, float] | None = MappingProxyType({})
    metric: Callable[[Any, Any], SupportsFloat] | None = None
    min_metric: float | None = None
    half: bool = False


class OutputAccuracy(NamedTuple):
    """How close one output stays to its float form.

    Attributes:
        kind: "logits", "picture", "mask", "embedding" or "values".
        figures: That kind's measures by name, such as "psnr". The floor bounds the first.
    """

    name: str
    kind: str
    figures: dict[str, float]
    floor: float | None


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
        int8_layers: How many layers became static int8.
        float_layers: The names of those that have an int8 form, but were left without it.
        mean_cosine: Between its outputs and the float ones. None if no output is a quantity.
        lowest_cosine: The same, for the worst output of the worst sample.
        ranking: Each layer's `op`, `name`, `damage` and `stays_float`, worst first. The damage is
            one minus the mean cosine, when that layer alone is int8.
        held_out: How many samples were kept out of the fitting, and give the figures.
        outputs: The accuracy of each output.
        metric: The mean of the calibration's own metric, if it has one.
        dynamic_layers: The names of the layers with dynamic int8 products and 8-bit weights.
        int4_layers: How many layers have 4-bit weights.
        half_nodes: How many nodes the precision plan lets compute in half precision.
        float32_nodes: The names of those that broke the floor or the range of halves.
        half_outputs: As `outputs`, with that half precision simulated.
    """

    samples: int
    int8_layers: int
    float_layers: tuple[str, ...]
    mean_cosine: float | None
    lowest_cosine: float | None
    ranking: tuple[LayerDamage, ...]
    held_out: int
    outputs: tuple[OutputAccuracy, ...]
    metric: float | None
    dynamic_layers: tuple[str, ...]
    int4_layers: int
    half_nodes: int
    float32_nodes: tuple[str, ...]
    half_outputs: tuple[OutputAccuracy, ...]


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

    def read(inputs: Sequence[_signature.NativeInput]) -> list[list[Any]]:
        signature = _signature.Method(method, tuple(map(_signature.describe_input, inputs)), ())
        return [_to_arrays(index, sample, signature) for index, sample in enumerate(samples)]

    def score(actual: Sequence[NDArray[Any]], expected: Sequence[NDArray[Any]]) -> float:
        assert calibration.metric is not None
        pair = (each[0] if len(each) == 1 else tuple(each) for each in (actual, expected))
        return float(calibration.metric(*pair))

    native = _native.make_calibration(
        read, lambda found: keep(method, _to_report(found)), score if calibration.metric else None
    )
    patterns = calibration.keep_float
    native.keep_float = [patterns] if isinstance(patterns, str) else list(patterns)
    native.percentile = calibration.percentile
    native.min_cosine = calibration.min_cosine
    native.min_metric = calibration.min_metric
    native.ranks_layers = calibration.rank_layers
    native.checks_only_halves = calibration.half
    if calibration.floors is None:
        native.add_floor("none")
    for subject, bound in (calibration.floors or {}).items():
        native.add_floor(f"{subject}={bound}")
    return native


def _to_outputs(accuracy: _native.Accuracy | None) -> tuple[OutputAccuracy, ...]:
    return tuple(
        OutputAccuracy(name, kind, dict(figures), floor)
        for name, kind, figures, floor in (accuracy.outputs() if accuracy else ())
    )


def _to_report(found: _native.CalibrationReport) -> CalibrationReport:
    mean, lowest = found.accuracy.cosines() or (None, None)
    return CalibrationReport(
        samples=found.samples,
        int8_layers=found.int8_layers,
        float_layers=tuple(found.float_layers),
        mean_cosine=mean,
        lowest_cosine=lowest,
        ranking=tuple(map(LayerDamage._make, found.ranking())),
        held_out=found.held_out,
        outputs=_to_outputs(found.accuracy),
        metric=found.accuracy.metric,
        dynamic_layers=tuple(found.dynamic_layers),
        int4_layers=found.int4_layers,
        half_nodes=found.half_nodes,
        float32_nodes=tuple(found.float32_nodes),
        half_outputs=_to_outputs(found.half_accuracy),
    )


def _to_arrays(index: int, sample: object, method: _signature.Method) -> list[Any]:
    try:
        if isinstance(sample, Mapping):
            given = _inputs.in_order(method, (), sample)
        else:
            given = _inputs.in_order(method, sample if isinstance(sample, tuple) else (sample,), {})
        # A generator may fill one buffer again and again.
        copies = (each.copy() for each in map(_inputs.to_input, given, method.inputs))
        return list(map(_inputs.to_native, copies, method.inputs))
    except Error as error:
        raise Error(f"sample {index}: {error}") from None
