"""ONNX 1.21's own node tests. Each must pass or be refused; none may be wrong or crash."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import ROOT, Lutra, assert_match, read_tensors

# `make test` installs them, since later versions of the package leave them out.
SUITE = Path(os.environ.get("LUTRA_ONNX_TESTS", "/absent")) / "onnx/backend/test/data/node"
CASES = 1678
LISTS = Path(__file__).with_name("onnx_suite")

needs_suite = pytest.mark.skipif(not SUITE.is_dir(), reason="no node tests; run `make test`")

# With a constant scale or shape these follow PyTorch, as docs/onnx.md says.
DIFFERS_FROM_PYTORCH = re.compile(
    "test_resize_downsample_scales_(cubic|linear)_align_corners|test_maxunpool_export_with_output"
)
# Their answers are one generator's own numbers, so they count as neither right nor wrong.
RANDOM = re.compile("test_bernoulli")
# Their answers were typed in with four decimals.
ROUNDED = re.compile("test_(averagepool_2d_ceil_last_window|gridsample_bicubic$|roialign_aligned)")
# Their answers wrap around, where the specification and ONNX Runtime saturate.
WRAPPED = re.compile("test_qlinearmatmul_.D_int8")


def answers(folder):
    stored = read_tensors(folder / "test_data_set_0", "output")
    if not WRAPPED.match(folder.name):
        return stored
    inputs = [x.astype(float) for x in read_tensors(folder / "test_data_set_0", "input")]
    a, a_scale, a_zero, b, b_scale, b_zero, scale, zero = inputs
    exact = np.rint((a - a_zero) @ (b - b_zero) * a_scale * b_scale / scale + zero).astype(int)
    saturated = exact.clip(-128, 127)
    return [np.where(saturated == exact, stored[0], saturated).astype(np.int8)]


def narrowed(array):
    """Programs take and give float32 in place of float64."""
    return array.astype(np.float32) if array.dtype == np.float64 else array


def passes(lutra, folder, kept_inputs):
    """Runs one case, with all inputs after the first `kept_inputs` as weights."""
    result = lutra.call("compile", folder / "model.onnx", "-o", "p.lutra")
    inputs = None
    if kept_inputs is not None and "input '" not in result.stderr:
        model = onnx.load(folder / "model.onnx")
        inputs = read_tensors(folder / "test_data_set_0", "input")
        for declared, array in list(zip(model.graph.input, inputs, strict=False))[kept_inputs:]:
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, declared.name))
        result = lutra.call("compile", lutra.save(model), "-o", "p.lutra")
    if result.returncode == 0:
        inputs = (inputs or read_tensors(folder / "test_data_set_0", "input"))[:kept_inputs]
        inputs = list(map(narrowed, inputs))
        result = lutra.call("run", "p.lutra", *lutra.input_flags(inputs), "-o", "out")
    if result.returncode != 0:
        assert (result.returncode, result.stderr[:7]) == (1, "lutra: "), result.stderr
        return False
    if RANDOM.match(folder.name):
        return False
    tolerance = 1e-4 if ROUNDED.match(folder.name) else 1e-5
    for got, want in zip(lutra.outputs(), answers(folder), strict=True):
        # The suite's own tolerance for half precision is one unit in the last place.
        assert_match([got], [narrowed(want)], 1e-3 if want.dtype == np.float16 else tolerance)
    return True


def check_cases(root, kept_inputs, list_name):
    """Exactly the listed cases must pass."""

    def outcome(folder):
        (root / folder.name).mkdir()
        try:
            return passes(Lutra(root / folder.name), folder, kept_inputs)
        except AssertionError as error:
            return f"{folder.name}: {error}"

    folders = sorted(SUITE.iterdir())
    assert len(folders) == CASES
    if kept_inputs is not None:
        folders = [folder for folder in folders if not DIFFERS_FROM_PYTORCH.match(folder.name)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(outcome, folders))
    wrong = [each for each in outcomes if isinstance(each, str)]
    assert not wrong, "\n".join(wrong)
    passing = {folder.name for folder, passed in zip(folders, outcomes, strict=True) if passed}
    (root / list_name).write_text("".join(f"{name}\n" for name in sorted(passing)))
    listed = set((LISTS / list_name).read_text().split())
    assert not listed - passing, "these are now refused"
    assert not passing - listed, f"more cases pass: copy {root / list_name} to {LISTS}"


@needs_suite
@pytest.mark.bad_input
def test_the_cases_as_they_stand(tmp_path):
    check_cases(tmp_path, None, "as_they_stand.txt")


@needs_suite
@pytest.mark.parametrize("kept_inputs", [1, 0], ids=["as in a real model", "folded away"])
def test_the_cases_with_weights(tmp_path, kept_inputs):
    check_cases(tmp_path, kept_inputs, "with_weights.txt")


def test_the_manual_has_the_current_table_of_operators(lutra):
    _, _, table = (ROOT / "docs/operators.md").read_text().partition("\n## ")
    assert "## " + table == lutra.succeed("operators"), "run `make docs`"
