"""What the Python package's tests share."""

import os
import subprocess
import sys

import torch
from torch.utils._pytree import tree_leaves

import lutra


class Lambda(torch.nn.Module):
    """Calls `function(*parts, *inputs)`."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function = function
        self.parts = torch.nn.ModuleList(parts)
        self.eval()

    def forward(self, *inputs):
        return self.function(*self.parts, *inputs)


def trained(module):
    """Gives norms and slopes the uneven numbers that training would."""
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point() and tensor.ndim == 1:
            tensor.uniform_(*((0.5, 1.5) if name.endswith(("var", "weight")) else (-0.5, 0.5)))
    return module.eval()


def operators(program):
    return [op for op, *_ in program._native.nodes(0)]


def assert_same(program, module, *inputs, tolerance=2e-5):
    """Floats may differ by tolerance * max(1, the largest that is expected)."""
    with torch.no_grad():
        expected = tree_leaves(module(*(x.clone() for x in inputs)))
    actual = tree_leaves(program(*inputs))
    for got, want in zip(actual, (x for x in expected if x is not None), strict=True):
        want = torch.as_tensor(want)
        if want.dtype in (torch.float64, torch.bfloat16):
            want = want.float()
        finite = want[want.isfinite()].abs() if want.is_floating_point() else want.new_zeros(0)
        scale = max(1, finite.max().item()) if finite.numel() else 0
        torch.testing.assert_close(got, want, rtol=0, atol=tolerance * scale, equal_nan=True)


def check(module, *inputs, dynamic_shapes=None, **options):
    program = lutra.export(module, inputs, dynamic_shapes, **options)
    assert_same(program, module, *inputs)
    return program


def run_python(script, *arguments, **variables):
    environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script, *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout
