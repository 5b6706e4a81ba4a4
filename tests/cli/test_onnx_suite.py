"""ONNX's own node tests, from Debian's libonnx-testdata, for every operator that Lutra imports."""

import re
from pathlib import Path

import onnx
import pytest
from harness import ROOT, assert_match, read_tensors

SUITE = Path("/usr/share/libonnx-testdata/data/node")

# Lutra's documented limits. Any other refusal is a failure, as is any wrong result.
LIMITS = [
    r"element type \w+ is not supported",
    r"is (float16|u?int\d+), expected float32",
    r"it is not a tensor",
    r"opset [1-6] is not supported",
    r"spatial axes.*supported",
    r"output [12] is not supported",
    r"training.mode",
    r"only a 3D lookup table",
]

# ONNX spaces these samples by the unrounded output size. PyTorch and ONNX Runtime do not.
DIFFERS_FROM_PYTORCH = [
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
]


def documented_operators():
    table = (ROOT / "docs/onnx.md").read_text().partition("## Operators")[2].partition("\n## ")[0]
    rows = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    return set(re.findall(r"`(\w+)`", " ".join(rows)))


def suite_cases():
    supported = documented_operators()
    for folder in sorted(SUITE.glob("*")):
        operators = {node.op_type for node in onnx.load(folder / "model.onnx").graph.node}
        if operators <= supported and folder.name not in DIFFERS_FROM_PYTORCH:
            yield pytest.param(folder, id=folder.name)


def freeze(model, inputs, count):
    """Turns all inputs after the first `count` into weights."""
    for declared, array in list(zip(model.graph.input, inputs, strict=True))[count:]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, declared.name))
    return inputs[:count]


@pytest.mark.parametrize("folder", list(suite_cases()))
def test_node(lutra, folder):
    result = lutra.call("compile", folder / "model.onnx", "-o", "p.lutra")
    if any(re.search(limit, result.stderr) for limit in LIMITS):
        assert result.returncode == 1
        return
    inputs = read_tensors(folder / "test_data_set_0", "input")
    expected = read_tensors(folder / "test_data_set_0", "output")
    if "axes must be constant" not in result.stderr:
        assert result.returncode == 0, result.stderr
        assert_match(lutra.run(inputs), expected)
    # With weights, as in a real model, and then folded away entirely.
    for count in {min(len(inputs), 1), 0} - {len(inputs)}:
        model = onnx.load(folder / "model.onnx")
        remaining = freeze(model, inputs, count)
        lutra.compile(model)
        assert_match(lutra.run(remaining), expected)


def test_the_manual_lists_exactly_the_imported_operators():
    sources = " ".join(path.read_text() for path in (ROOT / "compiler/onnx").glob("lower_*.cc"))
    imported = set(re.findall(r'\{"(?:ai\.lutra\.)?([A-Z]+[a-z]\w*)",', sources))
    assert documented_operators() == imported
