"""Builds and checks the apps in this folder."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import run_onnxruntime

HERE = Path(__file__).parent


def call(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, (result.stdout + result.stderr)[-4000:]
    return result.stdout


def build(source, folder, *options, env=None):
    call("cmake", "-S", source, "-B", folder, "-G", "Ninja", *options, env=env)
    call("cmake", "--build", folder, env=env)
    return folder / "app"


def assert_runs(command, program, model, side, env=None):
    size, mean = call(*command, program, side, env=env).split()
    grey = np.full((1, 3, side, side), 0.5, np.float32)
    (expected,) = run_onnxruntime(model, {model.graph.input[0].name: grey})
    assert int(size) == expected.size
    assert float(mean) == pytest.approx(
        float(expected.mean()), abs=1e-5 * float(np.abs(expected).max())
    )
