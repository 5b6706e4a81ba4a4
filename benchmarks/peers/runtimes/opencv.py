"""The steps of peers/portrait.py in OpenCV, on bytes where it can, and into kept buffers."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import ArrayLike

from peers.runtimes import Job

VERSION = cv2.__version__


class Model:
    def __init__(self, job: Job) -> None:
        cv2.setNumThreads(job.threads)
        self._frame, self._mask = job.inputs["frame"], job.inputs["mask"][0, 0]
        sides = self._frame.shape[0] * 2 // 3, self._frame.shape[1]
        self._colors, self._behind, self._picture = np.empty((3, *sides, 3), np.uint8)
        self._share, self._rest = np.empty((2, *sides), np.float32)

    def run(self) -> None:
        colors = cv2.cvtColor(self._frame, cv2.COLOR_YUV2RGB_NV21, self._colors)
        small, size = cv2.resize(colors, self._mask.shape[::-1]), colors.shape[1::-1]
        self._small = cv2.dnn.blobFromImage(small, 1 / 255)
        blurred = cv2.blur(small, (9, 9), borderType=cv2.BORDER_REPLICATE)
        behind = cv2.resize(blurred, size, self._behind)
        share = cv2.resize(self._mask, size, self._share)
        cv2.blendLinear(colors, behind, share, np.subtract(1, share, self._rest), self._picture)

    def outputs(self) -> Iterator[ArrayLike]:
        yield from (self._small, self._picture)
