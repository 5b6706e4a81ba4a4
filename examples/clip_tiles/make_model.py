"""Writes an ONNX model that is only the CLIP tile transform, with Llama 3.2 Vision's statistics."""

import argparse
from pathlib import Path

import onnx
from onnx import TensorProto, helper


def build() -> onnx.ModelProto:
    node = helper.make_node(
        "ClipTiles",
        ["image"],
        ["tiles", "aspect_ratio"],
        domain="ai.lutra",
        tile_size=224,
        max_num_tiles=4,
        antialias=1,
        image_mean=[0.48145466, 0.4578275, 0.40821073],
        image_std=[0.26862954, 0.26130258, 0.27577711],
    )
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [3, "height", "width"])
    tiles = helper.make_tensor_value_info("tiles", TensorProto.FLOAT, ["count", 3, 224, 224])
    ratio = helper.make_tensor_value_info("aspect_ratio", TensorProto.INT64, [2])
    return helper.make_model(
        helper.make_graph([node], "clip_tiles", [image], [tiles, ratio]),
        opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid("ai.lutra", 1)],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    onnx.save(build(), parser.parse_args().model)
