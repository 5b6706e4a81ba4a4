#include "runtime/core/tensor_view.h"

namespace lutra {

Layout Layout::dense(const Shape& shape) {
  Layout layout{shape, shape};
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    layout.strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return layout;
}

bool Layout::is_dense() const {
  const Dims expected = dense(shape).strides;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != expected[axis]) return false;
  }
  return true;
}

Layout Layout::broadcast_to(const Shape& target) const {
  Layout layout{target, filled_dims(target.rank(), 0), offset};
  const int added = target.rank() - shape.rank();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == target[added + axis]) layout.strides[added + axis] = strides[axis];
  }
  return layout;
}

Layout Layout::sliced(int64_t axis, Range range) const {
  Layout layout = *this;
  layout.shape[axis] = range.size();
  layout.offset += range.begin * strides[axis];
  return layout;
}

Layout Layout::permuted(const Dims& axes) const {
  return {select_dims(shape, axes), select_dims(strides, axes), offset};
}

}  // namespace lutra
