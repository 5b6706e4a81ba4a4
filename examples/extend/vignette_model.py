"""Writes an ONNX model with an operator that Lutra does not have: vignette_model.py MODEL.onnx"""

import sys

import onnx
from onnx import TensorProto, helper


def main() -> None:
    nodes = [
        helper.make_node("Vignette", ["image"], ["shaded"], domain="acme", strength=0.8),
        helper.make_node("Clip", ["shaded", "black"], ["lifted"]),
        helper.make_node("Sqrt", ["lifted"], ["toned"]),
    ]
    image, toned = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "channels", "height", "width"])
        for name in ("image", "toned")
    )
    black = helper.make_tensor("black", TensorProto.FLOAT, [], [0.3])
    graph = helper.make_graph(nodes, "extend", [image], [toned], [black])
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("acme", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), sys.argv[1])


if __name__ == "__main__":
    main()
