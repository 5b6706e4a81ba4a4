"""Lutra with its default options, through benchmarks/lutra_peer.cc."""

import ctypes
import os
from collections.abc import Iterator
from ctypes import POINTER, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peers.runtimes import Job

VERSION = ""
ENGINE = os.environ["LUTRA_PEER_ENGINE"].encode()


class Array(ctypes.Structure):
    _fields_ = (("data", POINTER(c_float)), ("dims", POINTER(c_int64)), ("rank", c_int64))


def check(result: Any, *_: object) -> Any:
    if not result:
        raise RuntimeError(library.lutra_peer_error().decode())
    return result


library = ctypes.CDLL(os.environ["LUTRA_PEER_LIBRARY"])
library.lutra_peer_error.restype = c_char_p
library.lutra_peer_open.argtypes = [c_char_p, c_char_p, c_int, POINTER(Array), c_size_t]
library.lutra_peer_open.restype = c_void_p
library.lutra_peer_open.errcheck = check
library.lutra_peer_run.argtypes = [c_void_p, POINTER(c_size_t)]
library.lutra_peer_run.restype = POINTER(Array)
library.lutra_peer_run.errcheck = check


class Model:
    def __init__(self, job: Job) -> None:
        arrays = [
            Array(x.ctypes.data_as(POINTER(c_float)), (c_int64 * x.ndim)(*x.shape), x.ndim)
            for x in job.inputs.values()
        ]
        inputs = (Array * len(arrays))(*arrays)
        self._session = library.lutra_peer_open(
            job.file.encode(), ENGINE, job.threads, inputs, len(arrays)
        )
        self._count = c_size_t()

    def run(self) -> None:
        self._outputs = library.lutra_peer_run(self._session, self._count)

    def outputs(self) -> Iterator[ArrayLike]:
        for output in self._outputs[: self._count.value]:
            yield np.ctypeslib.as_array(output.data, output.dims[: output.rank])
