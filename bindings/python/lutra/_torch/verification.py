"""Compares a program with a module, and finds where they part.

A program's values have other layouts than the module's, and some of the module's are fused away.
So every result of the module's operators is recorded, and each value of the program is looked for
among them. The first node that is not found, and that leads to none that is, went wrong.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from lutra._mismatch import Mismatch
from lutra._native import Error
from lutra._program import Program
from lutra._torch import buffers, capture, interface
from lutra._torch.graph import held_as

_Array = NDArray[Any]
# Integer vectors up to this long are arithmetic on sizes, which the module does in Python.
_MOST_SIZES = 16


def verify(
    module: torch.nn.Module,
    program: Program,
    inputs: object,
    kwargs: Mapping[str, Any],
    method: str | None,
    tolerance: float,
) -> float:
    position = program._position_of(method)
    signature = list(program.methods.values())[position]
    declared = [*program._native.inputs(position), *program._native.outputs(position)]
    if any(dtype == "image" for _, dtype, _ in declared):
        raise Error("verify needs a program without image_inputs and image_outputs")
    args = capture.as_arguments(inputs)
    leaves = tree_leaves((args, dict(kwargs)))
    tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
    given = (
        tensors
        if len(tensors) == len(signature.inputs)
        else list(filter(interface.is_output, leaves))
    )
    if len(given) != len(signature.inputs):
        raise Error(f"the program takes {len(signature.inputs)} inputs, not {len(tensors)}")
    arrays = [
        _to_array(leaf).astype(wanted.dtype)
        for leaf, wanted in zip(given, signature.inputs, strict=True)
    ]

    def run_module() -> list[_Array]:
        own_args, own_kwargs = tree_map_only(torch.Tensor, torch.clone, (args, dict(kwargs)))
        function = (
            getattr(module, signature.name, module) if signature.name != "forward" else module
        )
        with torch.no_grad(), capture.in_eval_mode(module), buffers.restored(module):
            results = tree_leaves(function(*own_args, **own_kwargs))
        return [_to_array(leaf) for leaf in results if interface.is_output(leaf)]

    expected, actual = run_module(), _as_list(program.executor(method)(*arrays))
    if len(expected) != len(actual):
        raise Mismatch(f"the module gives {len(expected)} outputs, and the program {len(actual)}")
    errors = list(map(_error, actual, expected))
    worst = int(np.argmax(errors))
    if errors[worst] <= tolerance:
        return errors[worst]

    with _Recorder(module) as recorder:
        run_module()
    path = _first_wrong_node(program, position, arrays, recorder, worst, tolerance).rpartition("/")[
        0
    ]
    where = f"submodule '{path}'" if path else "the module's own code"
    if folded := recorder.batch_norm_after(path):
        where += f", or '{folded}' that is folded into it,"
    symptom = f"differs by {errors[worst]:.3g} of its range"
    if actual[worst].shape != expected[worst].shape:
        symptom = f"has shape {list(actual[worst].shape)}, not {list(expected[worst].shape)}"
    raise Mismatch(
        f"{where} is the first to differ; output '{signature.outputs[worst]}' {symptom}", path
    )


def _to_array(leaf: Any) -> _Array:
    tensor = torch.as_tensor(leaf)
    return np.array(tensor.to(getattr(torch, held_as(tensor.dtype))).numpy(force=True))


def _as_list(outputs: Any) -> list[_Array]:
    return list(outputs) if isinstance(outputs, tuple) else [outputs]


def _error(actual: _Array, expected: _Array) -> float:
    """The error as a fraction of the expected range. Integers, NaN and infinities must match."""
    if actual.shape != expected.shape:
        return math.inf
    finite = np.isfinite(expected) & (expected.dtype.kind == "f")
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return math.inf
    wanted = expected[finite].astype(np.float64)
    if wanted.size == 0:
        return 0.0
    spread = np.ptp(wanted) or np.abs(wanted).max() or 1
    return float(np.nan_to_num(np.abs(actual[finite] - wanted).max() / spread, nan=math.inf))


class _Recorder(TorchDispatchMode):
    """Keeps what each operator gives, and the order in which submodules are called."""

    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._results: dict[int, list[_Array]] = defaultdict(list)
        self._paths = {each: path for path, each in module.named_modules()}
        self._calls: list[torch.nn.Module] = []

    def __enter__(self) -> "_Recorder":
        self._hook = torch.nn.modules.module.register_module_forward_pre_hook(
            lambda module, _: self._calls.append(module)
        )
        # PyTorch's fused transformer layers would hide what is inside them.
        self._fuses = torch.backends.mha.get_fastpath_enabled()
        torch.backends.mha.set_fastpath_enabled(False)
        super().__enter__()  # type: ignore[no-untyped-call]
        return self

    def __exit__(self, *exception: Any) -> None:
        self._hook.remove()
        torch.backends.mha.set_fastpath_enabled(self._fuses)
        super().__exit__(*exception)  # type: ignore[no-untyped-call]

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        results = func(*args, **(kwargs or {}))
        for result in tree_leaves(results):
            if isinstance(result, torch.Tensor) and not result.is_complex():
                self._results[result.numel()].append(_to_array(result))
        return results

    def has(self, value: _Array, tolerance: float) -> bool:
        return any(
            _error(arranged, result.squeeze()) <= tolerance
            for result in self._results[value.size]
            for arranged in _arrangements(value.squeeze(), result.squeeze().shape)
        )

    def batch_norm_after(self, path: str) -> str | None:
        for first, second in itertools.pairwise(self._calls):
            is_layer = isinstance(first, torch.nn.modules.conv._ConvNd | torch.nn.Linear)
            is_norm = isinstance(second, torch.nn.modules.batchnorm._BatchNorm)
            if self._paths.get(first) == path and is_layer and is_norm:
                return self._paths.get(second)
        return None


def _arrangements(value: _Array, shape: Sequence[int]) -> Iterator[_Array]:
    """The ways in which a layout could have turned a tensor of this shape into `value`."""
    yield value.reshape(shape)
    for order in itertools.islice(itertools.permutations(range(value.ndim)), 1, math.factorial(6)):
        if tuple(value.shape[axis] for axis in order) == tuple(shape):
            yield value.transpose(order)


def _first_wrong_node(
    program: Program,
    position: int,
    inputs: Sequence[_Array],
    recorder: _Recorder,
    output: int,
    tolerance: float,
) -> str:
    """The name of the first node that differs, of those that lead to the given output."""
    nodes = program._native.nodes(position)
    results = _as_list(Program(program._native.with_every_output(position)).executor()(*inputs))
    values = dict(zip((value for *_, outputs in nodes for value in outputs), results, strict=True))
    last = program._native.outputs(position)[output][2]
    suspects, cleared = {last}, set[int]()
    culprit = ""
    for op, name, reads, writes in reversed(nodes):
        data = [
            each
            for each in writes
            if values[each].dtype != np.int64 or values[each].size > _MOST_SIZES
        ]
        if op == "shape" or (suspects | cleared).isdisjoint(writes):
            continue
        is_found = (each != last and recorder.has(values[each], tolerance) for each in data)
        if not cleared.isdisjoint(writes) or any(is_found):
            cleared.update(reads)
        else:
            suspects.update(reads)
            culprit = name if data or not culprit else culprit
    return culprit
