"""Inverses, solutions and determinants of small matrices."""

from typing import Any

from torch._ops import OpOverload

from lutra._torch.aten.registry import Call, translates
from lutra._torch.graph import Value


def _solve(call: Call, a: Value, b: Value | None, checks: bool = False) -> list[Value]:
    """Gives the solution, and the code that is zero unless the matrix is singular."""
    readers = (reader for item in call.node.users for reader in item.users)
    is_checked = any(
        isinstance(each, OpOverload) and each.name() == "aten::_linalg_check_errors"
        for reader in readers
        for each in (reader.target, *reader.args)
    )
    x = call.graph.add("torch.Solve", a, b, checks=checks or is_checked)
    return [x, a.to("float64").apply("Det").equals(0)]


def _transposed(x: Value) -> Value:
    return x.permute([*range(x.rank - 2), x.rank - 1, x.rank - 2])


@translates("linalg_inv_ex")
def invert(call: Call, a: Value, checks: bool) -> list[Value]:
    return _solve(call, a, None, checks)


@translates("_linalg_solve_ex")
def solve(call: Call, a: Value, b: Value, left: bool, checks: bool) -> list[Any]:
    if len(call.shape) < a.rank:  # The right side is a vector, or a batch of them.
        x, code = _solve(call, a if left else _transposed(a), b.unsqueeze([-1]), checks)
        return [x.squeeze([-1]), None, None, code]
    if left:
        x, code = _solve(call, a, b, checks)
    else:
        x, code = _solve(call, _transposed(a), _transposed(b), checks)
    return [x if left else _transposed(x), None, None, code]


@translates("_linalg_check_errors")
def check_errors(_: Call, _code: Value, _name: str, _is_matrix: bool) -> None:
    """The node that solves has made this check."""


@translates("_linalg_det")
def determinant(_: Call, a: Value) -> list[Any]:
    return [a.apply("Det"), None, None]


@translates("_linalg_slogdet")
def log_determinant(_: Call, a: Value) -> list[Any]:
    """Double precision holds a product that float32 would overflow."""
    product = a.to("float64").apply("Det")
    return [product.apply("Sign"), product.apply("Abs").apply("Log"), None, None]
