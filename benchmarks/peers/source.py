"""A model's folder, as every converter and worker reads it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
# An input of bytes is an NV21 frame.
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Source:
    folder: Path

    @property
    def onnx(self) -> Path:
        """It has fixed shapes."""
        return self.folder / "model.onnx"

    @property
    def weights(self) -> Path:
        """Only a network from networks.py has them, as PyTorch saves them."""
        return self.folder / "weights.pt"

    def write(self, name: str, facts: Any) -> None:
        (self.folder / f"{name}.json").write_text(json.dumps(facts))

    def read(self, name: str) -> Any:
        return json.loads((self.folder / f"{name}.json").read_text())

    def save(self, name: str, arrays: Arrays) -> None:
        self.write(name, list(arrays))
        np.savez(self.folder / name, *arrays.values())

    def load(self, name: str) -> Arrays:
        with np.load(self.folder / f"{name}.npz") as archive:
            return dict(zip(self.read(name), archive.values(), strict=True))
