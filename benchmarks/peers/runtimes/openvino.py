"""OpenVINO tuned for latency. Left to itself it would compute in bf16 where the CPU has that."""

from collections.abc import Iterator

import openvino
from numpy.typing import ArrayLike

from peers.runtimes import Job

VERSION = openvino.__version__.partition("-")[0]
core = openvino.Core()
# Loads the CPU plug-in, which is a library like those that others import.
core.get_versions("CPU")


class Model:
    def __init__(self, job: Job) -> None:
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "NUM_STREAMS": 1,
            "INFERENCE_NUM_THREADS": job.threads,
            # Or it takes two virtual CPUs of one core for a single one.
            "ENABLE_HYPER_THREADING": True,
            "CPU_DENORMALS_OPTIMIZATION": True,
        }
        self._request = core.compile_model(job.file, "CPU", settings).create_infer_request()
        for name, array in job.inputs.items():
            self._request.set_tensor(name, openvino.Tensor(array, shared_memory=True))

    def run(self) -> None:
        self._request.infer(share_outputs=True)

    def outputs(self) -> Iterator[ArrayLike]:
        return (tensor.data for tensor in self._request.output_tensors)
