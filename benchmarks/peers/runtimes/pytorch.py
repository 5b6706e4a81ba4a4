"""PyTorch's eager operators. A transpose is only a view, so channels-last data stays as it is."""

from collections.abc import Iterator
from pathlib import Path

import torch
from numpy.typing import ArrayLike

from peers.onnx_in_torch import OnnxModule
from peers.runtimes import Job

VERSION = torch.__version__.partition("+")[0]


class Model:
    def __init__(self, job: Job) -> None:
        torch.set_num_threads(job.threads)
        torch.set_flush_denormal(True)
        torch.set_grad_enabled(False)
        self._module = OnnxModule(Path(job.file))
        self._inputs = [torch.tensor(array) for array in job.inputs.values()]
        self._outputs: tuple[torch.Tensor, ...] = ()

    def run(self) -> None:
        # Frees the last results first, so that their memory is reused.
        self._outputs = ()
        self._outputs = self._module.forward(*self._inputs)

    def outputs(self) -> Iterator[ArrayLike]:
        return (tensor.numpy() for tensor in self._outputs)
