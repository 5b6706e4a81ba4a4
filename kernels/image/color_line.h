// A short line of pixels as floats, the form in which kernels work on deep or converted colours.
#pragma once

#include <cstdint>

namespace lutra::kernels {

/// Red, green, blue and alpha, or Y, U and V. Microkernels work in whole vectors, so they may read
/// and write the entries that follow a line's pixels.
struct ColorLine {
  /// Shorter lines would spend more on finding their samples than they save in the cache.
  static constexpr int64_t kLength = 512;
  static constexpr int64_t kStep = kLength + 32;

  alignas(64) float channels[4][kStep];
};

}  // namespace lutra::kernels
