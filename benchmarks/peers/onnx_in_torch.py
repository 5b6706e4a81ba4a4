"""An ONNX graph as a PyTorch module, for the peers that read nothing else.

It knows only the operators of the benchmark's models, and needs their shapes to be folded. In
return its graph has just the calls that a model's author would have written.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper, version_converter
from torch import Tensor
from torch.nn import functional

OLDEST_OPSET = 18
# From this place on, an operator's inputs are sizes and not tensors.
FIRST_SIZES = {"Pad": 1, "Reshape": 1, "Resize": 1, "Slice": 1}


def even_padding(pads: list[int]) -> list[int]:
    if pads[:2] != pads[2:]:
        raise NotImplementedError(f"uneven padding {pads}")
    return pads[:2]


def window(attributes: dict[str, Any]) -> dict[str, Any]:
    return {
        "stride": attributes.get("strides", 1),
        "padding": even_padding(attributes.get("pads", [0] * 4)),
        "dilation": attributes.get("dilations", 1),
    }


def conv(*inputs: Tensor, group: int = 1, **rest: Any) -> Tensor:
    return functional.conv2d(*inputs, groups=group, **window(rest))


def conv_transpose(*inputs: Tensor, group: int = 1, output_padding: Any = 0, **rest: Any) -> Tensor:
    return functional.conv_transpose2d(
        *inputs, groups=group, output_padding=output_padding, **window(rest)
    )


def max_pool(x: Tensor, kernel_shape: list[int], ceil_mode: int = 0, **rest: Any) -> Tensor:
    return functional.max_pool2d(x, kernel_shape, ceil_mode=bool(ceil_mode), **window(rest))


def instance_norm(x: Tensor, scale: Tensor, shift: Tensor, epsilon: float = 1e-5) -> Tensor:
    return functional.instance_norm(x, weight=scale, bias=shift, eps=epsilon)


def pad(x: Tensor, pads: list[int], mode: str = "constant") -> Tensor:
    _, _, top, left, _, _, bottom, right = pads
    return functional.pad(x, [left, right, top, bottom], mode)


def resize(x: Tensor, _: Any, scales: Any, sizes: Any = None, **attributes: Any) -> Tensor:
    target = {"size": sizes[2:]} if sizes else {"scale_factor": scales[2:]}
    mode = {"nearest": "nearest", "linear": "bilinear"}[attributes.get("mode", "nearest")]
    antialias = bool(attributes.get("antialias"))
    return functional.interpolate(x, mode=mode, antialias=antialias, **target)


def slice_axes(x: Tensor, starts: Any, ends: Any, axes: Any, steps: Any = None) -> Tensor:
    index = [slice(None)] * x.dim()
    for axis, *bounds in zip(axes, starts, ends, steps or [1] * len(axes), strict=True):
        index[axis] = slice(*bounds)
    return x[tuple(index)]


OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "Concat": lambda *inputs, axis: torch.cat(inputs, axis),
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "Div": torch.div,
    "Exp": torch.exp,
    "Gelu": functional.gelu,
    "InstanceNormalization": instance_norm,
    "MaxPool": max_pool,
    "Mul": torch.mul,
    "Pad": pad,
    "PRelu": lambda x, slope: functional.prelu(x, slope.flatten()),
    "Relu": functional.relu,
    "Reshape": lambda x, shape, allowzero=0: x.reshape(shape),
    "Resize": resize,
    "Sigmoid": torch.sigmoid,
    "Slice": slice_axes,
    "Softmax": lambda x, axis=-1: functional.softmax(x, axis),
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
}


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    values = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    return {name: v.decode() if isinstance(v, bytes) else v for name, v in values.items()}


class OnnxModule(torch.nn.Module):
    def __init__(self, path: Path) -> None:
        super().__init__()
        model = onnx.load(path)
        if next(each.version for each in model.opset_import if not each.domain) < OLDEST_OPSET:
            model = version_converter.convert_version(model, OLDEST_OPSET)
        graph = model.graph
        constants = {each.name: each for each in graph.initializer}
        self._inputs = [each.name for each in graph.input]
        self._outputs = [each.name for each in graph.output]
        self._sizes: dict[str, Any] = {"": None}
        self._weights: dict[str, str] = {}
        self._steps = []
        for node in graph.node:
            if node.op_type == "Constant":
                constants[node.output[0]] = node.attribute[0].t
                continue
            if node.op_type not in OPERATORS:
                raise NotImplementedError(f"onnx_in_torch.py has no {node.op_type}")
            for place, name in enumerate(node.input):
                if name in constants:
                    is_size = place >= FIRST_SIZES.get(node.op_type, len(node.input))
                    self._keep(name, numpy_helper.to_array(constants[name]), is_size)
            step = OPERATORS[node.op_type], list(node.input), attributes_of(node), node.output[0]
            self._steps.append(step)

    def _keep(self, name: str, array: Any, is_size: bool) -> None:
        if is_size:
            self._sizes[name] = array.tolist()
        elif name not in self._weights:
            self._weights[name] = f"weight{len(self._weights)}"
            weight = torch.nn.Parameter(torch.tensor(array), requires_grad=False)
            self.register_parameter(self._weights[name], weight)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        values = self._sizes | dict(zip(self._inputs, inputs, strict=True))
        values |= {name: getattr(self, own) for name, own in self._weights.items()}
        for operator, names, attributes, output in self._steps:
            values[output] = operator(*(values[name] for name in names), **attributes)
        return tuple(values[name] for name in self._outputs)
