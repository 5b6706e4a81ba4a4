"""LiteRT with the XNNPACK delegate and all its latest operators."""

from collections.abc import Iterator
from importlib import metadata

from ai_edge_litert.interpreter import Interpreter
from numpy.typing import ArrayLike

from peers.runtimes import Job

VERSION = metadata.version("ai-edge-litert")


class Model:
    def __init__(self, job: Job) -> None:
        self._interpreter = Interpreter(
            job.file, num_threads=job.threads, experimental_default_delegate_latest_features=True
        )
        self._interpreter.allocate_tensors()
        places = self._interpreter.get_input_details()
        for place, array in zip(places, job.inputs.values(), strict=True):
            self._interpreter.set_tensor(place["index"], array)

    def run(self) -> None:
        self._interpreter.invoke()

    def outputs(self) -> Iterator[ArrayLike]:
        # Only the signature's names, output_0 and so on, keep the model's order.
        places = self._interpreter.get_signature_runner().get_output_details()
        for index in range(len(places)):
            yield self._interpreter.get_tensor(places[f"output_{index}"]["index"])
