// Multiplying an integer by a real number, as TOSA's RESCALE does with single rounding.
#pragma once

#include <cstdint>

#include "lutra/status.h"

namespace lutra {

/// The factor multiplier / 2^shift.
struct Rescale {
  static constexpr int64_t kMinShift = 2;
  static constexpr int64_t kMaxShift = 62;
  static constexpr int64_t kMaxMultiplier = INT32_MAX;
  int64_t multiplier = int64_t{1} << 30;
  int64_t shift = 30;

  /// The nearest to a factor that is finite and not negative. One of 2^29 or more saturates.
  static Rescale of(double factor);

  Status check() const;
  double factor() const;
  /// Halves round up.
  int64_t operator()(int32_t value) const {
    return (value * multiplier + (int64_t{1} << (shift - 1))) >> shift;
  }
};

}  // namespace lutra
