// Sixteen lanes, with AVX-512. Include vec.h rather than this.
#pragma once

#include <immintrin.h>

#if defined(LUTRA_ISA_AVX512_VNNI)
#define LUTRA_ISA avx512_vnni
#else
#define LUTRA_ISA avx512
#endif

namespace lutra::kernels::LUTRA_ISA {

using Vec = float __attribute__((vector_size(64)));
inline constexpr int64_t kLanes = 16;
inline constexpr int kRegisters = 32;
inline constexpr bool kMultipliesByLane = false;

LUTRA_INLINE Vec at_least(Vec x, Vec bound) { return bound > x ? bound : x; }
LUTRA_INLINE Vec at_most(Vec x, Vec bound) { return bound < x ? bound : x; }

#ifndef LUTRA_EMULATE_AVX512

LUTRA_INLINE __mmask16 first_lanes(int64_t count) {
  return static_cast<__mmask16>((1U << count) - 1);
}

LUTRA_INLINE Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
LUTRA_INLINE Vec sqrt(Vec x) { return _mm512_maskz_sqrt_ps(first_lanes(kLanes), x); }

LUTRA_INLINE Vec load_partial(const float* source, int64_t count) {
  return _mm512_maskz_loadu_ps(first_lanes(count), source);
}

LUTRA_INLINE void store_partial(float* target, Vec v, int64_t count) {
  _mm512_mask_storeu_ps(target, first_lanes(count), v);
}

#else  // qemu lacks AVX-512, so these let any x86-64 CPU test the sixteen-lane kernels.

inline Vec fma(Vec a, Vec b, Vec c) { return a * b + c; }

inline Vec sqrt(Vec x) {
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
}

inline Vec load_partial(const float* source, int64_t count) {
  Vec v{};
  __builtin_memcpy(&v, source, count * sizeof(float));
  return v;
}

inline void store_partial(float* target, Vec v, int64_t count) {
  __builtin_memcpy(target, &v, count * sizeof(float));
}

#endif

}  // namespace lutra::kernels::LUTRA_ISA
