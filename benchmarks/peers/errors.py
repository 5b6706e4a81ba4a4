"""How far outputs lie from the right ones. A wrong shape, or a value that is not finite, is
infinitely far."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from peers.source import Array


def worst_ratio(
    size: Callable[[Array], float], outputs: Iterable[ArrayLike], expected: Iterable[Array]
) -> float:
    """Of the size of an output's error to the size of the right output."""
    errors = [0.0]
    for output, right in zip(outputs, expected, strict=True):
        array = np.asarray(output)
        if array.squeeze().shape != right.squeeze().shape or not np.isfinite(array).all():
            return math.inf
        errors.append(size(array.reshape(right.shape) - right) / (size(right) or 1))
    return max(errors)


def largest_error(outputs: Iterable[ArrayLike], expected: Iterable[Array]) -> float:
    """As a fraction of each output's largest magnitude."""
    return worst_ratio(lambda array: float(np.abs(array).max(initial=0)), outputs, expected)


def distance(outputs: Iterable[ArrayLike], expected: Iterable[Array]) -> float:
    """Euclidean, as a fraction of each output's length."""
    return worst_ratio(lambda array: float(np.linalg.norm(array)), outputs, expected)
