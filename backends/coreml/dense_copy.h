// Gathers strided elements.
#pragma once

#include <cstring>

#include "runtime/core/tensor_view.h"

namespace lutra::coreml {

/// Writes them in row-major order. There is at least one.
inline void copy_to_dense(const TensorView& source, void* target) {
  int outer = source.shape.rank();
  int64_t run = 1;
  for (; outer > 0 && (source.shape[outer - 1] == 1 || source.strides[outer - 1] == run); --outer) {
    run *= source.shape[outer - 1];
  }
  const auto bytes = static_cast<size_t>(run * element_size(source.dtype));
  Dims index = filled_dims(outer, 0);
  int64_t position = source.offset;
  for (auto* next = static_cast<std::byte*>(target);; next += bytes) {
    std::memcpy(next, source.address(position), bytes);
    int axis = outer - 1;
    for (; axis >= 0 && ++index[axis] == source.shape[axis]; --axis) {
      position -= (source.shape[axis] - 1) * source.strides[axis];
      index[axis] = 0;
    }
    if (axis < 0) return;
    position += source.strides[axis];
  }
}

}  // namespace lutra::coreml
