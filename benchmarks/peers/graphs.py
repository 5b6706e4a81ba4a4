"""Making, fixing and measuring ONNX graphs."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from peers.cache import UnavailableError
from peers.source import Arrays

Shape = tuple[int, ...]
Level = onnxruntime.GraphOptimizationLevel
OWN_DOMAIN = "ai.lutra"
# The first in which weights need not be listed as inputs.
OLDEST_IR_VERSION = 4


def make_model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Mapping[str, NDArray[Any]],
    weights: Mapping[str, NDArray[Any]],
) -> onnx.ModelProto:
    """Its output is called y."""
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for name, a in inputs.items()
    ]
    initializers = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    output = [helper.make_empty_tensor_value_info("y")]
    graph = helper.make_graph(nodes, "bench", declared, output, initializers)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 20)])


def shape_of(value: onnx.ValueInfoProto) -> Shape:
    """An open dimension is 0."""
    return tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim)


def own_operators(model: onnx.ModelProto) -> list[str]:
    return sorted({node.op_type for node in model.graph.node if node.domain == OWN_DOMAIN})


def open_session(model: bytes | Path, level: Any, save_to: Path | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.log_severity_level = 3
    options.optimized_model_filepath = str(save_to or "")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def save_fixed(model: onnx.ModelProto, shapes: Sequence[Shape], file: Path) -> None:
    """Fixes the inputs' shapes and folds what is then constant, as one would before shipping."""
    graph = model.graph
    # A weight that is listed as an input may be replaced, so no runtime could fold or pack it.
    weights = {each.name for each in graph.initializer}
    inputs = [each for each in graph.input if each.name not in weights]
    del graph.input[:], graph.value_info[:]
    graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, OLDEST_IR_VERSION)
    if len(shapes) > len(inputs):
        raise UnavailableError(f"{len(shapes)} shapes are given for {len(inputs)} inputs")
    for value, shape in zip(graph.input, shapes, strict=False):
        element = value.type.tensor_type.elem_type
        value.type.CopyFrom(helper.make_tensor_type_proto(element, shape))
    for value in graph.input:
        if value.type.tensor_type.elem_type != onnx.TensorProto.FLOAT:
            raise UnavailableError(f"input '{value.name}' is not float32")
        if 0 in shape_of(value):
            raise UnavailableError(f"input '{value.name}' has open sizes; add :SHAPE to the file")
    for value in graph.output:
        value.type.tensor_type.ClearField("shape")
    if not own_operators(model):
        open_session(model.SerializeToString(), Level.ORT_ENABLE_BASIC, file)
        model = onnx.load(file)
        # It declares every domain that it knows, which some converters refuse.
        used = {node.domain for node in model.graph.node}
        opsets = [each for each in model.opset_import if each.domain in used]
        del model.opset_import[:]
        model.opset_import.extend(opsets)
    onnx.save(model, file)


def evaluate(file: Path, inputs: Arrays) -> Arrays:
    """With ONNX Runtime, node by node."""
    session = open_session(file, Level.ORT_DISABLE_ALL)
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))


def count_flops(model: onnx.ModelProto) -> int:
    """Of convolutions and matrix products, computed directly. A multiply-add is two."""
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    shapes = {v.name: shape_of(v) for v in [*graph.input, *graph.value_info, *graph.output]}
    shapes |= {each.name: tuple(each.dims) for each in graph.initializer}

    def multiplies(node: onnx.NodeProto) -> int:
        x, other, y = (shapes.get(name, (0,)) for name in [*node.input[:2], node.output[0]])
        if node.op_type == "Conv":
            return math.prod(y) * math.prod(other[1:])
        if node.op_type == "ConvTranspose":
            return math.prod(x) * math.prod(other[1:])
        return math.prod(y) * x[-1]

    products = ("Conv", "ConvTranspose", "Gemm", "MatMul")
    return 2 * sum(multiplies(node) for node in graph.node if node.op_type in products)
