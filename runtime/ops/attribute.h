// Attributes as tagged lists: the one form in which files, `inspect` and checks see them.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "runtime/core/dims.h"

namespace lutra {

/// An attribute holds either integers (which include flags and enumerations) or floats.
struct Attribute {
  uint16_t tag = 0;
  std::vector<int64_t> ints{};
  std::vector<float> floats{};
  /// For people; a file stores only the tag.
  std::string_view name{};
};

/// Height, then width.
using Pair = std::array<int64_t, 2>;
/// One number for each colour channel.
using Triple = std::array<float, 3>;

/// The last enumerator of an attribute's enumeration, so that a newer value can be refused.
template <class Enum>
inline constexpr Enum kLastEnumerator = Enum::kLast;
template <>
inline constexpr DType kLastEnumerator<DType> = DType::kBool;

template <class T>
Attribute encode_attribute(const T& field) {
  if constexpr (std::is_same_v<T, float>) {
    return {.floats = {field}};
  } else if constexpr (std::is_same_v<T, Triple>) {
    return {.floats = {field.begin(), field.end()}};
  } else if constexpr (std::is_scalar_v<T>) {
    return {.ints = {static_cast<int64_t>(field)}};
  } else {
    return {.ints = {field.begin(), field.end()}};
  }
}

template <class T>
bool decode_integers(const std::vector<int64_t>& ints, T& field) {
  if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
    field = ints;
  } else if constexpr (std::is_same_v<T, Dims>) {
    field = Dims(ints);
    return !field.too_long();
  } else if constexpr (std::is_same_v<T, Pair>) {
    if (ints.size() != 2) return false;
    field = {ints[0], ints[1]};
  } else {
    if (ints.size() != 1) return false;
    if constexpr (std::is_enum_v<T>) {
      if (ints[0] < 0 || ints[0] > static_cast<int64_t>(kLastEnumerator<T>)) return false;
    } else if constexpr (std::is_same_v<T, bool>) {
      if (ints[0] != 0 && ints[0] != 1) return false;
    }
    field = static_cast<T>(ints[0]);
  }
  return true;
}

/// Returns false if the attribute has the wrong kind, length or range for the field.
template <class T>
bool decode_attribute(const Attribute& attribute, T& field) {
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, Triple>) {
    if (attribute.floats.size() * sizeof(float) != sizeof(T) || !attribute.ints.empty())
      return false;
    std::memcpy(&field, attribute.floats.data(), sizeof(T));
    return true;
  } else {
    return attribute.floats.empty() && decode_integers(attribute.ints, field);
  }
}

}  // namespace lutra
