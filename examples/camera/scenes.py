"""Drawn people in front of drawn clutter, so that the examples can train with no data set."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

# The eyes and the mouth, in radii from the centre of an upright face.
LANDMARKS = torch.tensor([[-0.36, -0.2], [0.36, -0.2], [0.0, 0.45]])


class Scene(NamedTuple):
    pictures: Tensor
    masks: Tensor
    landmarks: Tensor


def clutter(count: int, rows: int, cols: int) -> Tensor:
    wash = functional.interpolate(torch.rand(count, 3, 3, 4), (rows, cols), mode="bicubic")
    blocks = functional.interpolate(torch.rand(count, 3, 9, 14), (rows, cols))
    mixed: Tensor = (0.6 * wash + 0.4 * blocks).clamp(0, 1)
    return mixed


def random_faces(count: int, rows: int, cols: int, radii: tuple[float, float]) -> Tensor:
    """A face is its centre's x and y and its radius, all in pixels, and its clockwise angle."""
    low = torch.tensor([0.1 * cols, 0.15 * rows, radii[0], -0.7])
    high = torch.tensor([0.9 * cols, 0.7 * rows, radii[1], 0.7])
    faces: Tensor = low + (high - low) * torch.rand(count, 4)
    return faces


def draw(behind: Tensor, faces: Tensor, skin: Tensor | None = None) -> Scene:
    """Adds one person to each picture. `skin` is three numbers from 0 to 1 for each."""
    count, _, rows, cols = behind.shape
    x, y, radius, angle = faces[:, :, None, None, None].unbind(1)
    right = (torch.arange(cols) + 0.5 - x) / radius
    below = (torch.arange(rows)[:, None] + 0.5 - y) / radius
    across = right * angle.cos() + below * angle.sin()
    down = below * angle.cos() - right * angle.sin()

    def oval(u: Tensor, v: Tensor, width: float, height: float) -> Tensor:
        distance = torch.hypot(u / width, v / height)
        coverage: Tensor = ((1 - distance) * radius * min(width, height) + 0.5).clamp(0, 1)
        return coverage

    shades = torch.rand(count, 3) if skin is None else skin
    tone = (0.55 + 0.4 * shades[:, :1]) * torch.tensor([1.0, 0.78, 0.62])
    body, head = oval(right, below - 3.1, 1.7, 2.2), oval(across, down, 0.85, 1.0)
    pictures = behind.lerp(0.35 * shades[:, :, None, None], body).lerp(tone[:, :, None, None], head)
    points = LANDMARKS + 0.08 * (shades[:, 1:, None].mT * 2 - 1)
    for point, width in zip(points.unbind(1), (0.12, 0.12, 0.3), strict=True):
        u, v = point[:, :, None, None, None].unbind(1)
        pictures = pictures * (1 - 0.85 * oval(across - u, down - v, width, 0.12))
    turn = torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], 1).view(count, 2, 2)
    landmarks = points @ turn * faces[:, 2, None, None] + faces[:, None, :2]
    return Scene(pictures, torch.maximum(body, head), landmarks)
