"""Turns an AdaInt checkpoint with the usual five-block backbone into an ONNX model."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Weights = dict[str, NDArray[Any]]
BLOCKS = 5


class Graph:
    def __init__(self, weights: Weights) -> None:
        self.weights = dict(weights)
        self.nodes: list[onnx.NodeProto] = []

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        output = f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def integers(self, *values: int) -> str:
        name = f"integers_{len(self.weights)}"
        self.weights[name] = np.array(values, np.int64)
        return name

    def parameters(self, module: str) -> list[str]:
        """A module's weight, and its bias if it has one."""
        if f"{module}.weight" not in self.weights:
            raise SystemExit(f"the checkpoint has no {module}.weight; is it AdaInt's FiveK model?")
        return [name for name in (f"{module}.weight", f"{module}.bias") if name in self.weights]

    def linear(self, module: str, x: str) -> str:
        return self.add("Gemm", x, *self.parameters(module), transB=1)


def describe_photo(graph: Graph) -> str:
    """512 features, from a small copy of the photo."""
    x = graph.add("Resize", "image", "", "", graph.integers(1, 3, 256, 256), mode="linear")
    for block in range(BLOCKS):
        weights = graph.parameters(f"backbone.{block}.0")
        x = graph.add("Conv", x, *weights, strides=[2, 2], pads=[1, 1, 1, 1])
        x = graph.add("LeakyRelu", x, alpha=0.2)
        if block < BLOCKS - 1:
            x = graph.add("InstanceNormalization", x, *graph.parameters(f"backbone.{block}.2"))
    return graph.add("Flatten", graph.add("AveragePool", x, kernel_shape=[4, 4], strides=[4, 4]))


def build(weights: Weights) -> onnx.ModelProto:
    graph = Graph(weights)
    features = describe_photo(graph)

    bank = "lut_generator.basis_luts_bank"
    entries = graph.linear(bank, graph.linear("lut_generator.weights_generator", features))
    size = round((len(weights[f"{bank}.weight"]) / 3) ** (1 / 3))
    table = graph.add("Reshape", entries, graph.integers(1, 3, size, size, size))

    logits = graph.linear("adaint.intervals_generator", features)
    widths = graph.add("Softmax", graph.add("Reshape", logits, graph.integers(1, -1, size - 1)))
    # One variant shares its widths among the three axes.
    widths = graph.add("Expand", widths, graph.integers(1, 3, 1))
    ends = graph.add("CumSum", widths, graph.integers(2))
    vertices = graph.add("Pad", ends, graph.integers(0, 0, 1, 0, 0, 0))
    graph.add("AdaptiveLut3d", "image", table, vertices, domain="ai.lutra")
    graph.nodes[-1].output[0] = "enhanced"

    image, enhanced = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 3, "height", "width"])
        for name in ("image", "enhanced")
    )
    initializers = [numpy_helper.from_array(array, name) for name, array in graph.weights.items()]
    return helper.make_model(
        helper.make_graph(graph.nodes, "adaint", [image], [enhanced], initializers),
        opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid("ai.lutra", 1)],
    )


def main() -> None:
    import torch

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("model", type=Path)
    options = parser.parse_args()
    state = torch.load(options.checkpoint, map_location="cpu", weights_only=True)["state_dict"]
    onnx.save(build({name: tensor.numpy() for name, tensor in state.items()}), options.model)


if __name__ == "__main__":
    main()
