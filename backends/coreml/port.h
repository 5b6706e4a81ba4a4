// The form in which a value enters or leaves a Core ML model. The compiler and the device share it.
#pragma once

#include <string>

#include "runtime/core/tensor_view.h"

namespace lutra::coreml {

/// Core ML's tensors have no more axes than this.
inline constexpr int kMaxRank = 5;

/// The order of an image's axes in Core ML.
inline constexpr Dims kPlanar{kBatch, kChannels, kHeight, kWidth};

/// The types that a region's values may have.
inline constexpr DTypeSet kValueTypes = kAllTypes & ~dtype_set(DType::kFloat64);

/// Core ML's arrays hold floats, halves or int32. So bytes and booleans cross as floats.
constexpr DType feature_type(DType value, bool in_halves) {
  if (contains(kIndexTypes, value)) return DType::kInt32;
  return in_halves || value == DType::kFloat16 ? DType::kFloat16 : DType::kFloat32;
}

/// The nearest shape that an array can have, with the same elements in the same order.
constexpr Shape folded_shape(const Shape& shape) {
  const int joined = std::max(shape.rank() - kMaxRank + 1, std::min(shape.rank(), 1));
  int64_t first = 1;
  for (int axis = 0; axis < joined; ++axis) first = dim_product(first, shape[axis]);
  return join_dims({{first}, sub_dims(shape, joined, shape.rank())});
}

/// One input or output of a model.
struct Port {
  std::string name;
  /// The value is an image, and crosses with its channels first. The Neural Engine pads the last
  /// axis to 64 bytes, which would make three channels ten times their size.
  bool is_planar = false;
  bool in_halves = false;
  /// The value is a picture, and crosses as a pixel buffer. The model sees its three planes.
  bool is_picture = false;

  Shape feature_shape(const Shape& value) const {
    if (is_picture) return join_dims({{1, 3}, value});
    return is_planar ? select_dims(value, kPlanar) : folded_shape(value);
  }
};

}  // namespace lutra::coreml
