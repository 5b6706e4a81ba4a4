"""Writes the tests' own models into the folders onnx and tflite, as the fuzzers' first inputs."""

import sys
from pathlib import Path

import test_control_flow
import test_exports
import tflite_cases

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name, model in tflite_cases.all_models().items():
        (folder / "tflite" / name).write_bytes(model.to_bytes())
    for name, (model, *_) in (test_control_flow.CASES | test_exports.CASES).items():
        (folder / "onnx" / name).write_bytes(model.SerializeToString())
