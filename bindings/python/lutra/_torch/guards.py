"""What a trace assumed of its inputs' sizes, as checks in the program."""

import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import sympy
from torch.export import ExportedProgram
from torch.fx import Node
from torch.utils._sympy.printers import PythonPrinter

from lutra._native import Error
from lutra._torch import conditions, interface, symbols
from lutra._torch.conditions import Assumption, OpenSize
from lutra._torch.graph import Int, Symbol, Value
from lutra._torch.interface import Trace, example_of, is_open

# A guard's source, such as L['x'].size()[2] or L['sizes'][0].
_SOURCE = re.compile(r"L((?:\[[^\]]+\]|\.(?!size\()\w+)+)(?:\.size\(\)\[(\d+)\])?")


def require(condition: "bool | Symbol", description: str) -> None:
    if isinstance(condition, Symbol):
        condition.require(description)
    elif not condition:
        raise Error(f"{description} cannot hold")


def _cannot_check(condition: str) -> Error:
    return Error(f"the trace holds only where {condition}, and a program cannot check that")


def _assumptions_of(trace: Trace) -> list[Any]:
    """The trace's guards, in SymPy. PyTorch makes assertion nodes of only some."""
    known = interface.shape_env_of(trace.exported)
    if known is None:
        return []
    deferred = itertools.chain(*known.deferred_runtime_asserts.values())
    made = [
        *(each.expr for each in (*known.guards, *deferred)),
        *(trace.decisions.required | trace.decisions.branches),
    ]
    # A symbol may since have been found equal to another, which is the one that the inputs have.
    current = (
        known.replace(each) for each in made if each.free_symbols <= known.backed_var_to_val.keys()
    )
    return [each for each in dict.fromkeys(current) if each is not sympy.true]


def _stored_guards(exported: ExportedProgram) -> Iterator[tuple[str, dict[str, tuple[Node, int]]]]:
    """The only guards that a .pt2 file keeps: the code, and the input and axis of each name."""
    places: dict[str, tuple[Node, int]] = {}

    def bind(source: re.Match[str]) -> str:
        path = "_".join(re.findall(r"\w+", source[1])).lower().removeprefix("kwargs_")
        for position, node in enumerate(interface.user_inputs(exported)):
            name = str(node.target).lower().removeprefix("kwargs_")
            is_named = path in (name, f"flat_args_{position}")
            if is_named and (is_open(example_of(node)) or source[2] is not None):
                name = f"input_{position}_{source[2]}"
                places[name] = node, int(source[2] or 0)
                return name
        return source[0]

    for code in getattr(exported, "_guards_code", []):
        if "stride()" not in code and "storage_offset()" not in code:
            places = {}
            yield _SOURCE.sub(bind, code), places


def describe_limits(trace: Trace) -> str:
    """The sizes in the declared ranges for which the trace does not hold, or may not, in words."""

    def open_size(node: Node, axis: int) -> OpenSize:
        size = getattr(example_of(node), "shape", [example_of(node)])[axis]
        low, high = interface.range_of(trace, size)
        example = size.node.hint if is_open(size) else None
        return OpenSize(interface.label_of(node, axis), low, high, example or max(low, 1))

    assumptions = trace.decisions.kept()
    if trace.is_foreign:
        for code, places in _stored_guards(trace.exported):
            sizes = {name: open_size(*place) for name, place in places.items()}
            assumptions.append(Assumption(code, sizes))
    return conditions.describe(assumptions)


class Guards:
    def __init__(self, trace: Trace, inputs: Mapping[Node, "Value | Symbol"]) -> None:
        self._trace = trace
        self._exported = exported = trace.exported
        self._inputs = dict(inputs)
        # The value and the label of each of PyTorch's symbols, by its name.
        self._symbols: dict[str, Int] = {}
        self._labels: dict[str, str] = {}
        self._settled: set[Any] = {
            # torchvision declares that at least two boxes are kept, which is not so.
            example_of(node).shape[0].node.expr >= sympy.Integer(2)
            for node in exported.graph.nodes
            if str(node.target) == "torchvision.nms.default"
        }

    def check_inputs(self, tied: Collection[str]) -> Mapping[Node, "Value | Symbol"]:
        """A file holds the range of each size. This adds how sizes relate, and other guards.

        Returns:
            The inputs. One that is tied to an output starts with sides of one, and is expanded to
            the sizes that the others imply.
        """
        state = [node for node in self._inputs if node.target in tied]
        self._relate_sizes([node for node in self._inputs if node not in state])
        for node in state:
            if isinstance(value := self._inputs[node], Value):
                self._inputs[node] = value.expand(list(map(self._implied, example_of(node).shape)))
        self._relate_sizes(state)
        for condition in _assumptions_of(self._trace):
            if self._is_of_inputs(condition) and self.needs_check(condition):
                self._check_code(PythonPrinter().doprint(condition))
                self._settled.add(condition)
        for code, places in _stored_guards(self._exported) if self._trace.is_foreign else ():
            for name, (node, axis) in places.items():
                value = self._inputs[node]
                self._symbols[name] = value if isinstance(value, Symbol) else value.size(axis)
                self._labels[name] = interface.label_of(node, axis)
            self._check_code(code)
        return self._inputs

    def _implied(self, size: Any) -> Any:
        if not is_open(size) or not self._is_of_inputs(size.node.expr):
            return 1
        code = PythonPrinter().doprint(size.node.expr)
        return conditions.evaluate(conditions.parse(code), self._symbols)

    def _relate_sizes(self, inputs: Sequence[Node]) -> None:
        sizes: list[tuple[Any, Int, str]] = []
        for node in inputs:
            value = self._inputs[node]
            if isinstance(value, Symbol):
                sizes.append((example_of(node).node.expr, value, str(node.target)))
                self._check_range(value, node)
                continue
            for axis, size in enumerate(example_of(node).shape):
                if is_open(size):
                    sizes.append((size.node.expr, value.size(axis), interface.label_of(node, axis)))
        for expression, size, label in sorted(sizes, key=lambda each: not each[0].is_Symbol):
            self._relate(expression, size, label)

    def _check_range(self, value: Symbol, node: Node) -> None:
        low, high = interface.range_of(self._trace, example_of(node))
        require((value >= low) & (value <= high), f"{node.target} is in its range")

    def _relate(self, expression: Any, size: Int, label: str) -> None:
        unbound = [each for each in expression.free_symbols if each.name not in self._symbols]
        if not unbound:
            self._symbols["size"], self._labels["size"] = size, label
            self._check_code(f"size == {PythonPrinter().doprint(expression)}")
            return
        # A derived dimension is step * root + offset.
        root = unbound[0]
        step, offset = expression.coeff(root), expression.subs(root, 0)
        if not (step.is_Integer and offset.is_Integer and expression == step * root + offset):
            raise _cannot_check(f"{label} == {expression}")
        if step != 1:
            remainder = int(offset % step)
            require(symbols.equal(size % int(step), remainder), f"{label} % {step} == {remainder}")
        if expression != root:
            size, label = (size - int(offset)) // int(step), f"(({label} - {offset}) // {step})"
        self._symbols[root.name], self._labels[root.name] = size, label

    def _check_code(self, code: str) -> None:
        try:
            condition = conditions.evaluate(conditions.parse(code), self._symbols)
        except (KeyError, SyntaxError):
            raise _cannot_check(self.describe(code)) from None
        require(condition, self.describe(code))

    def describe(self, condition: object) -> str:
        """A condition in words, with the inputs' sizes in place of PyTorch's symbols."""
        if isinstance(condition, sympy.Rel):
            condition = f"{condition.lhs} {condition.rel_op} {condition.rhs}"
        return conditions.with_labels(str(condition), self._labels)

    def needs_check(self, condition: Any) -> bool:
        return condition not in self._settled

    def _is_of_inputs(self, condition: Any) -> bool:
        return all(symbol.name in self._symbols for symbol in condition.free_symbols)
