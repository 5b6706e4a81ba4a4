// Enlarges planes. A vector of outputs reads only a few neighbouring inputs, so one permutation of
// a register fetches a tap for all its lanes.
#pragma once

#include <cstdint>

#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// One tap of some neighbouring outputs.
struct TapGroup {
  static constexpr int kOutputs = 8;
  /// The inputs that a group may span, and that must be readable from its `first` on.
  static constexpr int kSpan = 16;

  /// From `first`. An output that has no such tap has -1.
  alignas(32) int32_t places[kOutputs];
  float weights[kOutputs];
};

struct WideningTable {
  int64_t groups;
  int taps;
  /// The most inputs that any group spans.
  int span;
  /// For each group, its first input, and its `taps` entries.
  const int32_t* firsts;
  const TapGroup* entries;
};

struct EnlargeMicrokernels {
  /// It gives the bits of a resize's pass over columns, and writes whole groups.
  void (*widen)(const float* input, const WideningTable& table, float* output);
};

LUTRA_DECLARE_NARROW_MICROKERNELS(EnlargeMicrokernels, kEnlarge, enlarge_microkernels)

}  // namespace lutra::kernels
