"""The inputs that every quantizer calibrates on, and how near an int8 result must come."""

import inspect
from pathlib import Path

import numpy as np

from peers import graphs
from peers.cache import fingerprint, make_once
from peers.errors import distance
from peers.source import Source

COUNT = 8


def draw(source: Source, folder: Path) -> None:
    ((name, timed),) = source.load("inputs").items()
    expected = source.load("outputs").values()
    # Not the seed of the timed input, which no quantizer may see.
    random = np.random.default_rng(1)
    distances = []
    for index in range(COUNT):
        sample = random.uniform(timed.min(), timed.max(), timed.shape).astype(np.float32)
        np.save(folder / f"{index}.npy", sample)
        distances.append(distance(graphs.evaluate(source.onnx, {name: sample}).values(), expected))
    (folder / "nearest").write_text(str(min(distances)))


def folder_for(source: Source) -> Path:
    """Of .npy files that are like the source's one input."""
    key = fingerprint(source.folder / "key", inspect.getsource(draw), str(COUNT))
    return make_once(source.folder.with_name("samples"), key, lambda folder: draw(source, folder))


def nearest_wrong_answer(source: Source) -> float:
    """The least distance from the right outputs of the float model's outputs for any sample.

    A network with random weights answers all inputs much alike, so even a conversion that lost its
    input would pass a fixed bound such as a cosine of 0.98. It would not come as near as this.
    """
    return float((folder_for(source) / "nearest").read_text())
