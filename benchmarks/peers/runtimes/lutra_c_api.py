"""Lutra through the C API of a liblutra.so, which is all that the arm64 build has."""

import ctypes
import os
from collections.abc import Iterator
from ctypes import POINTER, byref, c_bool, c_char_p, c_float, c_int32, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peers.runtimes import Job

VERSION = ""
FLOAT32, IMAGE = 0, 7
RGB, YUV420 = 0, 4
BT601_LIMITED = 1
Dims = c_int64 * 8


class Tensor(ctypes.Structure):
    _fields_ = (
        ("dtype", c_int32),
        ("rank", c_int32),
        ("shape", Dims),
        ("data", POINTER(c_float)),
        ("bytes", c_size_t),
    )


class Plane(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("bytes", c_size_t),
        ("row_stride", c_int32),
        ("pixel_stride", c_int32),
    )


class Image(ctypes.Structure):
    _fields_ = (
        ("format", c_int32),
        ("width", c_int32),
        ("height", c_int32),
        ("encoding", c_int32),
        ("planes", Plane * 3),
        ("crop", c_int32 * 4),
        ("orientation", c_int32),
    )


class LoadOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("weights_path", c_char_p),
        ("weights", c_void_p),
        ("weights_bytes", c_size_t),
        ("trusts_weights", c_bool),
    )


class ExecutorOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("method", c_char_p),
        ("isa", c_char_p),
        ("backends", c_void_p),
        ("backend_count", c_size_t),
        ("memory_budget", c_size_t),
        ("threads", c_int32),
        ("fp16", c_bool),
        ("strict", c_bool),
        ("checked", c_bool),
        ("reserved", c_bool),
        ("arena", c_void_p),
        ("arena_bytes", c_size_t),
        ("on_progress", c_void_p),
        ("progress_context", c_void_p),
    )


class StepTime(ctypes.Structure):
    _fields_ = (
        ("ops", c_char_p),
        ("node", c_char_p),
        ("kernel", c_char_p),
        ("milliseconds", ctypes.c_double),
    )


library = ctypes.CDLL(os.environ["LUTRA_LIBRARY"])
library.lutra_last_error.restype = c_char_p


def check(status: int) -> None:
    if status:
        raise RuntimeError(library.lutra_last_error().decode())


def plane_of(samples: NDArray[np.uint8]) -> Plane:
    low, high = np.lib.array_utils.byte_bounds(samples)
    return Plane(low, high - low, *samples.strides[:2])


def image_of(kind: int, encoding: int, *planes: NDArray[np.uint8]) -> Image:
    return Image(kind, *planes[0].shape[1::-1], encoding, (Plane * 3)(*map(plane_of, planes)))


def tensor_of(x: NDArray[Any]) -> Tensor:
    if x.dtype != np.uint8:
        return Tensor(FLOAT32, x.ndim, Dims(*x.shape), x.ctypes.data_as(POINTER(c_float)), x.nbytes)
    luma, chroma = np.split(x, [len(x) * 2 // 3])
    image = image_of(YUV420, BT601_LIMITED, luma, chroma[:, 1::2], chroma[:, ::2])
    data = ctypes.cast(ctypes.pointer(image), POINTER(c_float))
    return Tensor(IMAGE, 2, Dims(*luma.shape), data, ctypes.sizeof(image))


class Model:
    def __init__(self, job: Job) -> None:
        program, self._executor = c_void_p(), c_void_p()
        # A digest takes seconds to emulate.
        loading = LoadOptions(ctypes.sizeof(LoadOptions), trusts_weights=True)
        check(library.lutra_program_load_file(job.file.encode(), byref(loading), byref(program)))
        isa = os.environ["LUTRA_ISA"].encode()
        options = ExecutorOptions(
            ctypes.sizeof(ExecutorOptions), isa=isa, threads=job.threads, fp16=job.half
        )
        check(library.lutra_executor_create(program, byref(options), byref(self._executor)))
        # The tensors point into these.
        self._arrays = list(job.inputs.values())
        self._inputs = (Tensor * len(self._arrays))(*map(tensor_of, self._arrays))
        outputs, count = POINTER(Tensor)(), c_size_t()
        inputs = self._inputs, c_size_t(len(self._inputs))
        check(library.lutra_executor_prepare(self._executor, *inputs, byref(outputs), byref(count)))
        drawn = (each for each in outputs[: count.value] if each.dtype == IMAGE)
        self._pictures = [np.empty((*each.shape[:2], 3), np.uint8) for each in drawn]
        frames = [image_of(RGB, 0, picture) for picture in self._pictures]
        self._arguments = *inputs, (Image * len(frames))(*frames), c_size_t(len(frames))

    def _call(self, function: Any, element: type[ctypes.Structure]) -> Any:
        results, count = POINTER(element)(), c_size_t()
        check(function(self._executor, *self._arguments, byref(results), byref(count)))
        return results, count.value

    def run(self) -> None:
        self._outputs, self._output_count = self._call(library.lutra_executor_run, Tensor)

    def profile(self) -> Iterator[str]:
        """Runs at once. The steps' names are made later, as they are read."""
        steps, count = self._call(library.lutra_executor_profile, StepTime)
        return (
            f"{index} {b' '.join([steps[index].kernel, steps[index].ops]).decode()}"
            for index in range(count)
        )

    def outputs(self) -> Iterator[ArrayLike]:
        pictures = iter(self._pictures)
        for output in self._outputs[: self._output_count]:
            if output.dtype == IMAGE:
                yield next(pictures)
            else:
                yield np.ctypeslib.as_array(output.data, output.shape[: output.rank])
