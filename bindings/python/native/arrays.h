// Between NumPy's arrays and Lutra's tensors.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <vector>

#include "lutra/image.h"
#include "runtime/core/buffer.h"

namespace lutra::python {

namespace nb = nanobind;

using GivenArray = nb::ndarray<nb::ro, nb::device::cpu>;
using NumpyArray = nb::ndarray<nb::numpy>;

/// Refuses an array that is not dense.
Tensor tensor_of(const GivenArray& array);

/// A tensor that owns its elements. Making one needs no GIL.
struct OwnedTensor {
  DType dtype;
  Shape shape;
  Buffer bytes;

  static OwnedTensor allocate(DType dtype, const Shape& shape);
  static OwnedTensor copy_of(const Tensor& tensor);
  NumpyArray to_numpy() &&;
};

inline std::vector<int64_t> to_vector(const Shape& shape) { return {shape.begin(), shape.end()}; }

}  // namespace lutra::python
