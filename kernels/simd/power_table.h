// Powers of two from a table of 32, for AVX-512, which can pick among that many floats in one
// instruction.
#pragma once

#include "kernels/simd/vec.h"

namespace lutra::kernels::LUTRA_ISA {

/// Entry k is 2^(k / 32).
struct PowerTable {
  static constexpr int kStepBits = 5;

  float powers[1 << kStepBits] = {};

  constexpr PowerTable() {
    constexpr double kStep = 1.0218971486541166;
    double next = 1;
    for (float& power : powers) {
      power = static_cast<float>(next);
      next *= kStep;
    }
  }
};

inline constexpr PowerTable kPowerTable;

/// 1 + 2^x, for any x.
LUTRA_INLINE Vec one_plus_tabulated_exp2(Vec x) {
  constexpr int kToNearestStep = PowerTable::kStepBits << 4 | _MM_FROUND_NO_EXC;
  const Vec rest = _mm512_reduce_ps(x, kToNearestStep);
  // Adding this leaves the nearest step in the low bits.
  const Vec index = x + 0x1.8p18F;
  const Vec step = _mm512_permutex2var_ps(load(kPowerTable.powers), _mm512_castps_si512(index),
                                          load(kPowerTable.powers + kLanes));
  const Vec power = _mm512_maskz_scalef_ps(first_lanes(kLanes), step, x - rest);
  const Vec near_one = fma(fma(rest, splat(0.2402289F), splat(0.6931573F)), rest, splat(1));
  return fma(near_one, power, splat(1));
}

}  // namespace lutra::kernels::LUTRA_ISA
