"""Whole architectures, through both of PyTorch's exporters, against ONNX Runtime."""

import os
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from architectures import ARCHITECTURES, export, photo
from harness import Lutra

# Exporting is slow, so the models are kept.
EXPORTS = Path(os.environ["LUTRA_ZOO"])
TOLERANCE = 1e-4  # Of an output's range.


def exported(name, exporter):
    architecture = ARCHITECTURES[name]
    folder = EXPORTS / f"{name}-{exporter}"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        export(architecture, exporter, photo(*architecture.sizes[0]), partial / "model.onnx")
        partial.rename(folder)
    return folder / "model.onnx"


@pytest.mark.parametrize(
    ("name", "exporter"),
    [(name, exporter) for name, each in ARCHITECTURES.items() for exporter in each.exporters],
)
def test_matches_onnxruntime(tmp_path, name, exporter):
    model = exported(name, exporter)
    lutra = Lutra(tmp_path)
    lutra.compile(model)
    options = onnxruntime.SessionOptions()
    options.enable_mem_reuse = False  # The exporter declares a wrong shape for an inverse FFT.
    session = onnxruntime.InferenceSession(model, options)
    for size in ARCHITECTURES[name].sizes:
        image = photo(*size)
        for got, want in zip(lutra.run([image]), session.run(None, {"image": image}), strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            assert want.size > 0
            spread = np.ptp(want) if want.dtype.kind == "f" else 0
            np.testing.assert_allclose(got, want, rtol=0, atol=TOLERANCE * spread)
