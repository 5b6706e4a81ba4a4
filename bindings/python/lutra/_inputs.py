"""From what a caller passes to the arrays that the runtime reads, with no copy where one can."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lutra import _native, _pictures
from lutra._frame import Frame, describe
from lutra._native import Error
from lutra._signature import Input, Method

_T = TypeVar("_T")
_NUMPY_TYPES = (np.ndarray, np.generic)


def _is_instance(value: object, module: str, name: str) -> bool:
    """Nothing can be an instance of a class whose module was never imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_torch_tensor(value: object) -> bool:
    return _is_instance(value, "torch", "Tensor")


def in_order(
    method: Method, positional: Sequence[object], named: Mapping[str, object]
) -> list[Any]:
    """Named inputs go to their place, and the others fill the gaps."""
    if not named and len(positional) == len(method.inputs):
        return list(positional)
    names = [each.name for each in method.inputs]
    for name in named:
        if name not in names:
            raise Error(f"there is no input '{name}'; the inputs are {', '.join(names)}")
    if (count := len(positional) + len(named)) != len(names):
        raise Error(f"method '{method.name}' takes ({', '.join(names)}), and was given {count}")
    rest = iter(positional)
    return [named[name] if name in named else next(rest) for name in names]


def to_input(value: Any, wanted: Input) -> NDArray[Any] | Frame:
    return _naming(wanted, to_frame, value) if wanted.dtype == "image" else _to_array(value, wanted)


def to_native(value: NDArray[Any] | Frame, wanted: Input) -> NDArray[Any] | _native.Frame:
    return _naming(wanted, describe, value) if isinstance(value, Frame) else value


def to_frame(value: Any, applies_profile: bool = True) -> Frame:
    if isinstance(value, Frame):
        return value
    if _is_instance(value, "PIL.Image", "Image"):
        return _pictures.to_frame(value, applies_profile)
    if is_torch_tensor(value):
        value = value.numpy(force=True)
    if not isinstance(value, np.ndarray):
        raise Error(
            f"an image cannot be made from this {type(value).__name__}; pass an array, a tensor, "
            "a Frame or a PIL image"
        )
    frame = Frame.of(value)
    is_crop = value[0].flags.c_contiguous and value.strides[0] >= value[0].nbytes
    return frame if is_crop else frame.copy()


def _naming(wanted: Input, convert: Callable[..., _T], *arguments: object) -> _T:
    try:
        return convert(*arguments)
    except Error as error:
        raise Error(f"input '{wanted.name}': {error}") from None


def _to_array(value: Any, wanted: Input) -> NDArray[Any]:
    if isinstance(value, _NUMPY_TYPES):
        array = np.asarray(value)
    elif _is_instance(value, "PIL.Image", "Image"):
        array = _from_picture(value, wanted)
    elif is_torch_tensor(value):
        array = _from_torch(value, wanted)
    else:
        array = _from_python(value, wanted)
    # NumPy takes microseconds to name a dtype, and to find that an array meets its requirements.
    if array.dtype == wanted.dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    if array.dtype.name != wanted.dtype:
        raise Error(f"input '{wanted.name}' is {array.dtype.name}, expected {wanted.dtype}")
    return np.require(array, wanted.dtype, ["C_CONTIGUOUS", "ALIGNED"])


def _from_torch(tensor: Any, wanted: Input) -> NDArray[Any]:
    try:
        return np.asarray(tensor.numpy(force=True))
    except (TypeError, RuntimeError) as error:
        raise Error(f"input '{wanted.name}' cannot be read as {wanted.dtype}: {error}") from None


def _from_python(value: object, wanted: Input) -> NDArray[Any]:
    """Numbers and lists have no dtype of their own, so they take the input's if they fit it."""
    try:
        array = np.asarray(value)
        kinds = {"f": "biuf", "b": "b"}.get(np.dtype(wanted.dtype).kind, "biu")
        if array.dtype.kind in kinds or array.size == 0:
            return np.asarray(value, wanted.dtype)
    except (TypeError, ValueError, OverflowError):
        pass
    raise Error(
        f"input '{wanted.name}' is {wanted.dtype}, and cannot be made from this "
        f"{type(value).__name__}; pass an array, a tensor or a PIL image"
    )


def _from_picture(picture: Any, wanted: Input) -> NDArray[Any]:
    shape = [size if isinstance(size, int) else -1 for size in wanted.shapes[0]]
    axes = _native.picture_axes(shape)
    if axes is None or wanted.dtype not in ("float32", "uint8"):
        raise Error(f"input '{wanted.name}' is not shaped like a picture; pass an array")
    mode = _pictures.MODES.get(shape[axes[2]], "RGB")
    convert = _pictures.to_floats if wanted.dtype == "float32" else _pictures.to_bytes
    pixels = _naming(wanted, convert, picture, mode)
    return pixels.transpose(np.argsort(axes))[(None,) * (len(shape) - 3)]
