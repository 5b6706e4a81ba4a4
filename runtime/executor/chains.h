// The third part of preparing: steps that can run tile by tile without computing anything twice,
// such as a depthwise convolution, a 2x2 pool and a 1x1 convolution, become one step.
#pragma once

#include <memory>
#include <vector>

#include "runtime/executor/fusion.h"

namespace lutra {

inline constexpr size_t kMaxChainLength = 4;
/// For each step: an image, a weight, a bias and a residual.
inline constexpr size_t kMaxChainReads = 4;

/// Returns the units that the new steps point to.
std::vector<std::unique_ptr<Unit>> join_chains(const Method& method, Operands values, int threads,
                                               std::vector<Step>& steps);

}  // namespace lutra
