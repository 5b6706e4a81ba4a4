"""Walks an exported graph, and hands each node to its translation."""

import functools
import operator
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch._ops import OpOverload
from torch.export.graph_signature import InputKind
from torch.fx import Node
from torch.fx.node import map_aggregate, map_arg
from torch.utils._pytree import tree_leaves

from lutra import _native
from lutra._native import Error
from lutra._signature import UNBOUNDED
from lutra._torch import aten, blocks, buffers, interface, provenance, symbols
from lutra._torch.aten import complex_numbers
from lutra._torch.aten.complex_numbers import Complex
from lutra._torch.aten.registry import Call
from lutra._torch.graph import Graph, Symbol, Value, held_as
from lutra._torch.guards import Guards, require
from lutra._torch.interface import Trace, example_of, is_open

_NUMBERS = (torch.SymInt, torch.SymFloat, torch.SymBool)


class _UpstreamFaultError(Exception):
    """A node reads one that was refused. That fault is already on the list."""


def translate(method: str, trace: Trace, options: _native.Options) -> _native.Graph:
    exported = trace.exported
    inputs = list(filter(interface.is_variable, interface.user_inputs(exported)))
    outputs = interface.user_outputs(exported, [str(node.target) for node in inputs])
    changed = buffers.changed(exported)
    outputs |= {buffer.ports[1]: buffer.next for buffer in changed}
    assembler = _native.Assembler(
        method,
        [interface.declare_input(trace, node, str(node.target)) for node in inputs]
        + [interface.declare_input(trace, each.placeholder, each.ports[0]) for each in changed],
        [interface.declare_output(name, leaf) for name, leaf in outputs.items()],
        options,
    )
    for buffer in changed:
        dtype = getattr(torch, interface.outer_dtype(buffer.first.dtype))
        assembler.keep(*buffer.ports, buffer.first.to(dtype).contiguous().numpy(force=True))
    inputs += [buffer.placeholder for buffer in changed]
    translator = _Translator(trace, Graph(assembler), inputs)
    translator.run(exported.graph)
    results = [translator.output(leaf) for leaf in outputs.values()]
    translator.faults.refuse_if_any(method)
    return assembler.finish([result.number for result in results if result is not None])


def _checks_of_storage(graph: torch.fx.Graph) -> set[Node]:
    """The nodes that only assert where a view lies in memory, as after a slice at an open start."""
    readers: set[Node] = set()
    for node in graph.nodes:
        is_source = str(node.target) in ("aten.sym_storage_offset.default", "aten.sym_stride.int")
        if is_source or readers.intersection(node.all_input_nodes):
            readers.add(node)
    checks: set[Node] = set()
    for node in reversed(graph.nodes):
        is_assertion = str(node.target) == "aten._assert_scalar.default"
        is_number = isinstance(example_of(node), (*_NUMBERS, int))
        if node in readers and (is_assertion or is_number) and checks.issuperset(node.users):
            checks.add(node)
    return checks


class _Translator:
    def __init__(self, trace: Trace, graph: Graph, inputs: Sequence[Node]) -> None:
        exported = trace.exported
        self.faults = provenance.Faults()
        self._graph = graph
        self._values: dict[Node, Any] = {}
        # The condition of the branch that is being translated, if any.
        self._condition: Value | None = None

        for node, number in zip(inputs, graph.assembler.inputs(), strict=True):
            value = Value(graph, number)
            example = example_of(node)
            is_tensor = isinstance(example, torch.Tensor)
            self._values[node] = (
                value.to(held_as(example.dtype)) if is_tensor else Symbol.read(value)
            )
        self._guards = Guards(trace, dict(self._values))
        self._values |= self._guards.check_inputs(graph.assembler.tied_inputs())

        stored = {**exported.state_dict, **exported.constants}
        signature = exported.graph_signature
        placeholders = exported.graph.find_nodes(op="placeholder")
        for node, spec in zip(placeholders, signature.input_specs, strict=True):
            if spec.kind == InputKind.USER_INPUT or node in self._values:
                self._values.setdefault(node, example_of(node))
            elif node.users and isinstance(weight := stored.get(str(spec.target)), torch.Tensor):
                try:
                    self._values[node] = self._constant(weight)
                except Error as error:
                    self.faults.add_general(f"weight '{spec.target}': {error}")

    def _constant(self, tensor: torch.Tensor) -> Any:
        if tensor.is_complex():
            return Complex(self._graph.weight(torch.view_as_real(tensor.resolve_conj())))
        return self._graph.weight(tensor)

    def run(self, graph: torch.fx.Graph) -> None:
        about_storage = _checks_of_storage(graph)
        for node in graph.nodes:
            if node in about_storage:
                continue
            if node.op == "get_attr":
                self._values[node] = operator.attrgetter(node.target)(graph.owning_module)
            elif node.op == "call_function":
                self._graph.assembler.name_nodes(provenance.name_of(node))
                try:
                    self._values[node] = self._translate(node)
                except _UpstreamFaultError:
                    self._add_placeholders(node)
                except Error as error:
                    self.faults.add(node, str(error))
                    self._add_placeholders(node)

    def output(self, leaf: Any) -> Value | None:
        """An output's value, or None if its node was refused."""
        result = self._values.get(leaf) if isinstance(leaf, Node) else leaf
        if isinstance(result, Complex):
            self.faults.add(leaf, "an output cannot be complex; return torch.view_as_real of it")
            return None
        if isinstance(result, Symbol):
            return result.to_vector().squeeze([0])
        if isinstance(result, int | float):
            return self._graph.weight(torch.tensor(result))
        if result is None and not self.faults:
            self.faults.add(leaf, "this output of it is not supported")
        return result

    def _read(self, node: Node) -> Any:
        if node not in self._values:
            if not self.faults:
                raise Error(f"its input '{node.target}' is not a tensor or a number")
            raise _UpstreamFaultError
        return self._values[node]

    def _translate(self, node: Node) -> Any:
        example = example_of(node)
        if isinstance(example, _NUMBERS) and not is_open(example) and example.node.hint is not None:
            return example.node.hint
        if isinstance(node.target, OpOverload):
            if str(node.target) == "aten._assert_scalar.default":
                return self._check(node)
            return self._translate_operator(node, node.target, node.args)
        name = getattr(node.target, "__name__", "").removeprefix("_")
        if name == "with_effects" and isinstance(op := node.args[1], OpOverload):
            # A token comes first, and orders the operators that print or raise.
            return [(), self._translate_operator(node, op, node.args[2:])]
        if name not in ("getitem", "cond", "while_loop", *symbols.FUNCTIONS):
            raise Error("unsupported operator")
        args = map_arg(node.args, self._read)
        if name == "getitem":
            return self._pick(node, *args)
        control = {"cond": self._branch, "while_loop": self._loop}
        return control[name](node, *args) if name in control else symbols.FUNCTIONS[name](*args)

    def _pick(self, node: Node, results: Any, position: Any) -> Any:
        if node.users and (position >= len(results) or results[position] is None):
            self.faults.add(node.all_input_nodes[0], f"its output {position} is not supported")
            raise _UpstreamFaultError
        return results[position] if node.users else None

    def _translate_operator(self, node: Node, op: OpOverload, given: Any) -> Any:
        known = map_arg((given, node.kwargs), self._values.get)
        translation = complex_numbers.adapt(op.name(), aten.find(op), example_of(node), known)
        if translation is None:
            return self._compute_ahead(op, given, node.kwargs)
        args, kwargs = map_arg((given, node.kwargs), self._read)
        call = Call(self._graph, node, functools.partial(self._require, node), self._read)
        result = translation(call, *aten.arguments(op, args, kwargs))
        return self._conform(result, example_of(node), op.namespace == "quantized_decomposed")

    def _compute_ahead(self, op: OpOverload, args: Any, kwargs: Any) -> Any:
        """PyTorch can run any operator whose inputs are all constants."""

        def elements_of(source: Node) -> Any:
            value = self._values.get(source)
            if isinstance(value, int | float):
                return value
            if not isinstance(value, Value) or not value.is_constant:
                raise Error("unsupported operator")
            array = self._graph.assembler.elements(value.number)
            return torch.as_tensor(array).to(example_of(source).dtype)

        if torch.Tag.nondeterministic_seeded in op.tags:
            raise Error("its kind of randomness is not supported; make it from rand or randn")
        args, kwargs = map_arg((args, kwargs), elements_of)
        try:
            results: Any = op(*args, **kwargs)
        except RuntimeError as error:
            raise Error(str(error)) from None
        return map_aggregate(
            tuple(results) if isinstance(results, tuple) else results,
            lambda each: self._constant(each) if isinstance(each, torch.Tensor) else each,
        )

    def _conform(self, result: Any, example: Any, is_quantizer: bool = False) -> Any:
        """Gives a result PyTorch's dtype, and refuses one that would not have its shape."""
        if isinstance(result, list | tuple):
            return [self._conform(*pair) for pair in zip(result, example, strict=False)]
        if not isinstance(result, Value) or not isinstance(example, torch.Tensor):
            return result
        differs = (
            size is not None and not is_open(expected) and size != int(expected)
            for size, expected in zip(result.shape, example.shape, strict=False)
        )
        if result.rank != example.ndim or any(differs):
            raise Error(f"these arguments would give {result.shape}, not {list(example.shape)}")
        # A quantizer's 16-bit codes stay int32, on their way to a dequantize.
        is_code = example.dtype in (torch.int16, torch.uint16) and is_quantizer
        return result if is_code else result.to(held_as(example.dtype))

    def _check(self, node: Node) -> None:
        source: Any = node.args[0]
        example = example_of(source)
        condition = example.node._expr if isinstance(example, torch.SymBool) else example
        if self._guards.needs_check(condition):
            holds = self._read(source) if isinstance(source, Node) else source
            # PyTorch simplifies an equality to True, once it has assumed it.
            text = self._guards.describe(condition) if is_open(example) else "a check"
            self._require(node, holds, text)

    def _require(self, node: Node, condition: "bool | Symbol", description: str) -> None:
        if source := provenance.source_of(node):
            description += f" in {Path(source[0]).name}:{source[1]}"
        if condition is False and self._condition is not None:
            # The branch fails only if it is taken.
            condition = Symbol(self._condition.reshape([1])) & False
        require(condition, description)

    def _inline(self, body: Any, operands: Sequence[Any]) -> list[Any]:
        self._values.update(zip(body.graph.find_nodes(op="placeholder"), operands, strict=True))
        self.run(body.graph)
        return tree_leaves(map_arg(body.graph.output_node().args[0], self._read))

    def _branch(
        self, node: Node, test: Any, if_true: Any, if_false: Any, operands: Any
    ) -> list[Any]:
        if not isinstance(test, Value | Symbol):
            return self._inline(if_true if test else if_false, operands)
        examples = tree_leaves(example_of(node))
        condition = self._graph.tensor(test, "bool")

        def side(body: Any) -> list[int]:
            return blocks.pack(self._graph, self._inline(body, operands), examples)

        outer, self._condition = self._condition, condition
        try:
            sides = (functools.partial(side, body) for body in (if_true, if_false))
            numbers = self._graph.assembler.branch(condition.number, *sides)
        finally:
            self._condition = outer
        return blocks.unpack(self._graph, numbers, examples)

    def _loop(self, node: Node, test: Any, body: Any, first: Any, others: Any) -> list[Any]:
        examples = tree_leaves(example_of(node))

        def goes_on(carried: Sequence[Any]) -> int:
            return self._graph.tensor(self._inline(test, [*carried, *others])[0], "bool").number

        def iterate(numbers: Sequence[int]) -> list[int]:
            carried = self._inline(body, [*blocks.unpack(self._graph, numbers, examples), *others])
            return [*blocks.pack(self._graph, carried, examples), goes_on(carried)]

        start = blocks.pack(self._graph, first, examples)
        numbers = self._graph.assembler.loop(goes_on(first), start, iterate)
        return blocks.unpack(self._graph, numbers, examples)

    def _add_placeholders(self, node: Node) -> None:
        """Gives a refused node placeholder results, so that later nodes are checked too."""

        def like(example: Any) -> Any:
            if not isinstance(example, torch.Tensor):
                raise Error("only a tensor can be stood in for")
            lows = [0 if is_open(size) else int(size) for size in example.shape]
            highs = [UNBOUNDED if is_open(size) else int(size) for size in example.shape]
            declared = _native.declare(node.name, interface.outer_dtype(example.dtype), lows, highs)
            value = Value(self._graph, self._graph.assembler.placeholder(declared))
            return value.to(held_as(example.dtype))

        example = example_of(node)
        try:
            is_several = isinstance(example, list | tuple)
            self._values[node] = list(map(like, example)) if is_several else like(example)
        except Error:
            self._values.pop(node, None)
