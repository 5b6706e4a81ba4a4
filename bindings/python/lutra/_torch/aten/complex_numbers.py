"""Complex tensors, which a program holds as their real and imaginary parts."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from torch.utils._pytree import tree_leaves, tree_map_only

from lutra._native import Error
from lutra._torch.aten.registry import TRANSLATIONS, Call, Translation, translates
from lutra._torch.graph import Graph, Operand, Value


class Complex:
    """It makes each of its two forms only when that is read."""

    def __init__(self, *given: Value) -> None:
        """Takes the two parts, or one tensor that has them along its last axis."""
        self._given = given

    @functools.cached_property
    def joined(self) -> Value:
        if len(self._given) == 1:
            return self._given[0]
        return self._given[0].graph.concat([each.unsqueeze([-1]) for each in self._given], -1)

    @functools.cached_property
    def parts(self) -> Sequence[Value]:
        if len(self._given) == 2:
            return self._given
        return [self.joined.take(-1, 0), self.joined.take(-1, 1)]


def _parts_of(graph: Graph, operand: Any, dtype: str) -> Sequence[Any]:
    """A real operand has None for its imaginary part."""
    if isinstance(operand, Complex):
        return [each.to(dtype) for each in operand.parts]
    if isinstance(operand, complex):
        return [graph.tensor(each, dtype) for each in (operand.real, operand.imag)]
    return [graph.tensor(operand, dtype), None]


def _each_part(name: str, call: Call, *arguments: Any) -> Any:
    """For an operator that is linear in all its tensors together."""

    def part(which: int, operand: Any) -> Value:
        if isinstance(operand, Complex):
            return operand.parts[which]
        is_zero = which == 1 and operand.is_float
        return call.graph.full(operand.sizes(), 0, operand.dtype) if is_zero else operand

    real, imaginary = (
        TRANSLATIONS[name](
            call, *tree_map_only((Complex, Value), functools.partial(part, which), arguments)
        )
        for which in (0, 1)
    )
    if isinstance(real, Value):
        return Complex(real.to(call.dtype), imaginary.to(call.dtype))
    return [Complex(*pair) for pair in zip(real, imaginary, strict=True)]


def _product(multiply: Callable[[Value, Value], Value], call: Call, a: Any, b: Any) -> Complex:
    (p, q), (r, s) = (_parts_of(call.graph, each, call.dtype) for each in (a, b))
    if q is None or s is None:
        return Complex(multiply(p, r), multiply(p, s) if q is None else multiply(q, r))
    return Complex(multiply(p, r) - multiply(q, s), multiply(p, s) + multiply(q, r))


def _sum(sign: int, call: Call, a: Any, b: Any, alpha: Any) -> Complex:
    if alpha * sign != 1:
        b = _product(Value.__mul__, call, b, complex(alpha * sign))
    (p, q), (r, s) = (_parts_of(call.graph, each, call.dtype) for each in (a, b))
    real = p + r
    imaginary = (s if q is None else q) if q is None or s is None else q + s
    return Complex(real, imaginary.expand(real.sizes()))


def _quotient(call: Call, a: Any, b: Any) -> Complex:
    r, s = _parts_of(call.graph, b, call.dtype)
    if s is None:
        return Complex(*(each.to(call.dtype) / r for each in a.parts))
    square = r * r + s * s
    return _product(Value.__mul__, call, a, Complex(r / square, -s / square))


def _einsum(call: Call, equation: str, operands: Sequence[Any], _path: object) -> Complex:
    if len(operands) != 2:
        raise Error("it takes two complex operands")
    return _product(lambda a, b: a.apply("Einsum", b, equation=equation), call, *operands)


def _magnitude(_: Call, z: Complex) -> Value:
    real, imaginary = z.parts
    return (real * real + imaginary * imaginary).apply("Sqrt")


def _polar(_: Call, length: Value, angle: Value) -> Complex:
    return Complex(length * angle.apply("Cos"), length * angle.apply("Sin"))


def _conjugate(_: Call, z: Complex) -> Complex:
    return Complex(z.parts[0], -z.parts[1])


def _from_parts(_: Call, real: Value, imaginary: Value) -> Complex:
    if None not in real.shape and real.shape == imaginary.shape:
        return Complex(real, imaginary)
    real = real.expand(imaginary.sizes())
    return Complex(real, imaginary.expand(real.sizes()))


def _convert(call: Call, x: "Complex | Value") -> "Complex | Value":
    real, imaginary = _parts_of(call.graph, x, call.dtype)
    if not call.example.is_complex():
        return real  # type: ignore[no-any-return]
    return Complex(real, imaginary or call.graph.full(real.sizes(), 0, call.dtype))


def _full(call: Call, sizes: Sequence[Any], number: Any) -> Complex:
    parts = complex(number).real, complex(number).imag
    return Complex(*(call.graph.full(sizes, each, call.dtype) for each in parts))


def _pad(call: Call, z: Complex, amounts: Sequence[Any], value: Operand = 0) -> Any:
    if value != 0:
        raise Error("a complex tensor can be padded only with zeros")
    return _each_part("aten::constant_pad_nd", call, z, amounts, value)


_LINEAR = """
    alias cat clone copy expand flip index.Tensor index_select lift_fresh_copy mean.dim neg permute
    repeat roll select.int select_scatter slice.Tensor slice_scatter split_with_sizes squeeze.dims
    stack sum.dim_IntList unsqueeze view _unsafe_view
"""
_ON_COMPLEX: dict[str, Translation] = {
    **{name: functools.partial(_each_part, f"aten::{name}") for name in _LINEAR.split()},
    **dict.fromkeys(("mul.Tensor", "mul.Scalar"), functools.partial(_product, Value.__mul__)),
    **dict.fromkeys(
        ("matmul", "mm", "bmm"), functools.partial(_product, lambda a, b: a.apply("MatMul", b))
    ),
    **dict.fromkeys(("add.Tensor", "add.Scalar"), functools.partial(_sum, 1)),
    **dict.fromkeys(("sub.Tensor", "sub.Scalar"), functools.partial(_sum, -1)),
    **dict.fromkeys(("div.Tensor", "div.Scalar"), _quotient),
    **dict.fromkeys(("_conj", "_conj_physical"), _conjugate),
    "_assert_tensor_metadata": lambda *_: None,
    "_to_copy": _convert,
    "abs": _magnitude,
    "angle": lambda call, z: TRANSLATIONS["aten::atan2"](call, *reversed(z.parts)),
    "constant_pad_nd": _pad,
    "einsum": _einsum,
    "exp": lambda call, z: _polar(call, z.parts[0].apply("Exp"), z.parts[1]),
    "full": _full,
    "full_like": lambda call, z, number: _full(
        call, _parts_of(call.graph, z, call.dtype)[0].sizes(), number
    ),
    "sym_size.int": lambda _, z, dim: z.parts[0].size(dim),
}
# These have no form on real tensors alone.
_ALWAYS_COMPLEX = [
    "complex",
    "polar",
    "view_as_complex",
    "view_as_real",
    "_fft_c2c",
    "_fft_c2r",
    "_fft_r2c",
]

translates("complex")(_from_parts)
translates("polar")(_polar)
translates("view_as_complex")(lambda _, x: Complex(x))
translates("view_as_real")(lambda _, z: z.joined)


def adapt(name: str, plain: Translation | None, example: Any, arguments: Any) -> Translation | None:
    """An operator's translation, which is another if it takes or gives a complex tensor."""
    short = name.removeprefix("aten::")
    is_complex = any(isinstance(each, Complex) for each in tree_leaves(arguments)) or (
        hasattr(example, "is_complex") and example.is_complex()
    )
    if not is_complex or short in _ALWAYS_COMPLEX:
        return plain
    if short not in _ON_COMPLEX:
        raise Error("it is not supported on complex tensors; use their .real and .imag")
    return _ON_COMPLEX[short]
