"""What a trace assumed of its inputs' sizes, as checks in the program."""

import ast
import functools
import itertools
import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.fx import Node
from torch.utils._sympy.printers import PythonPrinter

from lutra._native import Error
from lutra._torch import interface, symbols
from lutra._torch.graph import Value
from lutra._torch.interface import example_of, is_open
from lutra._torch.symbols import Int, Symbol

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.Mod: "mod",
    ast.FloorDiv: "floordiv",
    ast.Pow: "pow",
    ast.USub: "neg",
    ast.Not: "sym_not",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.And: "and_",
    ast.Or: "or_",
}
_ALIASES = {"max": "sym_max", "min": "sym_min", "float": "sym_float", "int": "sym_int"}
# As in L['x'].size()[2] or L['sizes'][0].
_SOURCE = re.compile(r"L((?:\[[^\]]+\]|\.(?!size\()\w+)+)(?:\.size\(\)\[(\d+)\])?")


def require(condition: "bool | Symbol", description: str) -> None:
    if isinstance(condition, Symbol):
        condition.require(description)
    elif not condition:
        raise Error(f"{description} cannot hold")


def assumptions_of(exported: ExportedProgram) -> list[Any]:
    """As SymPy conditions. PyTorch makes assertion nodes of only some."""
    for example in map(example_of, interface.user_inputs(exported)):
        for size in filter(is_open, getattr(example, "shape", [example])):
            known = size.node.shape_env
            deferred = itertools.chain(*known.deferred_runtime_asserts.values())
            return list(dict.fromkeys(each.expr for each in (*known.guards, *deferred)))
    return []


class Guards:
    def __init__(self, exported: ExportedProgram, inputs: Mapping[Node, "Value | Symbol"]) -> None:
        self._exported = exported
        self._inputs = inputs
        # By the name of PyTorch's symbol: its value, and how to speak of it.
        self._symbols: dict[str, Int] = {}
        self._labels: dict[str, str] = {}
        self._settled: set[Any] = {
            # torchvision declares that at least two boxes are kept, which is not so.
            example_of(node).shape[0].node.expr >= sympy.Integer(2)
            for node in exported.graph.nodes
            if str(node.target) == "torchvision.nms.default"
        }
        self._tensor_sizes = {
            size.node.expr
            for node in exported.graph.nodes
            if isinstance(example_of(node), torch.Tensor)
            for size in example_of(node).shape
            if is_open(size)
        }

    def check_inputs(self) -> None:
        """A file holds the range of each size. This adds how sizes relate, and other guards."""
        sizes: list[tuple[Any, Int, str]] = []
        for node, value in self._inputs.items():
            if isinstance(value, Symbol):
                sizes.append((example_of(node).node.expr, value, str(node.target)))
                self._check_range(value, node)
                continue
            for axis, size in enumerate(example_of(node).shape):
                if is_open(size):
                    sizes.append((size.node.expr, value.size(axis), f"{node.target}.shape[{axis}]"))
        for expression, size, label in sorted(sizes, key=lambda each: not each[0].is_Symbol):
            self._relate(expression, size, label)
        for condition in assumptions_of(self._exported):
            if self._is_of_inputs(condition) and self.needs_check(condition):
                self._check_code(PythonPrinter().doprint(condition))
                self._settled.add(condition)
        # These are all that a .pt2 file keeps.
        for code in getattr(self._exported, "_guards_code", []):
            if "stride()" not in code and "storage_offset()" not in code:
                self._check_code(_SOURCE.sub(self._bind_source, code))

    def _check_range(self, value: Symbol, node: Node) -> None:
        low, high = interface.range_of(self._exported, example_of(node))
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
            warnings.warn(f"the program does not check that {label} is {expression}", stacklevel=1)
            return
        if step != 1:
            remainder = int(offset % step)
            require(symbols.equal(size % int(step), remainder), f"{label} % {step} == {remainder}")
        if expression != root:
            size, label = (size - int(offset)) // int(step), f"(({label} - {offset}) // {step})"
        self._symbols[root.name], self._labels[root.name] = size, label

    def _bind_source(self, source: re.Match[str]) -> str:
        """Gives a name to a size that a guard reads."""
        path = "_".join(re.findall(r"\w+", source[1])).lower()
        for position, node in enumerate(interface.user_inputs(self._exported)):
            value = self._inputs.get(node)
            if value is not None and path in (str(node.target).lower(), f"flat_args_{position}"):
                name = f"input_{position}_{source[2]}"
                if isinstance(value, Symbol):
                    self._symbols[name], self._labels[name] = value, str(node.target)
                elif source[2] is not None:
                    self._symbols[name] = value.size(int(source[2]))
                    self._labels[name] = f"{node.target}.shape[{source[2]}]"
                return name
        return source[0]

    def _check_code(self, code: str) -> None:
        try:
            condition = self._evaluate(ast.parse(code, mode="eval").body)
        except (KeyError, SyntaxError):
            warnings.warn(f"the program does not check {self.describe(code)}", stacklevel=1)
        else:
            require(condition, self.describe(code))

    def _evaluate(self, tree: ast.expr) -> Any:
        def apply(name: str, *operands: ast.expr) -> Any:
            function: Callable[..., Any] = symbols.FUNCTIONS[_ALIASES.get(name, name)]
            values = [self._evaluate(operand) for operand in operands]
            return functools.reduce(function, values) if len(values) > 1 else function(*values)

        match tree:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._symbols[name]
            case ast.UnaryOp(op, operand):
                return apply(_OPERATORS[type(op)], operand)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return apply(_OPERATORS[type(op)], left, right)
            case ast.Compare(left, [first, second], [middle, right]):
                lower = apply(_OPERATORS[type(first)], left, middle)
                return lower & apply(_OPERATORS[type(second)], middle, right)
            case ast.BoolOp(op, values):
                return apply(_OPERATORS[type(op)], *values)
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments):
                return apply(name.lower().lstrip("_"), *arguments)
        raise KeyError(tree)

    def describe(self, condition: object) -> str:
        """With the inputs' sizes in place of PyTorch's symbols."""
        if isinstance(condition, sympy.Rel):
            condition = f"{condition.lhs} {condition.rel_op} {condition.rhs}"
        return re.sub(r"\w+", lambda word: self._labels.get(word[0], word[0]), str(condition))

    def needs_check(self, condition: Any) -> bool:
        return condition not in self._settled and not self._only_excludes_thin_tensors(condition)

    def _is_of_inputs(self, condition: Any) -> bool:
        return all(symbol.name in self._symbols for symbol in condition.free_symbols)

    def _only_excludes_thin_tensors(self, condition: Any) -> bool:
        """Whether it says no more than that some tensor's side is neither zero nor one.

        PyTorch assumes that wherever it works out strides, which a program does not have.
        """
        if not isinstance(condition, sympy.Rel) or not self._is_of_inputs(condition):
            return False
        if isinstance(condition, sympy.Eq):
            return any(
                side.func.__name__ == "Max"
                and set(side.args) == {sympy.S.One, other}
                and self._is_product_of_sizes(other)
                for side, other in (condition.args, condition.args[::-1])
            )
        if condition.lhs.is_number:
            condition = condition.reversed
        limits = {"!=": (0, 1), ">": (0, 1), ">=": (1, 2)}.get(condition.rel_op, ())
        return condition.rhs in limits and self._is_product_of_sizes(condition.lhs)

    def _is_product_of_sizes(self, expression: Any) -> bool:
        factors = (
            factor.as_base_exp()[0] for factor in sympy.Mul.make_args(sympy.factor(expression))
        )
        return expression in self._tensor_sizes or all(
            factor in self._tensor_sizes or (factor.is_Integer and factor > 0) for factor in factors
        )
