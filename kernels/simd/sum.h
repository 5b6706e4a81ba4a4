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

/// The most columns that `sum_across` takes.
inline constexpr int64_t kStripWidth = 256;

/// Sums each of `cols` columns over `rows` rows, visiting them row by row. `term(row, column,
/// lanes)` gives a vector of them.
template <class Term>
LUTRA_INLINE void sum_across(int64_t rows, int64_t cols, float (&sums)[kStripWidth],
                             const Term& term) {
  double totals[kStripWidth];
  for (int64_t col = 0; col < cols; ++col) totals[col] = 0;
  for (int64_t row = 0; row < rows;) {
    for (int64_t col = 0; col < cols; col += kLanes) store(sums + col, Vec{});
    const int64_t end = smaller(row + kFloatRun, rows);
    for (; row + 4 <= end; row += 4) {
      for_each_vector(cols, [&](int64_t col, int64_t lanes) {
        const Vec first = term(row, col, lanes) + term(row + 1, col, lanes);
        const Vec second = term(row + 2, col, lanes) + term(row + 3, col, lanes);
        store(sums + col, load(sums + col) + (first + second));
      });
    }
    for (; row < end; ++row) {
      for_each_vector(cols, [&](int64_t col, int64_t lanes) {
        store(sums + col, load(sums + col) + term(row, col, lanes));
      });
    }
    for (int64_t col = 0; col < cols; ++col) totals[col] += sums[col];
  }
  for (int64_t col = 0; col < cols; ++col) sums[col] = static_cast<float>(totals[col]);
}

}  // namespace lutra::kernels::LUTRA_ISA
