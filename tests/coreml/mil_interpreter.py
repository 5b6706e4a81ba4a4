"""Runs a MIL function as coremltools loaded it, in PyTorch, by each operation's documented meaning.

An operation takes every argument that it is given, so one that is not understood is an error.
Where Core ML is reported to compute something else, so does this. Those reports are cited by their
numbers in apple/coremltools.
"""

import math

import numpy as np
import torch
import torch.nn.functional as functional
from coremltools.converters.mil.mil import types


def sides_of(pad):
    """From MIL's order, first axis first, to PyTorch's."""
    return np.reshape(pad, (-1, 2))[::-1].ravel().tolist()


def padding_of(x, pad_type, pad, extents, strides):
    if pad_type == "custom":
        return list(pad)
    sides = []
    for size, extent, stride in zip(x.shape[2:], extents, strides, strict=True):
        total = max((math.ceil(size / stride) - 1) * stride + extent - size, 0)
        before = {"same": total // 2, "same_lower": total - total // 2}[pad_type]
        sides += [before, total - before]
    return sides


def conv(x, weight, strides, pad_type, pad, dilations, groups, bias=None):
    extents = [
        (taps - 1) * step + 1 for taps, step in zip(weight.shape[2:], dilations, strict=True)
    ]
    x = functional.pad(x, sides_of(padding_of(x, pad_type, pad, extents, strides)))
    return functional.conv2d(x, weight, bias, strides, 0, dilations, groups)


def conv_transpose(
    x, weight, strides, pad_type, pad, dilations, groups, bias=None, output_shape=None
):
    assert pad_type == "custom"
    assert min(pad) >= 0
    whole = functional.conv_transpose2d(x, weight, bias, strides, 0, 0, groups, dilations)
    result = functional.pad(whole, [-side for side in sides_of(pad)])
    assert output_shape in (None, list(result.shape))
    return result


def pool(reduce, x, kernel_sizes, strides, pad_type, pad, ceil_mode, padding):
    """Padding has the value `padding`. So has what rounding up adds, unlike PyTorch's (2772)."""
    sides = []
    for size, taps, stride, (before, after) in zip(
        x.shape[2:],
        kernel_sizes,
        strides,
        np.reshape(padding_of(x, pad_type, pad, kernel_sizes, strides), (2, 2)),
        strict=True,
    ):
        count = (math.ceil if ceil_mode else math.floor)(
            (size + before + after - taps) / stride
        ) + 1
        if ceil_mode and (count - 1) * stride >= size + before and before + after > 0:
            count -= 1
        sides += [before, (count - 1) * stride + taps - size - before]
    x = functional.pad(x, sides_of(sides), value=padding)
    return reduce(
        x.unfold(2, kernel_sizes[0], strides[0]).unfold(3, kernel_sizes[1], strides[1]), (4, 5)
    )


def avg_pool(exclude_padding_from_average, **arguments):
    return pool(torch.nanmean, padding=math.nan if exclude_padding_from_average else 0, **arguments)


def max_pool(**arguments):
    return pool(lambda x, axes: x.nan_to_num(-math.inf).amax(axes), padding=math.nan, **arguments)


def resize_bilinear(x, target_size_height, target_size_width, sampling_mode):
    for axis, outputs in ((2, target_size_height), (3, target_size_width)):
        inputs, index = x.shape[axis], torch.arange(outputs, dtype=torch.float64)
        places = {
            "STRICT_ALIGN_CORNERS": index * (inputs - 1) / max(outputs - 1, 1),
            "DEFAULT": index * (inputs - inputs / outputs) / max(outputs - 1, 1),
            "UNALIGN_CORNERS": (index + 0.5) * inputs / outputs - 0.5,
        }[sampling_mode].clamp(0, inputs - 1)
        weights = (1 - (places[:, None] - torch.arange(inputs)).abs()).clamp(min=0)
        x = (x.movedim(axis, -1) @ weights.T.float()).movedim(-1, axis)
    return x


def upsample_bilinear(x, scale_factor_height, scale_factor_width, align_corners):
    sizes = (x.shape[2] * scale_factor_height, x.shape[3] * scale_factor_width)
    return resize_bilinear(
        x, *sizes, "STRICT_ALIGN_CORNERS" if align_corners else "UNALIGN_CORNERS"
    )


def upsample_nearest_neighbor(x, scale_factor_height, scale_factor_width):
    return x.repeat_interleave(scale_factor_height, 2).repeat_interleave(scale_factor_width, 3)


def pad(x, pad, mode, constant_val):
    amounts = np.reshape(pad, (-1, 2))
    amounts = [(0, 0)] * (x.ndim - len(amounts)) + list(map(tuple, amounts))
    if mode == "constant":
        return torch.from_numpy(np.pad(x.numpy(), amounts, constant_values=float(constant_val)))
    assert not np.any(amounts[:-2]), "Core ML reflects and repeats only along the last two axes"
    return torch.from_numpy(
        np.pad(x.numpy(), amounts, {"reflect": "reflect", "replicate": "edge"}[mode])
    )


def slice_by_index(x, begin, end, stride, begin_mask, end_mask, squeeze_mask):
    assert not any(begin_mask + squeeze_mask)
    ends = [None if masked else each for each, masked in zip(end, end_mask, strict=True)]
    return torch.from_numpy(x.numpy()[tuple(map(slice, begin, ends, stride))].copy())


def checked(indices, size):
    indices = torch.as_tensor(indices).long()
    assert indices.min() >= 0, "iOS 17 has no negative indices"
    assert indices.max() < size, "Core ML may read anything"
    return indices


def gather(x, indices, axis, batch_dims, validate_indices=False):
    assert batch_dims == 0
    return torch.as_tensor(x.numpy().take(checked(indices, x.shape[axis]).numpy(), axis))


def gather_along_axis(x, indices, axis, validate_indices=False):
    return x.gather(axis, checked(indices, x.shape[axis]))


def quantize(input, scale, zero_point, output_dtype):
    assert output_dtype == "int8"
    return ((input / scale).round() + zero_point).clamp(-128, 127)


def dequantize(input, scale, zero_point):
    return (input.float() - zero_point) * scale


def depth_to_space(x, block_size):
    count, _, rows, cols = x.shape
    blocks = x.reshape(count, block_size, block_size, -1, rows, cols)
    return blocks.permute(0, 3, 4, 1, 5, 2).reshape(count, -1, rows * block_size, cols * block_size)


def space_to_depth(x, block_size):
    count, channels, rows, cols = x.shape
    sides = rows // block_size, cols // block_size
    blocks = x.reshape(count, channels, sides[0], block_size, sides[1], block_size)
    return blocks.permute(0, 3, 5, 1, 2, 4).reshape(count, -1, *sides)


def concat(values, axis, interleave):
    assert not interleave
    return torch.cat(values, axis)


def gelu(x, mode):
    if mode == "SIGMOID_APPROXIMATION":
        return x * torch.sigmoid(1.702 * x)
    return functional.gelu(x, approximate={"EXACT": "none", "TANH_APPROXIMATION": "tanh"}[mode])


def layer_norm(x, axes, gamma, epsilon, beta=0):
    variance, mean = torch.var_mean(x, axes, correction=0, keepdim=True)
    assert axes == list(range(x.ndim - len(axes), x.ndim))
    return gamma * (x - mean) / torch.sqrt(variance + epsilon) + beta


def linear(x, weight, bias):
    assert x.ndim <= 3
    return functional.linear(x, weight, bias)


def matmul(x, y, transpose_x, transpose_y):
    assert min(x.ndim, y.ndim) > 1, "Core ML fails on a vector (2263)"
    return (x.mT if transpose_x else x) @ (y.mT if transpose_y else y)


def reduction(function):
    return lambda x, axes, keep_dims: torch.from_numpy(
        function(x.double().numpy(), tuple(axes), keepdims=keep_dims)
    )


def of_x(function):
    return lambda x: function(x)


def of_x_and_y(function):
    return lambda x, y: function(x, y)


UNARY = "abs ceil erf exp floor logical_not relu sigmoid sqrt square"
UNARY += " acos asin atan atanh cos cosh sin sinh tan tanh"
OPERATIONS = {
    **{name: of_x(getattr(torch, name)) for name in UNARY.split()},
    **{name: of_x(getattr(functional, name)) for name in ("relu6", "silu", "softplus")},
    **{
        name: of_x_and_y(getattr(torch, name))
        for name in ("add", "maximum", "minimum", "mul", "pow", "sub")
    },
    **{
        name: of_x_and_y(getattr(torch, name))
        for name in ("greater", "less", "less_equal", "not_equal")
    },
    **{
        f"reduce_{name}": reduction(getattr(np, name))
        for name in ("max", "mean", "min", "prod", "sum")
    },
    **{
        function.__name__: function
        for function in (
            *(
                avg_pool,
                concat,
                conv,
                conv_transpose,
                depth_to_space,
                space_to_depth,
                dequantize,
                gather,
                gather_along_axis,
                gelu,
                layer_norm,
                linear,
            ),
            *(
                max_pool,
                pad,
                quantize,
                resize_bilinear,
                slice_by_index,
                upsample_bilinear,
                upsample_nearest_neighbor,
            ),
        )
    },
    "cast": lambda x, dtype: x,
    "clip": lambda x, alpha, beta: x.clamp(alpha, beta),
    "equal": of_x_and_y(torch.eq),
    "expand_dims": lambda x, axes: torch.from_numpy(np.expand_dims(x.numpy(), axes)),
    "identity": lambda x: x,
    "instance_norm": lambda x, gamma, beta, epsilon: functional.instance_norm(
        x, weight=gamma, bias=beta, eps=float(epsilon)
    ),
    "leaky_relu": lambda x, alpha: functional.leaky_relu(x, float(alpha)),
    "log": lambda x, epsilon: torch.log(x + epsilon),
    "matmul": matmul,
    "pixel_shuffle": lambda x, upscale_factor: functional.pixel_shuffle(x, upscale_factor),
    "prelu": lambda x, alpha: functional.prelu(x, alpha),
    "real_div": of_x_and_y(torch.div),
    "reduce_log_sum_exp": lambda x, axes, keep_dims: x.logsumexp(axes, keep_dims),
    "reshape": lambda x, shape: x.reshape(shape),
    "rsqrt": lambda x, epsilon: torch.rsqrt(x + epsilon),
    "select": lambda cond, a, b: torch.where(cond, a, b),
    "sigmoid_hard": lambda x, alpha, beta: (alpha * x + beta).clamp(0, 1),
    "softmax": lambda x, axis: x.softmax(axis),
    "squeeze": lambda x, axes: torch.from_numpy(x.numpy().squeeze(tuple(axes))),
    "tile": lambda x, reps: x.repeat(reps),
    "transpose": lambda x, perm: x.permute(perm),
}


def shifted_conv_transpose(pad, **arguments):
    """Uneven padding shifts the output (2324). Swapping its sides stands for that."""
    return conv_transpose(pad=np.reshape(pad, (2, 2))[:, ::-1].ravel().tolist(), **arguments)


def overflowing_log_sum_exp(x, axes, keep_dims):
    """The Neural Engine does not subtract the maximum, and an overflow gives zero (2690)."""
    total = x.exp().sum(axes, keep_dims)
    return torch.where(total.half().isinf(), 0, total.log())


IN_HALF_PRECISION = OPERATIONS | {
    "conv_transpose": shifted_conv_transpose,
    "reduce_log_sum_exp": overflowing_log_sum_exp,
    # On the Neural Engine (2687).
    "softplus": lambda x: torch.where(x > 10.4, 0, functional.softplus(x)),
}


def behaviour_of(operation):
    # A constant 2 on either side squares the other (2628).
    if operation.op_type == "pow" and operation.x.val is not None and np.all(operation.x.val == 2):
        return lambda x, y: y**x
    is_half = operation.outputs[0].dtype == types.fp16
    return (IN_HALF_PRECISION if is_half else OPERATIONS)[operation.op_type]


# The other arguments that are not floats only configure an operation.
TENSORS = {"a", "b", "cond", "indices", "input", "values", "x", "y"}


def constant_of(operation):
    """coremltools itself expands compressed weights."""
    is_plain = operation.op_type == "const"
    value = np.array(
        operation.outputs[0].val if is_plain else operation.materialized_val_inference()
    )
    return torch.from_numpy(value.astype(np.float32)) if value.dtype.kind == "f" else value


def argument_of(name, value):
    if not isinstance(value, np.ndarray):
        return value
    return torch.from_numpy(value) if name in TENSORS else value.tolist()


def rounded(tensor, dtype):
    """Halves are kept as floats."""
    kinds = {types.bool: torch.bool, types.int8: torch.int8, types.int32: torch.int32}
    if dtype in kinds:
        return tensor.to(kinds[dtype])
    return (tensor.half() if dtype == types.fp16 else tensor).float()


def interpret(function, feeds):
    """Each result is computed in float32, and rounded to the type that coremltools infers."""
    values = {
        function.inputs[name]: rounded(torch.from_numpy(array), function.inputs[name].dtype)
        for name, array in feeds.items()
    }
    for operation in function.operations:
        (output,) = operation.outputs
        if operation.op_type.startswith("const"):
            values[output] = constant_of(operation)
            continue
        arguments = {
            name: [argument_of(name, values[each]) for each in given]
            if isinstance(given, list | tuple)
            else argument_of(name, values[given])
            for name, given in operation.inputs.items()
        }
        result = behaviour_of(operation)(**arguments)
        for size, inferred in zip(result.shape, output.shape, strict=True):
            assert types.symbolic.is_symbolic(inferred) or size == inferred, operation.name
        values[output] = rounded(result, output.dtype)
    return [
        values[each].numpy().astype(types.nptype_from_builtin(each.dtype))
        for each in function.outputs
    ]
