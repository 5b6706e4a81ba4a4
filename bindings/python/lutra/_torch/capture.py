"""From what `export` is given to functional graphs of the operators that have a translation."""

import contextlib
import functools
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from unittest import mock

import torch
from torch._decomp import get_decompositions
from torch.export import ExportedProgram

from lutra._native import Error
from lutra._torch import aten, guards, interface, provenance, spellings, tracing
from lutra._torch.decisions import Decisions
from lutra._torch.interface import Trace

# The operators that PyTorch can decompose, but leaves out of its default table.
_ALSO_DECOMPOSED = """
    _addmm_activation _euclidean_dist addmv diag dist narrow_copy permute_copy unbind_copy
    tril_indices triu_indices view_copy
"""


@contextlib.contextmanager
def methods(model: object, args: Any, kwargs: Any, dynamic: Any) -> Iterator[dict[str, Trace]]:
    """The modules are in eval mode meanwhile, since the graphs refer to their weights."""
    if not isinstance(model, Mapping):
        model, args, kwargs, dynamic = ({"forward": x} for x in (model, args, kwargs, dynamic))
    if not model:
        raise Error("there are no methods to export")
    settings = {"example_inputs": args, "example_kwargs": kwargs, "dynamic_shapes": dynamic}
    for role, given in settings.items():
        if given is not None and not (isinstance(given, Mapping) and set(given) <= set(model)):
            raise Error(f"{role} must be a dict whose keys are methods: {', '.join(model)}")
    with contextlib.ExitStack() as modes:
        owners = [owner for owner in map(_owner_of, model.values()) if owner is not None]
        if sum(modes.enter_context(in_eval_mode(owner)) for owner in owners):
            _warn("the module is in training mode, so it is exported after a call of .eval()")
        traces = {
            name: _functional(
                _capture(each, *((given or {}).get(name) for given in settings.values()))
            )
            for name, each in model.items()
        }
        yield traces
    for name, trace in traces.items():
        if limits := guards.describe_limits(trace):
            _warn(
                f"method '{name}' refuses some sizes, since its trace holds only where:\n{limits}"
            )
        if labels := interface.sizes_never_traced_at_one(trace):
            _warn(
                f"torch.export traced method '{name}' as if {' and '.join(labels)} were at least "
                "2, so its graph lacks any branch for 1; pass the module to have that checked"
            )


def _warn(message: str) -> None:
    """Names the line that called `export`, beyond `methods` and its context manager."""
    warnings.warn(message, stacklevel=5)


def _owner_of(model: object) -> torch.nn.Module | None:
    owner = getattr(model, "__self__", model)
    return owner if isinstance(owner, torch.nn.Module) else None


@contextlib.contextmanager
def in_eval_mode(module: torch.nn.Module) -> Iterator[bool]:
    """Gives whether the mode changed. An override of `train` may do more than set the flags."""
    modes = {each: each.training for each in module.modules()}
    try:
        if any(modes.values()):
            module.eval()
        yield any(each.training != was for each, was in modes.items())
    finally:
        for each, was in modes.items():  # A parent sets its children, so it comes before them.
            if each.training != was:
                each.train(was)
                each.training = was


def as_arguments(inputs: object) -> tuple[Any, ...]:
    if inputs is None:
        return ()
    return tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)


def _capture(model: object, args: Any, kwargs: Any, dynamic: Any) -> Trace:
    if isinstance(model, ExportedProgram | str | os.PathLike):
        if dynamic is not None:
            raise Error("dynamic_shapes cannot change a graph that is already exported")
        exported = model if isinstance(model, ExportedProgram) else _load(os.fspath(model))
        return Trace(exported, Decisions(), is_foreign=True)
    module = _owner_of(model)
    if module is None:
        raise Error(
            f"cannot export a {type(model).__name__}; pass an nn.Module, a method of one, an "
            "ExportedProgram, the path of a .pt2 or .tflite file, or a dict of those"
        )
    if args is None and kwargs is None:
        raise Error("exporting a module needs example_inputs")
    is_forward = model is module or model == module.forward
    standing_in = contextlib.nullcontext() if is_forward else _as_forward(module, model)
    with standing_in:
        return tracing.trace(module, as_arguments(args), kwargs, dynamic)


@contextlib.contextmanager
def _as_forward(module: torch.nn.Module, method: Any) -> Iterator[None]:
    """torch.export traces only `forward`. The method may itself call the real one."""

    @functools.wraps(method)
    def once(*args: Any, **kwargs: Any) -> Any:
        with mock.patch.object(module, "forward", real):
            return method(*args, **kwargs)

    real = module.forward
    with mock.patch.object(module, "forward", once):
        yield


def _load(path: str) -> ExportedProgram:
    import lutra.ops  # noqa: F401  The file may use them.

    try:
        with open(path, "rb") as file:
            return torch.export.load(file)
    except Exception as error:
        raise Error(f"{path}: cannot read it as a .pt2 file: {error}") from error


@functools.cache
def _decompositions() -> dict[Any, Callable[..., Any]]:
    table = torch.export.default_decompositions().materialize()
    table |= get_decompositions([getattr(torch.ops.aten, op) for op in _ALSO_DECOMPOSED.split()])
    linspace = torch.ops.aten.linspace
    for overload in ("default", "Tensor_Tensor", "Tensor_Scalar", "Scalar_Tensor"):
        table[getattr(linspace, overload)] = spellings.linspace
    return {op: decompose for op, decompose in table.items() if aten.find(op) is None}


def _functional(trace: Trace) -> Trace:
    try:
        with tracing.with_open_sizes(), trace.decisions.recording(), warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # PyTorch's, about its own code.
            exported = trace.exported.run_decompositions(dict(_decompositions()))
    except Exception as error:
        raise Error(f"PyTorch cannot decompose the graph: {provenance.cause_of(error)}") from None
    if known := interface.shape_env_of(exported):
        trace.decisions.settle(known, interface.open_tensor_sizes(exported))
    return trace._replace(exported=exported)
