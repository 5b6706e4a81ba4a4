"""torch.export, set up to keep sizes open wherever it can."""

import ast
import contextlib
import functools
import inspect
import linecache
import logging
import re
import traceback
import warnings
from collections.abc import Iterator, Sequence
from typing import Any
from unittest import mock

import sympy
import torch
import torch.fx.experimental._config
from torch import Tensor
from torch._C._dynamo import eval_frame
from torch._dynamo import convert_frame
from torch._prims_common import is_non_overlapping_and_dense_or_false
from torch.export import Dim, ExportedProgram, _patches, dynamic_shapes
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils._sympy.functions import IntTrueDiv, ToFloat

from lutra._native import Error
from lutra._torch import aliasing, branches, conditions, provenance
from lutra._torch.decisions import Decisions
from lutra._torch.interface import Trace, example_of, is_open, user_inputs
from lutra._torch.spellings import Spellings
from lutra._torch.vision import torchvision_traceable


@contextlib.contextmanager
def with_open_sizes() -> Iterator[None]:
    """Without this, PyTorch refuses any range in which a feature map could be one pixel wide, and
    fixes the length of a recurrent layer's sequence."""
    with (
        torch.fx.experimental._config.patch(backed_size_oblivious=True),  # type: ignore[attr-defined]
        _patches.register_lstm_while_loop_decomposition(),
        _patches.register_gru_while_loop_decomposition(),
    ):
        yield


@contextlib.contextmanager
def _trying() -> Iterator[None]:
    """Silences a second attempt, whose failure the user need not hear of."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with contextlib.suppress(Exception):
            yield
    finally:
        logging.disable(level)


@contextlib.contextmanager
def _without_graph_dumps() -> Iterator[None]:
    """A trace that fails prints its whole graph so far, and logs the error with a stack."""
    names = (
        "fx.experimental.recording",
        "fx.experimental.symbolic_shapes",
        "_subclasses.fake_tensor",
    )
    logs = [logging.getLogger(f"torch.{name}") for name in names]
    with contextlib.ExitStack() as quiet:
        quiet.enter_context(mock.patch("torch.export._trace.print", create=True))
        for log in logs:
            quiet.enter_context(mock.patch.object(log, "disabled", True))
        yield


def trace(module: torch.nn.Module, args: Any, kwargs: Any, dynamic: Any) -> Trace:
    """What the trace assumes of open sizes is recorded, and the program checks it."""
    attempt = functools.partial(_attempt, module, args, kwargs, dynamic)
    decisions = Decisions()
    try:
        traced = attempt(decisions)
    except Error:
        raise
    except Exception as error:
        # Each remedy can follow some uses of an open size that the first attempt cannot.
        remedies = [{"widens": True}, {"strict": True}, {"defers_guards": False}] if dynamic else []
        if isinstance(error, GuardOnDataDependentSymNode):
            remedies = [{"trusts_asserts": True}, *([{"bounds_slices": True}] if dynamic else [])]
        for remedy in remedies:
            with _trying():
                return attempt(Decisions(), **remedy)
        raise _explain(error, decisions) from None
    if any(map(_fixes_a_rounded_size, decisions.guarded)):
        # Only the strict tracer sees through Python's int(height * 0.5).
        with _trying():
            return attempt(Decisions(), strict=True)
    if decisions.was_misled:
        with _trying():
            return attempt(Decisions(), widens=True)
    return traced


def _fixes_a_rounded_size(condition: Any) -> bool:
    return isinstance(condition, sympy.Eq) and condition.has(ToFloat, IntTrueDiv)


def _explain(error: Exception, decisions: Decisions) -> Error:
    is_about_ranges = re.search("Constraints violated|Received user-specified", str(error))
    if is_about_ranges and (limits := conditions.describe(decisions.kept())):
        return Error(
            f"the module's trace holds only for some of the declared sizes, where:\n{limits}\n"
            "Narrow dynamic_shapes to those, or export an example of the other sizes"
        )
    cause = provenance.cause_of(error)
    if isinstance(error, GuardOnDataDependentSymNode):
        cause = (
            f"Python needs a value that depends on data ({error.cond}). Use torch.where, "
            "torch.cond or torch.while_loop, or state what always holds with torch._check"
        )
    return Error(f"torch.export cannot trace the module{_place_of(error)}: {cause}")


def _attempt(
    module: torch.nn.Module,
    args: Any,
    kwargs: Any,
    dynamic: Any,
    decisions: Decisions,
    *,
    strict: bool = False,
    defers_guards: bool = True,
    widens: bool = False,
    trusts_asserts: bool = False,
    bounds_slices: bool = False,
) -> Trace:
    thin = _thin_axes(module, args, kwargs, dynamic) if widens else {}
    if widens and not any(thin.values()):
        raise Error("there is nothing to widen")

    def export(decisions: Decisions, layout: torch.memory_format) -> Trace:
        _forget_nested_traces()
        copies = tree_map_only(
            Tensor, lambda x: _copy(x, thin.get(id(x), ()), layout), (args, kwargs)
        )
        with (
            with_open_sizes(),
            decisions.recording(),
            torch.no_grad(),
            contextlib.nullcontext() if strict else Spellings(bounds_slices),
            _asserts_as_checks() if trusts_asserts else contextlib.nullcontext(),
            torchvision_traceable(),
            _without_graph_dumps(),
            warnings.catch_warnings(),
        ):
            # PyTorch's own recurrent layers set these off.
            warnings.filterwarnings("ignore", ".*(_flat_weights|_check_is_size|LeafSpec)")
            exported = torch.export.export(
                module,
                *copies,
                dynamic_shapes=dynamic,
                strict=strict,
                prefer_deferred_runtime_asserts_over_guards=defers_guards,
            )
        return Trace(exported, decisions)

    def try_export(decisions: Decisions) -> Trace | None:
        with _trying():
            return export(decisions, layout)
        return None

    layout = torch.contiguous_format
    traced = export(decisions, layout)
    examples = tree_leaves((args, kwargs or {}))
    if _depends_on_layout(traced.exported, examples):
        layout = torch.preserve_format
        traced = export(Decisions(), layout)
    branches.drop_idle(traced, try_export)
    for side, node in aliasing.sides_that_decide_a_copy(traced.exported.graph):
        place = provenance.place_of(node)
        traced.decisions.require(sympy.Ne(side.node.expr, 1), side.node.shape_env, place)
    if _rules_out(traced, examples):
        limits = conditions.describe(traced.decisions.kept())
        raise Error(f"the module's trace does not hold for the example, but only where:\n{limits}")
    return traced


def _forget_nested_traces() -> None:
    """PyTorch caches traces of `cond` and loops, and would test their guards on the next trace."""
    for reference in convert_frame.input_codes.seen:
        code = reference()
        if code is not None and "_higher_order_ops" in code.co_filename:
            eval_frame.reset_code(code)


def _depends_on_layout(exported: ExportedProgram, examples: Sequence[Any]) -> bool:
    """Whether `as_strided` may read an example that is not laid out as its plain copy is."""
    nodes = [
        node
        for part in exported.graph_module.modules()
        if isinstance(part, torch.fx.GraphModule)
        for node in part.graph.nodes
    ]
    if not any(str(node.target).startswith("aten.as_strided") for node in nodes):
        return False
    tensors = {
        node: example
        for node, example in zip(user_inputs(exported), examples, strict=True)
        if isinstance(example, Tensor)
    }
    for node, example in tensors.items():
        if example.storage_offset() != 0 or not is_non_overlapping_and_dense_or_false(example):
            raise Error(
                f"as_strided reads memory, and the example of '{node.target}' is only a part of "
                "some; pass a clone of it"
            )
    return not all(example.is_contiguous() for example in tensors.values())


def _rules_out(traced: Trace, examples: Sequence[Any]) -> bool:
    """Whether the trace, which may be of wider copies, fails to hold for the examples."""
    values = {
        str(size.node.expr): given
        for node, example in zip(user_inputs(traced.exported), examples, strict=True)
        if isinstance(example, Tensor)
        for size, given in zip(example_of(node).shape, example.shape, strict=True)
        if is_open(size)
    }
    return any(each.rules_out(values) for each in traced.decisions.kept())


def _place_of(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if provenance.is_users(frame.filename)]
    if not own:
        return ""
    code = f" ({own[-1].line})" if own[-1].line else ""
    return f" at {own[-1].filename}:{own[-1].lineno}{code}"


def _copy(example: Tensor, doubled: Sequence[int], layout: torch.memory_format) -> Tensor:
    """The trace would take a tensor that is given twice for one input, and note its strides."""
    sizes = [2 if axis in doubled else -1 for axis in range(example.ndim)]
    return example.detach().expand(sizes).clone(memory_format=layout)


def _thin_axes(
    module: torch.nn.Module, args: Any, kwargs: Any, dynamic: Any
) -> dict[int, list[int]]:
    """The open axes of size one, which can mislead the trace, by each example's id."""
    thin = {}

    def note(_: object, example: object, spec: Any) -> None:
        if isinstance(example, Tensor) and spec:
            dims = spec.items() if isinstance(spec, dict) else enumerate(spec)
            fixed = (None, 1, Dim.AUTO, Dim.STATIC)
            thin[id(example)] = [
                at for at, dim in dims if dim not in fixed and example.shape[at] == 1
            ]

    named = dynamic_shapes._combine_args(module, args, kwargs)
    examples = named if isinstance(dynamic, dict) else type(dynamic)(named.values())
    dynamic_shapes._tree_map_with_path(note, examples, dynamic, tree_name="inputs")
    return thin


@contextlib.contextmanager
def _asserts_as_checks() -> Iterator[None]:
    """Lets a plain `assert` on a size that is read from a tensor act as `torch._check`."""
    decide: Any = torch.SymBool.__bool__

    def decide_or_assume(condition: torch.SymBool) -> bool:
        try:
            return bool(decide(condition))
        except GuardOnDataDependentSymNode:
            caller = inspect.stack(0)[1]
            if not _is_plain_assert(caller.filename, caller.lineno):
                raise
        torch._check(condition)
        return True

    with mock.patch.object(torch.SymBool, "__bool__", decide_or_assume):
        yield


def _is_plain_assert(filename: str, line: int) -> bool:
    """Whether the line is in the test of an `assert` that needs every part of it to be true."""
    for node in ast.walk(ast.parse("".join(linecache.getlines(filename)))):
        if isinstance(node, ast.Assert) and node.lineno <= line <= (node.end_lineno or 0):
            is_conjunction = isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.And)
            parts = getattr(node.test, "values", []) if is_conjunction else [node.test]
            return all(isinstance(part, ast.Compare) for part in parts)
    return False
