"""Stand-ins for the functions of torchvision that branch or loop on a tensor's values.

Each takes the place of the original's code during a trace, so that it also reaches a module which
has imported the function by name. It then runs among the original's globals, and may use only
`torch` of those.
"""

import contextlib
import operator
import sys
from collections.abc import Iterator, Sequence
from typing import Any
from unittest import mock

import torch
from torch import Tensor


def _normalize(tensor: Tensor, mean: Any, std: Any, inplace: bool = False) -> Tensor:
    if not tensor.is_floating_point() or tensor.ndim < 3:
        raise TypeError(f"normalize takes floats [..., C, H, W], not {tensor.dtype} {tensor.shape}")
    if isinstance(std, list | tuple) and not all(std):
        raise ValueError("normalize would divide by a std of zero")
    mean, std = (torch.as_tensor(each, dtype=tensor.dtype) for each in (mean, std))
    mean, std = (each.view(-1, 1, 1) if each.ndim == 1 else each for each in (mean, std))
    return tensor.sub_(mean).div_(std) if inplace else (tensor - mean) / std


def _batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    """Moves each class's boxes to a place of their own."""
    corners = torch.cat([boxes.flatten(), boxes.new_zeros(1)])
    moved = boxes + (idxs.to(boxes.dtype) * (corners.max() - corners.min() + 1))[:, None]
    kept: Tensor = torch.ops.torchvision.nms(moved, scores, iou_threshold)
    return kept


def _paste_masks(
    masks: Tensor, boxes: Tensor, img_shape: Sequence[int], padding: int = 1
) -> Tensor:
    """Resizing a mask into its box is a product with one matrix for each side."""
    side = masks.shape[-1] + 2 * padding
    half = (boxes[:, 2:] - boxes[:, :2]) * 0.5 * (float(side) / masks.shape[-1])
    centre = (boxes[:, 2:] + boxes[:, :2]) * 0.5
    first, last = (centre - half).long(), (centre + half).long()
    weights = []
    for axis, size in zip((1, 0), img_shape, strict=True):
        length = (last - first + 1)[:, axis, None, None]
        pixel = torch.arange(size)[:, None] - first[:, axis, None, None]
        position = (side / length.clamp(min=1) * (pixel + 0.5) - 0.5).clamp(0, side - 1)
        taps = torch.arange(padding, side - padding)
        weights.append((1 - (position - taps).abs()).relu() * ((pixel >= 0) & (pixel < length)))
    return (weights[0] @ masks[:, 0] @ weights[1].transpose(1, 2))[:, None]


def _decode_boxes(self: Any, rel_codes: Tensor, boxes: Sequence[Tensor]) -> Tensor:
    decoded: Tensor = self.decode_single(rel_codes.flatten(1), torch.cat(list(boxes)))
    return torch.unflatten(decoded, 1, (rel_codes.shape[1] // 4, 4))


def _length(sized: Any) -> Any:
    """Python's own `len` must give a plain int."""
    return sized.shape[0] if isinstance(sized, Tensor) else len(sized)


_STAND_INS: dict[tuple[str, str], Any] = {
    ("torchvision.models.detection._utils", "BoxCoder.decode"): _decode_boxes,
    ("torchvision.models.detection.roi_heads", "paste_masks_in_image"): _paste_masks,
    ("torchvision.ops.boxes", "batched_nms"): _batched_nms,
    ("torchvision.transforms._functional_tensor", "normalize"): _normalize,
}


@contextlib.contextmanager
def torchvision_traceable() -> Iterator[None]:
    """Does nothing unless the app has imported torchvision."""
    with contextlib.ExitStack() as restore:
        for (module, name), stand_in in _STAND_INS.items():
            if module in sys.modules:
                function = operator.attrgetter(name)(sys.modules[module])
                restore.callback(setattr, function, "__code__", function.__code__)
                function.__code__ = stand_in.__code__
        if poolers := sys.modules.get("torchvision.ops.poolers"):
            restore.enter_context(mock.patch.object(poolers, "len", _length, create=True))
        yield
