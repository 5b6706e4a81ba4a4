"""`export` of .tflite files."""

import numpy as np
import pytest
from support import run_python
from tflite_cases import CASES, build
from tflite_models import run_litert

import lutra


@pytest.fixture
def model():
    return build(CASES["dynamic_range"])


def test_it_matches_litert_and_takes_options(model, tmp_path):
    path = model.save(tmp_path)
    program = lutra.export({"first": path, "second": path}, metadata={"task": "test"})
    assert (list(program.methods), program.metadata["task"]) == (["first", "second"], "test")
    results = program.executor("second")(*model.examples)
    for got, want in zip(results, run_litert(model.to_bytes(), model.examples), strict=True):
        np.testing.assert_allclose(got, want, atol=0.02 * np.abs(want).max())


def test_it_needs_no_pytorch(model, tmp_path):
    script = "import lutra, sys; lutra.export(sys.argv[1]); print('torch' in sys.modules)"
    assert run_python(script, model.save(tmp_path)) == "False\n"


def test_refusals(model, tmp_path):
    path = model.save(tmp_path)
    with pytest.raises(lutra.Error, match="takes no examples"):
        lutra.export(path, model.examples)
    with pytest.raises(lutra.Error, match=r"both \.tflite files and PyTorch"):
        lutra.export({"first": path, "second": "model.pt2"})
    path.write_bytes(model.to_bytes()[:200])
    with pytest.raises(lutra.Error, match=path.name):
        lutra.export(path)
