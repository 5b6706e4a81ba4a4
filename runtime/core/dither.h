// An ordered dither, which needs no state and so is the same for any tiles and threads.
#pragma once

#include <cstdint>

namespace lutra {

inline constexpr int kDitherPeriod = 8;

/// The part of a level to add at a stored pixel, by Bayer's matrix. It is less than half a level,
/// so a colour that lies on a level stays there.
constexpr float dither_at(int64_t x, int64_t y) {
  int64_t rank = 0;
  for (int bit = 1; bit < kDitherPeriod; bit *= 2) {
    rank = 4 * rank + (((x ^ y) & bit) != 0 ? 2 : 0) + ((y & bit) != 0 ? 1 : 0);
  }
  return (static_cast<float>(rank) + 0.5F) / (kDitherPeriod * kDitherPeriod) - 0.5F;
}

}  // namespace lutra
