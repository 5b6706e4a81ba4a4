"""All of a portrait blur but its network, from a camera's NV21 frame to RGB bytes.

It shrinks the frame for the network, blurs that copy, enlarges the blur and the network's mask, and
blends. runtimes/opencv.py has the same steps.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from numpy.typing import NDArray

from peers import graphs
from peers.cache import fingerprint
from peers.source import Array, Source
from peers.workloads import Workload

HEIGHT, WIDTH = 1080, 1920
MODEL = f"""
<ir_version: 9, opset_import: ["": 20]>
portrait (float[1, 3, {HEIGHT}, {WIDTH}] frame, float[1, 1, 144, 256] mask)
    => (float[1, 3, 144, 256] small, float[1, 3, {HEIGHT}, {WIDTH}] picture)
<int64[2] few = {{144, 256}}, int64[2] all = {{{HEIGHT}, {WIDTH}}}, float one = {{1}},
 int64[8] margin = {{0, 0, 4, 4, 0, 0, 4, 4}}>
{{
    small = Resize<mode = "linear", axes = [2, 3]>(frame, , , few)
    padded = Pad<mode = "edge">(small, margin)
    blurred = AveragePool<kernel_shape = [9, 9]>(padded)
    behind = Resize<mode = "linear", axes = [2, 3]>(blurred, , , all)
    share = Resize<mode = "linear", axes = [2, 3]>(mask, , , all)
    rest = Sub(one, share)
    person = Mul(frame, share)
    background = Mul(behind, rest)
    picture = Add(person, background)
}}
"""
# From limited-range BT.601, which is all that OpenCV reads.
TO_RGB = np.array([[1.164, 0, 1.596], [1.164, -0.392, -0.813], [1.164, 2.017, 0]], np.float32)


def decode(frame: NDArray[np.uint8]) -> Array:
    """Gives [1, 3, H, W], from 0 to 1."""
    red, blue = frame[HEIGHT:].reshape(HEIGHT // 2, -1, 2).repeat(2, 0).repeat(2, 1).T
    samples = np.stack([frame[:HEIGHT], blue.T, red.T], -1) - np.array([16, 128, 128], np.float32)
    colors: Array = (samples @ TO_RGB.T / 255).clip(0, 1).transpose(2, 0, 1)[None].copy()
    return colors


@dataclass(frozen=True)
class PortraitBlur(Workload):
    def key(self) -> str:
        return fingerprint(Path(__file__))

    def write_model(self, source: Source) -> None:
        onnx.save(onnx.parser.parse_model(MODEL), source.onnx)

    def write_data(self, source: Source) -> None:
        random = np.random.default_rng(0)
        frame = random.integers(64, 192, (HEIGHT * 3 // 2, WIDTH), np.uint8)
        mask = random.random((1, 1, 144, 256), np.float32)
        outputs = graphs.evaluate(source.onnx, {"frame": decode(frame), "mask": mask})
        outputs["picture"] = 255 * outputs["picture"][0].transpose(1, 2, 0)
        source.save("inputs", {"frame": frame, "mask": mask})
        source.save("outputs", outputs)
        source.write("own_operators", [])
