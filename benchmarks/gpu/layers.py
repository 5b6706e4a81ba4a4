"""The layers whose shaders are estimated, and how a runtime comes to create their pipelines."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from peers.cache import UnavailableError, call
from peers.environments import child_variables, python_of

# The channels before and after the layer, in Lutra's model.
RIM = 16


@dataclass(frozen=True)
class Layer:
    """A convolution with a bias and a ReLU."""

    name: str
    side: int
    inputs: int
    outputs: int
    taps: int
    stride: int = 1
    groups: int = 1

    @property
    def weight_shape(self) -> tuple[int, int, int, int]:
        return self.outputs, self.inputs // self.groups, self.taps, self.taps


@dataclass(frozen=True)
class Attention:
    name: str
    heads: int
    tokens: int
    depth: int


LAYERS: list[Layer | Attention] = [
    Layer("1x1", 56, 64, 128, 1),
    Layer("1x1, deep", 28, 512, 256, 1),
    Layer("3x3", 56, 64, 64, 3),
    Layer("3x3, stride 2", 112, 64, 128, 3, stride=2),
    Layer("3x3, stride 2, deep", 56, 256, 256, 3, stride=2),
    Layer("depthwise 3x3", 56, 96, 96, 3, groups=96),
    Layer("depthwise 5x5", 56, 96, 96, 5, groups=96),
    Attention("attention", 6, 197, 64),
]


def between_layers(layer: Layer) -> onnx.ModelProto:
    """The layer reads and writes halves only if it has a layer on each side."""
    random = np.random.default_rng(0)
    shapes = {
        "before": (layer.inputs, RIM, 1, 1),
        "weight": layer.weight_shape,
        "bias": (layer.outputs,),
        "after": (RIM, layer.outputs, 1, 1),
    }
    weights = [
        numpy_helper.from_array(random.normal(0, 0.05, shape).astype(np.float32), name)
        for name, shape in shapes.items()
    ]
    window = {"pads": [layer.taps // 2] * 4, "strides": [layer.stride] * 2, "group": layer.groups}
    nodes = [
        helper.make_node("Transpose", ["x"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["planes", "before"], ["a"]),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Conv", ["b", "weight", "bias"], ["c"], None, None, None, None, **window),
        helper.make_node("Relu", ["c"], ["d"]),
        helper.make_node("Conv", ["d", "after"], ["e"]),
        helper.make_node("Transpose", ["e"], ["y"], perm=[0, 2, 3, 1]),
    ]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, layer.side, layer.side, RIM])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [None] * 4)
    graph = helper.make_graph(nodes, layer.name, [x], [y], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])


def attention_alone(attention: Attention) -> onnx.ModelProto:
    shape = [1, attention.heads, attention.tokens, attention.depth]
    nodes = [
        helper.make_node("Transpose", ["keys"], ["turned"], perm=[0, 1, 3, 2]),
        helper.make_node("MatMul", ["queries", "turned"], ["scores"]),
        helper.make_node("Softmax", ["scores"], ["shares"]),
        helper.make_node("MatMul", ["shares", "values"], ["y"]),
    ]
    *inputs, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name in ("queries", "keys", "values", "y")
    )
    graph = helper.make_graph(nodes, attention.name, inputs, [y])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])


@dataclass(frozen=True)
class Capture:
    """Has a runtime create a layer's pipelines through posing_vulkan.cc."""

    build: Path
    vendor_id: int
    layer: Layer | Attention
    half: bool
    folder: Path

    def lutra(self) -> list[Path]:
        command = self.build / "bin/lutra"
        layer = self.layer
        model = between_layers(layer) if isinstance(layer, Layer) else attention_alone(layer)
        onnx.save(model, self.folder / "model.onnx")
        self._call([command, "compile", "model.onnx", "-o", "model.lutra"])
        options = ["--backend", "vulkan", "--strict", *(["--fp16"] if self.half else [])]
        stems = self._call([command, "bench", "model.lutra", "--runs", "1", *options])
        return stems[1:-1] if isinstance(layer, Layer) else stems

    def ncnn(self) -> list[Path]:
        layer = self.layer
        if not isinstance(layer, Layer):
            raise UnavailableError("its attention is part of a larger layer")
        kind = "ConvolutionDepthWise" if layer.groups > 1 else "Convolution"
        # ncnn numbers a layer's settings. The last two are the groups and a ReLU.
        settings = {0: layer.outputs, 1: layer.taps, 3: layer.stride, 4: layer.taps // 2, 5: 1}
        settings |= {6: int(np.prod(layer.weight_shape)), 7: layer.groups, 9: 1}

        def hint(side: int, channels: int) -> str:
            return f"-23330=4,3,{side},{side},{channels}"

        lines = [
            "7767517",
            "2 2",
            f"Input x 0 1 x {hint(layer.side, layer.inputs)}",
            f"{kind} y 1 1 x y {hint(layer.side // layer.stride, layer.outputs)} "
            + " ".join(f"{number}={value}" for number, value in settings.items()),
        ]
        (self.folder / "model.param").write_text("\n".join(lines))
        script = Path(__file__).with_name("load_in_ncnn.py")
        return self._call([python_of("ncnn"), script, "model.param", str(int(self.half))])

    def _call(self, command: list[Path | str]) -> list[Path]:
        """Gives the stems of the pipelines so far, in the order of their creation."""
        posing = self.build / "benchmarks/posing"
        variables = {
            **child_variables(),
            "LD_LIBRARY_PATH": str(posing),
            "NCNN_VULKAN_DRIVER": str(posing / "libvulkan.so.1"),
            "LUTRA_REAL_VULKAN": str(next(Path("/usr/lib").glob("*/libvulkan.so.1"))),
            "LUTRA_VENDOR_ID": str(self.vendor_id),
            "LUTRA_PIPELINES": str(self.folder),
        }
        call(command, self.folder / "log", "its shaders cannot be captured", variables)
        count = len(list(self.folder.glob("*.spv")))
        return [self.folder / str(number) for number in range(count)]
