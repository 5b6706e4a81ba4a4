"""The things to time, and how each becomes a folder with a model, inputs and the right outputs."""

import inspect
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from peers import graphs
from peers.cache import (
    PACKAGE,
    UnavailableError,
    cache_folder,
    call,
    fingerprint,
    make_once,
)
from peers.environments import child_variables, python_of, requirements_of
from peers.graphs import Shape
from peers.source import Source


@dataclass(frozen=True)
class Workload(ABC):
    name: str
    input_range: tuple[float, float] = field(default=(0, 1), kw_only=True)

    @abstractmethod
    def key(self) -> str:
        """Changes whenever the model would."""

    @abstractmethod
    def write_model(self, source: Source) -> None: ...

    def folder(self) -> Path:
        return cache_folder("peer-models", self.name)

    def prepare(self) -> Source:
        key = fingerprint(self.key(), repr(self.input_range))
        return Source(make_once(self.folder() / "source", key, self._fill))

    def _fill(self, folder: Path) -> None:
        print(f"Preparing {self.name}", file=sys.stderr)
        source = Source(folder)
        self.write_model(source)
        self.write_data(source)

    def write_data(self, source: Source) -> None:
        model = onnx.load(source.onnx)
        random = np.random.default_rng(0)
        inputs = {
            each.name: random.uniform(*self.input_range, graphs.shape_of(each)).astype(np.float32)
            for each in model.graph.input
        }
        own = graphs.own_operators(model)
        source.save("inputs", inputs)
        source.save("outputs", {} if own else graphs.evaluate(source.onnx, inputs))
        source.write("own_operators", own)
        source.write("flops", graphs.count_flops(model))


@dataclass(frozen=True)
class Network(Workload):
    """One of networks.py."""

    architecture: str
    size: tuple[int, int] = (224, 224)
    options: dict[str, float] = field(default_factory=dict)

    def key(self) -> str:
        code = [PACKAGE / "networks.py", PACKAGE / "export.py", requirements_of("pytorch")]
        return fingerprint(repr(self), *code)

    def write_model(self, source: Source) -> None:
        recipe = {"architecture": self.architecture, "options": self.options}
        source.write("recipe", {**recipe, "shape": [1, 3, *self.size]})
        command = [str(python_of("pytorch")), "-m", "peers.export", str(source.folder)]
        call(command, source.folder / "log", "cannot be exported", child_variables())


@dataclass(frozen=True)
class InFourBits(Workload):
    """A network whose matrices int4 holds exactly, so that its output can be held to int8's bar."""

    network: Network

    def key(self) -> str:
        return fingerprint(self.network.key(), inspect.getsource(InFourBits))

    def write_model(self, source: Source) -> None:
        model = onnx.load(self.network.prepare().onnx)
        readers = {node.input[1]: node.op_type for node in model.graph.node if len(node.input) > 1}
        for tensor in model.graph.initializer:
            if readers.get(tensor.name) in ("MatMul", "Gemm"):
                # PyTorch exports a Gemm with its weight transposed.
                axes = (0, 1) if readers[tensor.name] == "Gemm" else (1, 0)
                rows = onnx.numpy_helper.to_array(tensor).transpose(axes)
                blocks = rows.reshape(-1, 32)
                step = np.ptp(blocks, axis=1, keepdims=True) / 15
                rounded = (np.rint(blocks / step) * step).reshape(rows.shape).transpose(axes)
                tensor.CopyFrom(onnx.numpy_helper.from_array(rounded, tensor.name))
        onnx.save(model, source.onnx)


@dataclass(frozen=True)
class OnnxFile(Workload):
    file: Path
    shapes: tuple[Shape, ...] = ()

    def key(self) -> str:
        if not self.file.is_file():
            raise UnavailableError(f"there is no file {self.file}")
        return fingerprint(self.file, repr(self.shapes), inspect.getsource(graphs.save_fixed))

    def write_model(self, source: Source) -> None:
        graphs.save_fixed(onnx.load(self.file), self.shapes, source.onnx)


class UsersFile(OnnxFile):
    def folder(self) -> Path:
        # Apart, so that it cannot displace the conversions of a model with the same name.
        return cache_folder(
            "peer-models/files", fingerprint(str(self.file), repr(self.shapes))[:16]
        )

    def write_model(self, source: Source) -> None:
        try:
            super().write_model(source)
        # The errors of protobuf and of ONNX Runtime have no narrower base.
        except Exception as error:
            raise UnavailableError(f"{self.file}: {error}") from error


@dataclass(frozen=True)
class Operator(Workload):
    """One node. Its weights are random where given as a shape, and left out where None."""

    op: str
    shape: Shape
    weights: tuple[Shape | list[int] | list[float] | None, ...] = ()
    attributes: dict[str, Any] = field(default_factory=dict)
    channels_last: bool = False

    def key(self) -> str:
        return fingerprint(repr(self), inspect.getsource(Operator))

    def write_model(self, source: Source) -> None:
        random = np.random.default_rng(0)
        names, weights = [], {}
        for place, weight in enumerate(self.weights):
            names.append("" if weight is None else f"weight{place}")
            if isinstance(weight, tuple):
                weights[names[-1]] = random.uniform(-0.5, 0.5, weight).astype(np.float32)
            elif weight:
                dtype = np.int64 if isinstance(weight[0], int) else np.float32
                weights[names[-1]] = np.array(weight, dtype)

        x, y = ("planes", "result") if self.channels_last else ("x", "y")
        nodes = [onnx.helper.make_node(self.op, [x, *names], [y], **self.attributes)]
        image = np.empty(self.shape, np.float32)
        if self.channels_last:
            nodes.insert(0, onnx.helper.make_node("Transpose", ["x"], [x], perm=[0, 3, 1, 2]))
            nodes.append(onnx.helper.make_node("Transpose", [y], ["y"], perm=[0, 2, 3, 1]))
            image = image.transpose(0, 2, 3, 1)
        model = graphs.make_model(nodes, {"x": image}, weights)
        onnx.save(onnx.shape_inference.infer_shapes(model), source.onnx)
