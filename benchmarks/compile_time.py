"""Times `lutra compile` on ResNet-50, and on graphs that grow tenfold.

The ResNet has random weights, and batch norms that are left for the compiler to fold.
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from lutra_command import DEFAULT_LUTRA
from onnx import helper, numpy_helper

ROUNDS = 7


class Network:
    """A graph from one image to the last value that was added."""

    def __init__(self, shape: list[int]) -> None:
        self._shape = shape
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []
        self._random = np.random.default_rng(0)

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def constant(self, values: Any) -> str:
        name = f"w{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def weight(self, *shape: int) -> str:
        return self.constant(self._random.uniform(0.5, 1, shape))

    def layer(self, x: str, inputs: int, outputs: int, taps: int, stride: int = 1) -> str:
        weight = self.weight(outputs, inputs, taps, taps)
        y = self.add("Conv", x, weight, pads=[taps // 2] * 4, strides=[stride] * 2)
        return self.add("BatchNormalization", y, *(self.weight(outputs) for _ in range(4)))

    def model(self) -> onnx.ModelProto:
        image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, self._shape)
        result = helper.make_empty_tensor_value_info(self._nodes[-1].output[0])
        graph = helper.make_graph(self._nodes, "network", [image], [result], self._weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def resnet50() -> onnx.ModelProto:
    net = Network([1, 3, 224, 224])
    x = net.add("Relu", net.layer("image", 3, 64, 7, 2))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    channels = 64
    for width, blocks in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            y = net.add("Relu", net.layer(x, channels, width, 1))
            y = net.add("Relu", net.layer(y, width, width, 3, stride))
            shortcut = net.layer(x, channels, 4 * width, 1, stride) if block == 0 else x
            x = net.add("Relu", net.add("Add", net.layer(y, width, 4 * width, 1), shortcut))
            channels = 4 * width
    features = net.add("Flatten", net.add("GlobalAveragePool", x))
    net.add("Gemm", features, net.weight(1000, channels), net.weight(1000), transB=1)
    return net.model()


def spelled_out_blocks(count: int) -> onnx.ModelProto:
    """Each block is a narrow layer, a spelled-out norm and gelu, and a residual."""
    net = Network([1, 4, 8, 8])
    x = "image"
    for _ in range(count):
        y = net.layer(x, 4, 4, 1)
        y = net.add("Sub", y, net.add("ReduceMean", y, axes=[2, 3]))
        variance = net.add("ReduceMean", net.add("Mul", y, y), axes=[2, 3])
        y = net.add("Div", y, net.add("Sqrt", net.add("Add", variance, net.constant(1e-5))))
        gate = net.add("Erf", net.add("Div", y, net.constant(2**0.5)))
        y = net.add("Mul", y, net.add("Add", gate, net.constant(1)))
        x = net.add("Add", x, net.add("Mul", y, net.constant(0.5)))
    return net.model()


def milliseconds_to_compile(model: Path) -> float:
    command = [str(DEFAULT_LUTRA), "compile", str(model), "-o", f"{model}.lutra"]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.PIPE)
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    models = {"ResNet-50": resnet50()}
    models |= {f"{count} blocks": spelled_out_blocks(count) for count in (70, 700, 7000)}
    print("| Model | Nodes | Time, ms | For each node, µs |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, model in models.items():
            path = Path(folder) / "model.onnx"
            onnx.save(model, path)
            taken = statistics.median(milliseconds_to_compile(path) for _ in range(ROUNDS))
            nodes = len(model.graph.node)
            print(f"| {name} | {nodes} | {taken:.0f} | {1000 * taken / nodes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
