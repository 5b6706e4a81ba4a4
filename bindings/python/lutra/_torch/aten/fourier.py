"""Fourier transforms, one axis at a time."""

from collections.abc import Sequence

from lutra._torch.aten.complex_numbers import Complex
from lutra._torch.aten.registry import Call, translates
from lutra._torch.graph import Int, Value


def _along(parts: Value, dim: int, norm: int, length: "Int | None" = None, **kind: bool) -> Value:
    scale = ("none", "root", "length")[norm]
    lengths = [parts.size(dim) if length is None else length]
    return parts.apply_to_axes("torch.Fourier", lengths, axis=dim, scale=scale, **kind)


@translates("_fft_c2c")
def complex_to_complex(
    _: Call, z: Complex, dims: Sequence[int], norm: int, forward: bool
) -> Complex:
    parts = z.joined
    for dim in dims:
        parts = _along(parts, dim, norm, inverse=not forward)
    return Complex(parts)


@translates("_fft_r2c")
def real_to_complex(
    call: Call, x: Value, dims: Sequence[int], norm: int, one_sided: bool
) -> Complex:
    last = Complex(_along(x.unsqueeze([-1]), dims[-1], norm, one_sided=one_sided))
    return complex_to_complex(call, last, dims[:-1], norm, forward=True)


@translates("_fft_c2r")
def complex_to_real(call: Call, z: Complex, dims: Sequence[int], norm: int, length: Int) -> Value:
    parts = complex_to_complex(call, z, dims[:-1], norm, forward=False).joined
    return _along(parts, dims[-1], norm, length, inverse=True, one_sided=True).squeeze([-1])
