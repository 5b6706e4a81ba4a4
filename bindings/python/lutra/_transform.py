"""Maps between the pixel coordinates of two pictures."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Transform(NamedTuple):
    """An affine map from (x, y) to origin + x * x_axis + y * y_axis."""

    x_axis: tuple[float, float]
    y_axis: tuple[float, float]
    origin: tuple[float, float]

    def map_points(self, points: ArrayLike) -> NDArray[Any]:
        """Takes and gives [..., 2], as x and y."""
        return np.asarray(np.asarray(points) @ np.array([self.x_axis, self.y_axis]) + self.origin)

    def map_boxes(self, boxes: ArrayLike) -> NDArray[Any]:
        """Takes and gives [..., 4], as left, top, right and bottom."""
        corners = self.map_points(np.asarray(boxes)[..., [[0, 1], [2, 1], [0, 3], [2, 3]]])
        return np.concatenate([corners.min(-2), corners.max(-2)], -1)
