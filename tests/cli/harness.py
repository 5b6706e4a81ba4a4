"""Runs the lutra command, and builds the ONNX models that tests give it."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from PIL import Image

ROOT = Path(__file__).parents[2]
NATIVE = str(ROOT / "build/release/bin/lutra")
COMMAND = shlex.split(os.environ.get("LUTRA", "")) or [NATIVE]
UPSCALE = ROOT / "examples/upscale"
CAT = ROOT / "examples/cat.png"
CASES = Path(os.environ.get("LUTRA_CASES", ROOT.parent / "shared/cases"))
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason="no outside cases; see LUTRA_CASES")


class Lutra:
    """The command, working in a folder of its own. A `launcher` such as prlimit starts it."""

    def __init__(self, folder, *launcher):
        self.folder = folder
        self.launcher = launcher

    def call(self, *arguments):
        return subprocess.run(
            [*self.launcher, *COMMAND, *map(str, arguments)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
        )

    def succeed(self, *arguments):
        result = self.call(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refuse(self, *arguments):
        """Expects status 1, one error and no new file. Returns that error."""
        before = set(self.folder.rglob("*"))
        result = self.call(*arguments)
        assert result.returncode == 1, result.stderr
        assert set(self.folder.rglob("*")) == before
        first, *details = result.stderr.splitlines()
        listed = re.search(r"(\d+) kinds of node cannot be compiled:$", first)
        assert len(details) == (int(listed[1]) if listed else 0), result.stderr
        return result.stderr.removesuffix("\n")

    def save(self, model):
        if isinstance(model, Path):
            return model
        onnx.save(model, self.folder / "model.onnx")
        return "model.onnx"

    def compile(self, model, *options):
        return self.succeed("compile", self.save(model), "-o", "p.lutra", *options)

    def refuse_model(self, model, *options):
        return self.refuse("compile", self.save(model), "-o", "p.lutra", *options)

    def input_flags(self, arrays):
        for index, array in enumerate(arrays):
            np.save(self.folder / f"input_{index}.npy", array)
        return [word for index in range(len(arrays)) for word in ("-i", f"input_{index}.npy")]

    def run(self, arrays, *options):
        return self.run_with_notes(arrays, *options)[0]

    def run_with_notes(self, arrays, *options):
        """Gives the outputs and standard error. No earlier run's file can pass for an output."""
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        result = self.call("run", "p.lutra", *self.input_flags(arrays), "-o", "out", *options)
        assert result.returncode == 0, result.stderr
        return self.outputs(), result.stderr

    def validated(self, *command):
        """Runs a program under Vulkan's validation layer, and expects no message from that."""
        layer = "VK_LAYER_KHRONOS_validation"
        settings = {
            "VK_INSTANCE_LAYERS": layer,
            "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
            "VK_LOADER_DEBUG": "layer",
        }
        result = subprocess.run(
            command, cwd=self.folder, env=os.environ | settings, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr[-999:]
        assert f"Insert instance layer {layer}" in result.stderr.replace('"', "")
        assert "Validation " not in result.stdout, result.stdout
        return result.stdout

    def run_validated(self, arrays, *options):
        """On Vulkan."""
        flags = [*self.input_flags(arrays), "--backend", "vulkan", *options]
        self.validated(*COMMAND, "run", "p.lutra", "-o", "out", *flags)
        return self.outputs()

    def outputs(self):
        count = len(list(self.folder.glob("out/*.npy")))
        return [np.load(self.folder / f"out/output_{index}.npy") for index in range(count)]

    def method(self):
        return json.loads(self.succeed("inspect", "p.lutra", "--json"))["methods"][0]

    def operators(self):
        return [operator_of(node) for node in self.method()["nodes"]]


def operator_of(node):
    """Its name in the program."""
    return f"int_{node['op']}" if node["integer"] else node["op"]


def node(op, inputs, outputs="y", **attributes):
    """Names are separated by spaces, and a dash leaves an optional input out."""
    names = ["" if name == "-" else name for name in inputs.split()]
    domain, _, op = op.rpartition(".")
    return helper.make_node(op, names, outputs.split(), domain=domain, **attributes)


def example(name, *arguments, folder):
    """Runs an example program, and returns what it printed."""
    program = ROOT / "build/release/bin" / name
    return subprocess.check_output([program, *arguments], cwd=folder, text=True)


def read_picture(path):
    return np.asarray(Image.open(path)).astype(int)


def make_model(nodes, inputs, weights=None, outputs="y", opset=20):
    """Each input is an example array, or the shape of a float tensor."""

    def declare(name, value):
        if isinstance(value, np.ndarray):
            dtype = helper.np_dtype_to_tensor_dtype(value.dtype)
            return helper.make_tensor_value_info(name, dtype, value.shape)
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, value)

    graph = helper.make_graph(
        nodes,
        "test",
        [declare(name, value) for name, value in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs.split()],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (weights or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def floats(*values):
    return np.array(values, np.float32)


def run_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def data_sets(case):
    found = sorted(case.glob("test_data_set_*"))
    assert found, case
    return found


def read_tensors(folder, prefix):
    count = len(list(folder.glob(f"{prefix}_*.pb")))
    paths = [folder / f"{prefix}_{index}.pb" for index in range(count)]
    return [numpy_helper.to_array(onnx.load_tensor(str(path))) for path in paths]


def assert_match(actual, expected, tolerance=1e-5):
    """Floats may differ by tolerance * max(1, |expected|)."""
    for got, want in zip(actual, expected, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind != "f":
            np.testing.assert_array_equal(got, want)
            continue
        scale = np.where(np.isfinite(want), np.maximum(1, np.abs(want)), 1)
        np.testing.assert_allclose(got / scale, want / scale, rtol=0, atol=tolerance)
