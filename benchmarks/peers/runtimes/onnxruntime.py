"""ONNX Runtime with every graph optimisation, and with its inputs and outputs bound once."""

from collections.abc import Iterator

import onnxruntime
from numpy.typing import ArrayLike

from peers.runtimes import Job

VERSION = onnxruntime.__version__
onnxruntime.disable_telemetry_events()


class Model:
    def __init__(self, job: Job) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = job.threads
        options.log_severity_level = 3
        # Lutra flushes denormals, so the peer may too.
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        self._session = onnxruntime.InferenceSession(job.file, options, ["CPUExecutionProvider"])
        self._binding = self._session.io_binding()
        for name, array in job.inputs.items():
            self._binding.bind_cpu_input(name, array)
        for name in job.output_names:
            self._binding.bind_output(name)

    def run(self) -> None:
        self._session.run_with_iobinding(self._binding)

    def outputs(self) -> Iterator[ArrayLike]:
        yield from self._binding.copy_outputs_to_cpu()
