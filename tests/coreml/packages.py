"""Compiles for Core ML, and has coremltools check and load what is written."""

import shutil
import sys

import coremltools
import numpy as np
from coremltools.converters.mil.frontend.milproto.load import load
from mil_interpreter import interpret


class Package:
    def __init__(self, path):
        self.path = path
        model = coremltools.models.MLModel(str(path), skip_model_load=True)
        self.spec = model.get_spec()
        program = load(self.spec, self.spec.specificationVersion, model.weights_dir)
        program._check_early_error_out_for_invalid_program()
        self.function = program.functions["main"]
        self.operations = [each for each in self.function.operations if each.op_type != "const"]
        self.kinds = [each.op_type for each in self.operations]
        self.inputs = [feature.name for feature in self.spec.description.input]
        self.outputs = [feature.name for feature in self.spec.description.output]
        assert self.inputs == list(self.function.inputs)
        assert self.outputs == [output.name for output in self.function.outputs]
        self.assert_no_default_was_needed()

    def assert_no_default_was_needed(self):
        """coremltools fills in what is missing, and Core ML does not."""
        main = self.spec.mlProgram.functions["main"]
        written = {
            each.outputs[0].name: each for each in main.block_specializations[main.opset].operations
        }
        for operation in self.operations:
            source = written[operation.outputs[0].name]
            assert set(operation.inputs) <= {*source.inputs, *source.attributes}, operation

    def run(self, feeds):
        return interpret(self.function, feeds)


def compile_packages(lutra, model, *options):
    """Gives the report, and each region's package."""
    shutil.rmtree(lutra.folder / "saved", ignore_errors=True)
    report = lutra.compile(model, "--payload", "coreml", "--save-payload", "saved", *options)
    return report, [Package(path) for path in sorted(lutra.folder.glob("saved/*.mlpackage"))]


def compile_whole(lutra, model, *options):
    report, packages = compile_packages(lutra, model, *options)
    assert len(packages) == 1, report
    assert "  cpu " not in report, report
    return packages[0]


def assert_close(actual, expected, tolerance):
    for got, want in zip(actual, expected, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * np.abs(want).max())


def assert_matches_cpu(lutra, package, arrays, tolerance=1e-5):
    """On a Mac, Core ML itself must match too."""
    expected = lutra.run(arrays)
    method = lutra.method()
    (payload,) = method["payloads"]
    given = {each["value"]: array for each, array in zip(method["inputs"], arrays, strict=True)}
    inputs = [given[value] for value in payload["inputs"] if value in given]
    results = package.run(dict(zip(package.inputs, inputs, strict=True)))
    by_value = dict(zip(payload["outputs"], results, strict=True))
    assert_close([by_value[output["value"]] for output in method["outputs"]], expected, tolerance)
    if sys.platform == "darwin":
        assert_close(
            lutra.run(arrays, "--backend", "coreml", "--strict"), expected, max(tolerance, 1e-4)
        )
