// Long sums that stay accurate: float over short runs, and double between runs.
#pragma once

#include "kernels/simd/vec.h"

namespace lutra::kernels::LUTRA_ISA {

/// How many floats one lane adds up before the result moves to a double.
inline constexpr int64_t kFloatRun = 64;

/// Sums `count` floats in a row. `term(index, lanes)` gives a vector of them; its spare lanes
/// may hold anything.
template <class Term>
LUTRA_INLINE double sum_along(int64_t count, const Term& term) {
  constexpr int64_t kChains = 4;  // Enough to hide the latency of an add.
  double total = 0;
  for (int64_t index = 0; index < count;) {
    const int64_t end = smaller(index + kFloatRun * kChains * kLanes, count);
    Vec sums[kChains] = {};
    for (; index + kChains * kLanes <= end; index += kChains * kLanes) {
      LUTRA_UNROLL
      for (int64_t chain = 0; chain < kChains; ++chain) {
        sums[chain] += term(index + chain * kLanes, kLanes);
      }
    }
    for (; index < end; index += kLanes) {
      sums[0] += keep_first(term(index, end - index), end - index, 0);
    }
    total += sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
  return total;
}

/// Sums `count` vectors lane by lane. `term(index)` gives each.
template <class Term>
LUTRA_INLINE Vec sum_across(int64_t count, const Term& term) {
  double totals[kLanes] = {};
  Vec sum{};
  for (int64_t index = 0; index < count;) {
    sum = Vec{};
    for (const int64_t end = smaller(index + kFloatRun, count); index < end; ++index) {
      sum += term(index);
    }
    if (count <= kFloatRun) return sum;
    for (int lane = 0; lane < kLanes; ++lane) totals[lane] += sum[lane];
  }
  for (int lane = 0; lane < kLanes; ++lane) sum[lane] = static_cast<float>(totals[lane]);
  return sum;
}

}  // namespace lutra::kernels::LUTRA_ISA
