"""ExecuTorch with the XNNPACK delegate, and its optimised kernels for what that leaves."""

import os
from collections.abc import Iterator
from importlib import import_module, metadata

from numpy.typing import ArrayLike

from peers.runtimes import Job

VERSION = metadata.version("executorch")
# Keeps PyTorch out of the process.
os.environ["EXECUTORCH_PYBINDINGS_TENSOR_OUTPUT"] = "executorch"
bindings = import_module("executorch.extension.pybindings.portable_lib")


class Model:
    def __init__(self, job: Job) -> None:
        bindings._unsafe_reset_threadpool(job.threads)
        self._program = bindings._load_program(job.file)
        self._method = self._program.load_method("forward")
        self._inputs = list(job.inputs.values())

    def run(self) -> None:
        # Its planner reuses the inputs' memory, so each run needs them again.
        self._method.set_inputs(self._inputs)
        self._method.execute()

    def outputs(self) -> Iterator[ArrayLike]:
        yield from self._method.get_outputs()
