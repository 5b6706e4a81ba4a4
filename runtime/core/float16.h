// IEEE half precision as a storage type.
#pragma once

#include <cmath>
#include <cstdint>

namespace lutra {

struct Float16 {
  uint16_t bits = 0;

  /// Rounds to nearest, ties to even.
  static Float16 from(float value) {
    const auto sign = static_cast<uint16_t>(std::signbit(value) ? 0x8000 : 0);
    const float magnitude = std::fabs(value);
    if (std::isnan(value)) return {static_cast<uint16_t>(sign | 0x7E00)};
    if (magnitude >= 65520.0F) return {static_cast<uint16_t>(sign | 0x7C00)};
    // Counted in units of the last place, a carry out of the mantissa lands in the exponent.
    const int exponent = magnitude < 0x1p-14F ? -14 : std::ilogb(magnitude);
    const auto units = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
    return {static_cast<uint16_t>(sign | (((exponent + 14) << 10) + units))};
  }

  float to_float() const {
    const int exponent = (bits >> 10) & 0x1F;
    const auto mantissa = static_cast<float>(bits & 0x3FF);
    float magnitude = std::ldexp(mantissa + 1024, exponent - 25);
    if (exponent == 0) magnitude = std::ldexp(mantissa, -24);
    if (exponent == 0x1F) magnitude = mantissa == 0 ? INFINITY : NAN;
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }
};

}  // namespace lutra
