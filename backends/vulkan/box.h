// A block of a value's elements.
#pragma once

#include "runtime/core/tensor_view.h"

namespace lutra::vulkan {

struct Box {
  Dims corner;
  Shape shape;

  static Box whole(const Shape& shape) { return {filled_dims(shape.rank(), 0), shape}; }

  Range along(int axis) const { return {corner[axis], corner[axis] + shape[axis]}; }
  /// The rows and columns of a picture's box.
  Window window() const { return {along(0), along(1)}; }
  /// The same box, with another range along one axis.
  Box with(int axis, Range range) const {
    Box box = *this;
    box.corner[axis] = range.begin;
    box.shape[axis] = std::max<int64_t>(range.size(), 0);
    return box;
  }

  /// The box's elements, among those of `all`.
  Layout within(Layout all) const {
    for (int axis = 0; axis < shape.rank(); ++axis) all = all.sliced(axis, along(axis));
    return all;
  }
  /// A layout of the whole value, for memory that holds just the box, densely.
  Layout held(const Shape& value) const {
    const Layout dense = Layout::dense(shape);
    return {value, dense.strides, -dense.position(corner)};
  }

  friend bool operator==(const Box&, const Box&) = default;
};

}  // namespace lutra::vulkan
