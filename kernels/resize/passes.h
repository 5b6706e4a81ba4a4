// Chooses the arithmetic of a resize.
#pragma once

#include "kernels/resize/microkernels.h"
#include "runtime/ops/resize.h"

namespace lutra::kernels {

template <class Real>
const BlendPasses<Real>& choose_passes(const ResizeMicrokernels<Real>& microkernels,
                                       const ops::Resize& op, Sensitivity sensitivity) {
  if (op.as_bytes) return microkernels.to_bytes;
  // Floats keep zeros too, but may take a flat area off its value.
  const bool needs_last_bit = (sensitivity & (kAtSteps | kInLastBit)) != 0;
  return needs_last_bit ? microkernels.in_doubles : microkernels.in_lanes;
}

}  // namespace lutra::kernels
