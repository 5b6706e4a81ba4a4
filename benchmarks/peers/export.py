"""export.py FOLDER: writes the network that the folder's recipe names, as ONNX and as weights."""

import sys
from pathlib import Path

import torch

from peers.networks import build
from peers.source import Source


def export(source: Source) -> None:
    recipe = source.read("recipe")
    network = build(recipe["architecture"], recipe["shape"], **recipe["options"])
    torch.save(network.state_dict(), source.weights)
    torch.onnx.export(
        network,
        (torch.rand(recipe["shape"]),),
        source.onnx,
        input_names=["x"],
        output_names=["y"],
        opset_version=18,
        external_data=False,
    )


if __name__ == "__main__":
    export(Source(Path(sys.argv[1])))
