"""Models for the NPU tests: networks with seeded weights, and their int8 form in ONNX."""

import numpy as np
from harness import make_model, run_onnxruntime
from onnx import helper

LAYERS = {"Conv", "Gemm"}
CLAMPS = {"Relu", "Clip"}
KEEP_SCALE = {
    *("DepthToSpace", "Flatten", "MaxPool", "Pad", "Reshape", "Resize", "Slice", "Squeeze"),
    *("Transpose", "Unsqueeze"),
}


class Network:
    """Each method adds a node, and returns the name of its result."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.nodes = []
        self.inputs = {}
        self.weights = {}

    def input(self, *shape):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = self.noise(*shape) + np.float32(0.5)
        return name

    def noise(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def constant(self, value):
        name = f"w{len(self.weights)}"
        self.weights[name] = np.asarray(value)
        return name

    def add(self, op, *inputs, **attributes):
        """An input is a name, or else a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = f"{op.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [name], name, **attributes))
        return name

    def layer(self, op, x, shape, **attributes):
        weight = self.noise(*shape) * np.float32(np.sqrt(2 / np.prod(shape[1:])))
        return self.add(op, x, weight, self.noise(shape[0]) / 8, **attributes)

    def conv(self, x, inputs, outputs, taps, stride=1, group=1, rank=2, **attributes):
        attributes = {"pads": [taps // 2] * 2 * rank, "strides": [stride] * rank} | attributes
        shape = (outputs, inputs // group, *[taps] * rank)
        return self.layer("Conv", x, shape, group=group, **attributes)

    def classify(self, x, channels, classes=1000):
        features = self.add("Flatten", self.add("GlobalAveragePool", x))
        return self.layer("Gemm", features, (classes, channels), transB=1)

    def float_model(self, outputs):
        return make_model(self.nodes, self.inputs, self.weights, outputs)

    def int8_model(self, outputs):
        """Each node lies between DequantizeLinear and QuantizeLinear, and the model takes and gives
        int8. Returns it, and inputs for it."""
        names = [node.name for node in self.nodes]
        results = run_onnxruntime(self.float_model(" ".join(names)), self.inputs)
        reals = self.inputs | dict(zip(names, results, strict=True))
        pairs = Pairs(self.weights)
        feeds = {
            f"{name}.q": pairs.take(name, array, is_constant=False)
            for name, array in self.inputs.items()
        }
        clamped = {node.input[0] for node in self.nodes if node.op_type in CLAMPS}
        for node in self.nodes:
            pairs.add(node, None if node.name in clamped else reals[node.name])
        integers = " ".join(f"{name}.q" for name in outputs.split())
        return make_model(pairs.nodes, feeds, pairs.weights, integers), list(feeds.values())


class Pairs:
    """Copies nodes, and rounds their results. A value `v` is `v.q` as int8, and then `v.dq`."""

    def __init__(self, weights):
        self.nodes = []
        self.weights = dict(weights)
        self.grids = {}

    def choose_grid(self, name, reals):
        low, high = min(reals.min(), 0), max(reals.max(), 0)
        scale = np.float32((high - low) / 255)
        self.weights |= {f"{name}.s": scale, f"{name}.z": np.int8(round(-128 - low / scale))}
        self.grids[name] = [f"{name}.s", f"{name}.z"]

    def dequantize(self, name, **attributes):
        inputs = [f"{name}.q", *self.grids[name]]
        self.nodes.append(
            helper.make_node("DequantizeLinear", inputs, [f"{name}.dq"], **attributes)
        )

    def take(self, name, reals, is_constant):
        self.choose_grid(name, reals)
        scale, zero = (self.weights[each] for each in self.grids[name])
        integers = np.clip(np.rint(reals / scale) + zero, -128, 127).astype(np.int8)
        if is_constant:
            self.weights[f"{name}.q"] = integers
        self.dequantize(name)
        return integers

    def take_weight(self, name):
        reals = self.weights.pop(name)
        scales = np.abs(reals).max(tuple(range(1, reals.ndim)), keepdims=True) / 127
        self.weights[f"{name}.q"] = np.rint(reals / scales).astype(np.int8)
        self.weights[f"{name}.s"] = scales.ravel()
        self.grids[name] = [f"{name}.s"]
        self.dequantize(name, axis=0)

    def add(self, source, reals):
        """Without `reals`, the result stays in float."""
        name, op = source.name, source.op_type
        if op in LAYERS:
            self.take_weight(source.input[1])
        elif op in ("Add", "Sub", "Mul") and source.input[1] in self.weights:
            self.take(source.input[1], self.weights[source.input[1]], is_constant=True)
        inputs = [f"{each}.dq" if each in self.grids else each for each in source.input]
        self.nodes.append(helper.make_node(op, inputs, [name], name))
        self.nodes[-1].attribute.extend(source.attribute)
        if reals is None:
            return
        if op in KEEP_SCALE:
            self.grids[name] = self.grids[source.input[0]]
        else:
            self.choose_grid(name, reals)
        inputs = [name, *self.grids[name]]
        self.nodes.append(helper.make_node("QuantizeLinear", inputs, [f"{name}.q"]))
        self.dequantize(name)


def conv1d_net(net, length):
    x = net.add("Relu", net.conv(net.input(1, 4, length), 4, 16, 5, stride=2, rank=1))
    x = net.add("Gelu", net.conv(x, 16, 16, 3, group=16, rank=1))
    x = net.add("Add", x, net.conv(x, 16, 16, 3, rank=1, dilations=[2], pads=[2, 2]))
    return net.add("Sigmoid", net.conv(x, 16, 8, 1, rank=1))


def mobilenet_v2(net, side):
    def relu6(x):
        return net.add("Clip", x, np.float32(0), np.float32(6))

    x, channels = relu6(net.conv(net.input(1, 3, side, side), 3, 32, 3, stride=2)), 32
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for outputs, blocks, first_stride in stages:
        for block in range(blocks):
            wide = channels if outputs == 16 else 6 * channels
            y = x if wide == channels else relu6(net.conv(x, channels, wide, 1))
            y = relu6(net.conv(y, wide, wide, 3, 1 if block else first_stride, group=wide))
            y = net.conv(y, wide, outputs, 1)
            x, channels = net.add("Add", x, y) if block else y, outputs
    return net.classify(relu6(net.conv(x, channels, 1280, 1)), 1280)


def resnet18(net, side):
    x = net.add("Relu", net.conv(net.input(1, 3, side, side), 3, 64, 7, stride=2))
    x, channels = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 64
    for outputs in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = outputs // channels
        y = net.add("Relu", net.conv(x, channels, outputs, 3, stride))
        y = net.conv(y, outputs, outputs, 3)
        shortcut = x if stride == 1 else net.conv(x, channels, outputs, 1, stride)
        x, channels = net.add("Relu", net.add("Add", y, shortcut)), outputs
    return net.classify(x, channels)
