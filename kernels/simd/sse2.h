// Four lanes, for any x86-64 CPU. Include vec.h rather than this.
#pragma once

#include <emmintrin.h>

#define LUTRA_ISA sse2

namespace lutra::kernels::sse2 {

using Vec = float __attribute__((vector_size(16)));
inline constexpr int64_t kLanes = 4;
inline constexpr int kRegisters = 16;
inline constexpr bool kMultipliesByLane = false;

LUTRA_INLINE Vec fma(Vec a, Vec b, Vec c) { return a * b + c; }
LUTRA_INLINE Vec sqrt(Vec x) { return _mm_sqrt_ps(x); }
LUTRA_INLINE Vec at_least(Vec x, Vec bound) { return _mm_max_ps(bound, x); }
LUTRA_INLINE Vec at_most(Vec x, Vec bound) { return _mm_min_ps(bound, x); }

LUTRA_INLINE Vec load_partial(const float* source, int64_t count) {
  return Vec{source[0], count > 1 ? source[1] : 0, count > 2 ? source[2] : 0, 0};
}

LUTRA_INLINE void store_partial(float* target, Vec v, int64_t count) {
  target[0] = v[0];
  if (count > 1) target[1] = v[1];
  if (count > 2) target[2] = v[2];
}

}  // namespace lutra::kernels::sse2
