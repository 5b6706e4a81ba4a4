// Strided tensors, as kernels see them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lutra/image.h"
#include "lutra/tensor.h"
#include "runtime/core/dims.h"
#include "runtime/core/dtype.h"

namespace lutra {

/// The indices from `begin` up to, but not including, `end`.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  constexpr int64_t size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  constexpr bool contains(int64_t index) const { return index >= begin && index < end; }
  /// The part inside `bounds`. If there is none, an empty range that still lies inside them.
  constexpr Range clipped_to(Range bounds) const {
    const int64_t first = std::clamp(begin, bounds.begin, bounds.end);
    return {first, std::clamp(end, first, bounds.end)};
  }
  friend constexpr bool operator==(Range, Range) = default;
};

/// The axes of an image inside a program.
enum ImageAxis : uint8_t { kBatch, kHeight, kWidth, kChannels };

inline constexpr int kNoAxis = -1;

/// A rectangle of an image, in the coordinates of the whole image.
struct Window {
  Range rows;
  Range cols;

  static constexpr Window whole(const Shape& image) {
    return {{0, image[kHeight]}, {0, image[kWidth]}};
  }
  friend constexpr bool operator==(const Window&, const Window&) = default;
};

/// The element at `index` lies at offset + sum(index[i] * strides[i]), counted in elements.
///
/// A buffer that holds only a window of an image has the whole image's shape and a negative
/// offset. So a kernel always knows the true borders, and needs no separate tiled form.
struct Layout {
  Shape shape;
  Dims strides;
  int64_t offset = 0;

  static Layout dense(const Shape& shape);

  /// Whether the elements are row-major with no gaps.
  bool is_dense() const;
  /// Repeats the elements to fill `target`, which `shape` must broadcast to.
  Layout broadcast_to(const Shape& target) const;
  Layout sliced(int64_t axis, Range range) const;
  Layout permuted(const Dims& axes) const;

  int64_t position(const Dims& index) const {
    int64_t position = offset;
    for (int axis = 0; axis < shape.rank(); ++axis) position += index[axis] * strides[axis];
    return position;
  }
  /// Where the element with this row-major number lies.
  int64_t position_of(int64_t number) const {
    int64_t position = offset;
    for (int axis = shape.rank() - 1; number > 0; number /= shape[axis--]) {
      position += number % shape[axis] * strides[axis];
    }
    return position;
  }
  friend bool operator==(const Layout&, const Layout&) = default;
};

/// Elements that someone else owns. Kernels write only through the views of their outputs.
struct TensorView : Layout {
  DType dtype = DType::kFloat32;
  std::byte* buffer = nullptr;

  static TensorView dense(DType dtype, const Shape& shape, const void* data) {
    return {Layout::dense(shape), dtype, static_cast<std::byte*>(const_cast<void*>(data))};
  }

  TensorView with_layout(const Layout& layout) const { return {layout, dtype, buffer}; }

  std::byte* address(int64_t position) const { return buffer + position * element_size(dtype); }

  /// The first element.
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(buffer) + offset;
  }

  /// The picture of a DType::kImage. It may differ from run to run in all but its shape.
  const Image& image() const { return *reinterpret_cast<const Image*>(buffer); }

  template <class T>
  T& at(const Dims& index) const {
    return reinterpret_cast<T*>(buffer)[position(index)];
  }

  /// The first channel of one pixel of an image [N, H, W, C].
  template <class T = float>
  T* pixel(int64_t image, int64_t row, int64_t col) const {
    return reinterpret_cast<T*>(buffer) +
           (offset + image * strides[kBatch] + row * strides[kHeight] + col * strides[kWidth]);
  }
};

}  // namespace lutra
