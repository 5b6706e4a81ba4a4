// Facts about element types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "lutra/tensor.h"

namespace lutra {

/// Only a plan has this type, for a layer's weight. The data is one `CompressedWeight`.
inline constexpr DType kCompressed{9};  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange)

constexpr bool is_valid(DType dtype) { return dtype <= DType::kFloat64; }

constexpr std::string_view dtype_name(DType dtype) {
  constexpr std::string_view kNames[] = {"float32", "float16", "int8",  "uint8",  "int32",
                                         "int64",   "bool",    "image", "float64"};
  return is_valid(dtype) ? kNames[static_cast<int>(dtype)] : "an unknown type";
}

constexpr int64_t element_size(DType dtype) {
  constexpr int64_t kSizes[] = {4, 2, 1, 1, 4, 8, 1, 1, 8, 4};
  return kSizes[static_cast<int>(dtype)];
}

constexpr size_t byte_size(DType dtype, const Shape& shape) {
  return static_cast<size_t>(shape.element_count() * element_size(dtype));
}

/// A set of element types, one bit each.
using DTypeSet = uint32_t;

template <class... DTypes>
constexpr DTypeSet dtype_set(DTypes... dtypes) {
  return ((1U << static_cast<int>(dtypes)) | ...);
}

constexpr bool contains(DTypeSet set, DType dtype) { return (set & dtype_set(dtype)) != 0; }

inline constexpr DTypeSet kFloat32Only = dtype_set(DType::kFloat32);
inline constexpr DTypeSet kImageOnly = dtype_set(DType::kImage);
inline constexpr DTypeSet kIndexTypes = dtype_set(DType::kInt32, DType::kInt64);
/// The floats with arithmetic of their own. Only reference kernels compute in float64.
inline constexpr DTypeSet kFloatTypes = dtype_set(DType::kFloat32, DType::kFloat64);
inline constexpr DTypeSet kIntegerTypes = kIndexTypes | dtype_set(DType::kInt8, DType::kUint8);
inline constexpr DTypeSet kArithmeticTypes = kFloatTypes | kIntegerTypes;
/// Every type of element, which leaves out kImage.
inline constexpr DTypeSet kAllTypes = kArithmeticTypes | dtype_set(DType::kFloat16, DType::kBool);

/// Calls `body(T{})`, with T the C++ type of one of kArithmeticTypes.
template <class Body>
auto with_arithmetic_type(DType dtype, const Body& body) {
  if (dtype == DType::kInt8) return body(int8_t{});
  if (dtype == DType::kUint8) return body(uint8_t{});
  if (dtype == DType::kInt32) return body(int32_t{});
  if (dtype == DType::kInt64) return body(int64_t{});
  if (dtype == DType::kFloat64) return body(double{});
  return body(float{});
}

/// What a node computes in, and what it holds float32 values as.
enum class Precision : uint8_t { kFloat32, kFloat16 };

}  // namespace lutra
