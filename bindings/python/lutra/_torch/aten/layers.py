"""Convolutions, matrix products and attention."""

import math
from collections.abc import Sequence

from lutra._native import Error
from lutra._torch.aten.arithmetic import scaled
from lutra._torch.aten.registry import Call, translates
from lutra._torch.graph import Operand, Symbol, Value


def per_axis(numbers: Sequence[int] | int, count: int) -> list[int]:
    """One number stands for every spatial axis."""
    listed = list(numbers) if isinstance(numbers, Sequence) else [numbers]
    return listed * count if len(listed) == 1 else listed


@translates("convolution")
def convolution(
    call: Call,
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
) -> Value:
    sides = x.rank - 2
    return call.graph.add(
        "ConvTranspose" if transposed else "Conv",
        x,
        weight,
        bias,
        strides=per_axis(stride, sides),
        pads=per_axis(padding, sides) * 2,
        dilations=per_axis(dilation, sides),
        output_padding=per_axis(output_padding, sides) if transposed else None,
        group=groups,
    )


@translates("torchvision::deform_conv2d")
def deformable_convolution(
    call: Call, x: Value, weight: Value, offset: Value, mask: Value, bias: Value, *numbers: int
) -> Value:
    """The numbers are the strides, the pads, the dilations, two counts of groups, and a flag."""
    *_, groups, offset_groups, has_mask = numbers
    return call.graph.add(
        "DeformConv",
        *(x, weight, offset, bias, mask if has_mask else None),
        strides=list(numbers[:2]),
        pads=list(numbers[2:4]) * 2,
        dilations=list(numbers[4:6]),
        group=groups,
        offset_group=offset_groups,
    )


@translates("linear")
def linear(_: Call, x: Value, weight: Value, bias: Value | None) -> Value:
    product = x.apply("torch.Linear" if weight.rank == 2 else "MatMul", weight)
    return product if bias is None else product + bias


@translates("matmul mm bmm mv dot")
def matmul(_: Call, a: Value, b: Value) -> Value:
    return a.apply("MatMul", b)


@translates("addmm baddbmm")
def add_product(_: Call, bias: Value, a: Value, b: Value, beta: Operand, alpha: Operand) -> Value:
    product = scaled(a.apply("MatMul", b), alpha)
    return product if beta == 0 else product + scaled(bias, beta)


@translates("einsum")
def einsum(call: Call, equation: str, operands: Sequence[Value], _path: object) -> Value:
    """The path only orders the products."""
    return call.graph.add("Einsum", *map(call.promoted, operands), equation=equation)


@translates("bilinear")
def bilinear(call: Call, a: Value, b: Value, weight: Value, bias: Value | None) -> Value:
    product = einsum(call, "...i,oij,...j->...o", [a, weight, b], None)
    return product if bias is None else product + bias


def _share_heads(x: Value, queries: Value) -> Value:
    """Repeats each head of the keys or the values for the queries that share it."""
    if x.shape[-3] == 1 or (x.shape[-3] and x.shape[-3] == queries.shape[-3]):
        return x
    repeated = x.unsqueeze([-3]).expand([queries.size(-3) // x.size(-3), 1, 1])
    return repeated.reshape([*x.sizes(0, -3), queries.size(-3), *x.sizes(-2)])


@translates("scaled_dot_product_attention")
def attention(
    call: Call,
    queries: Value,
    keys: Value,
    values: Value,
    mask: Value | None,
    dropout: float,
    is_causal: bool,
    scale: "float | Symbol | None",
    shares_heads: bool,
) -> Value:
    if dropout > 0:
        raise Error("it drops at random; pass dropout_p=0 outside training")
    if shares_heads:
        keys, values = _share_heads(keys, queries), _share_heads(values, queries)
    if is_causal:
        if mask is not None:
            raise Error("it has both a mask and is_causal")
        mask = call.graph.count_up(keys.size(-2)).apply("LessOrEqual", queries.positions(-2))
    if mask is not None:
        mask = (
            mask.where(0, -math.inf, queries.dtype)
            if mask.dtype == "bool"
            else mask.to(queries.dtype)
        )
        mask = mask.unsqueeze(range(2 - mask.rank))
    if scale is None:
        scale = queries.size(-1) ** -0.5
    if isinstance(scale, Symbol):
        queries, scale = queries * scale, 1.0
    return call.graph.add("torch.Attention", queries, keys, values, mask, scale=float(scale))
