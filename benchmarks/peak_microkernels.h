// A loop of nothing but independent multiply-adds.
#pragma once

#include <cstdint>

#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

struct PeakMicrokernels {
  int64_t flops_per_round;
  /// The result depends on all the work, so that none can be optimised away.
  float (*spin)(int64_t rounds, float factor);
};

LUTRA_DECLARE_MICROKERNELS(PeakMicrokernels, kPeak, peak_microkernels)

}  // namespace lutra::kernels
