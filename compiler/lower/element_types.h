// ONNX's numbers for element types.
#pragma once

#include <array>
#include <optional>

#include "compiler/ir/imported.h"

namespace lutra::compiler {

/// Only quantization and casts take these types.
inline std::optional<NarrowIntegers> narrow_integers_of(int64_t onnx_type) {
  switch (onnx_type) {
    case 4:
      return {{"UINT16", DType::kInt32, 0, UINT16_MAX}};
    case 5:
      return {{"INT16", DType::kInt32, INT16_MIN, INT16_MAX}};
    case 21:
      return {{"UINT4", DType::kUint8, 0, 15}};
    case 22:
      return {{"INT4", DType::kInt8, -8, 7}};
    default:
      return std::nullopt;
  }
}

inline DType import_dtype(int64_t onnx_type) {
  if (const auto narrow = narrow_integers_of(onnx_type))
    refuse("element type ", narrow->name, " is not supported");
  struct ElementType {
    std::string_view name;
    std::optional<DType> dtype{};
  };
  constexpr auto kTypes = std::to_array<ElementType>({
      {"UNDEFINED"},
      {"FLOAT", DType::kFloat32},
      {"UINT8", DType::kUint8},
      {"INT8", DType::kInt8},
      {"UINT16"},
      {"INT16"},
      {"INT32", DType::kInt32},
      {"INT64", DType::kInt64},
      {"STRING"},
      {"BOOL", DType::kBool},
      {"FLOAT16", DType::kFloat16},
      {"DOUBLE", DType::kFloat64},
      {"UINT32"},
      {"UINT64"},
      {"COMPLEX64"},
      {"COMPLEX128"},
      {"BFLOAT16"},
      {"FLOAT8E4M3FN"},
      {"FLOAT8E4M3FNUZ"},
      {"FLOAT8E5M2"},
      {"FLOAT8E5M2FNUZ"},
      {"UINT4"},
      {"INT4"},
      {"FLOAT4E2M1"},
      {"FLOAT8E8M0"},
      {"UINT2"},
      {"INT2"},
  });
  if (onnx_type < 0 || onnx_type >= std::ssize(kTypes)) {
    refuse("element type ", onnx_type, " is not supported");
  }
  const auto& [name, dtype] = kTypes[onnx_type];
  if (!dtype) refuse("element type ", name, " is not supported");
  return *dtype;
}

}  // namespace lutra::compiler
