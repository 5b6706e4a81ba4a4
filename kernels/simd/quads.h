// Pixels as four floats each, for the NARROW families.
//
// A Vec holds one quad or, with AVX2, two. Four such vectors hold kLanes pixels: vector i has
// pixel i, and then pixel i + 4. `transpose_quads` turns them into one vector for each channel.
#pragma once

#include "kernels/simd/vec.h"

namespace lutra::kernels::LUTRA_ISA {

static_assert(kLanes <= 8);

using Quad = float __attribute__((vector_size(16)));

/// Loads or stores any vector, at an address with any alignment.
template <class V>
LUTRA_INLINE V load_as(const void* source) {
  V v;
  __builtin_memcpy(&v, source, sizeof v);
  return v;
}

template <class V>
LUTRA_INLINE void store_as(void* target, V v) {
  __builtin_memcpy(target, &v, sizeof v);
}

/// Asks for the cache line of `base[offset]`, which need not exist.
template <class T>
LUTRA_INLINE void prefetch(const T* base, int64_t offset) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(base) + offset * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// Repeats one lane across each quad. A vector of pixels then matches their quad vector kLane.
template <int kLane, class V>
LUTRA_INLINE V spread(V v) {
  return shuffle_quads<kLane, kLane, kLane, kLane>(v, v);
}

/// The even or the odd lanes of `a`, and then those of `b`.
template <int kOdd, class V>
LUTRA_INLINE V unzip(V a, V b) {
  const V picked = shuffle_quads<kOdd, kOdd + 2, kOdd + 4, kOdd + 6>(a, b);
#if defined(LUTRA_ISA_AVX2)
  return __builtin_shufflevector(picked, picked, 0, 1, 4, 5, 2, 3, 6, 7);
#else
  return picked;
#endif
}

/// Stores the lanes of both in turn.
template <class V>
LUTRA_INLINE void store_zipped(void* target, V even, V odd) {
  V low = shuffle_quads<0, 4, 1, 5>(even, odd);
  V high = shuffle_quads<2, 6, 3, 7>(even, odd);
#if defined(LUTRA_ISA_AVX2)
  const V first = __builtin_shufflevector(low, high, 0, 1, 2, 3, 8, 9, 10, 11);
  high = __builtin_shufflevector(low, high, 4, 5, 6, 7, 12, 13, 14, 15);
  low = first;
#endif
  store_as(target, low);
  store_as(static_cast<uint8_t*>(target) + sizeof(V), high);
}

template <int kValue>
struct Index {};

/// Calls `body(Index<i>)` for each of the four quad vectors.
template <class Body>
LUTRA_INLINE void for_each_quad(const Body& body) {
  body(Index<0>());
  body(Index<1>());
  body(Index<2>());
  body(Index<3>());
}

LUTRA_INLINE void transpose_quads(Vec (&v)[4]) {
  const Vec low01 = shuffle_quads<0, 4, 1, 5>(v[0], v[1]);
  const Vec low23 = shuffle_quads<0, 4, 1, 5>(v[2], v[3]);
  const Vec high01 = shuffle_quads<2, 6, 3, 7>(v[0], v[1]);
  const Vec high23 = shuffle_quads<2, 6, 3, 7>(v[2], v[3]);
  v[0] = shuffle_quads<0, 1, 4, 5>(low01, low23);
  v[1] = shuffle_quads<2, 3, 6, 7>(low01, low23);
  v[2] = shuffle_quads<0, 1, 4, 5>(high01, high23);
  v[3] = shuffle_quads<2, 3, 6, 7>(high01, high23);
}

/// Quad vector `index`, from the 16 bytes at each `address(pixel)`.
template <class Address>
LUTRA_INLINE Vec load_quads(int index, const Address& address) {
#if defined(LUTRA_ISA_AVX2)
  return _mm256_insertf128_ps(_mm256_castps128_ps256(load_as<Quad>(address(index))),
                              load_as<Quad>(address(index + 4)), 1);
#else
  return load_as<Quad>(address(index));
#endif
}

/// The quad of one pixel among four quad vectors.
LUTRA_INLINE Quad quad_of(const Vec (&v)[4], int pixel) {
#if defined(LUTRA_ISA_AVX2)
  return pixel < 4 ? _mm256_castps256_ps128(v[pixel]) : _mm256_extractf128_ps(v[pixel - 4], 1);
#else
  return v[pixel];
#endif
}

/// Loads one vector for each channel of kLanes pixels.
template <class Address>
LUTRA_INLINE void load_channels(Vec (&channels)[4], const Address& address) {
  LUTRA_UNROLL
  for (int index = 0; index < 4; ++index) channels[index] = load_quads(index, address);
  transpose_quads(channels);
}

#if defined(LUTRA_ISA_AVX2)
LUTRA_INLINE Quad fma(Quad a, Quad b, Quad c) { return _mm_fmadd_ps(a, b, c); }
#endif

LUTRA_INLINE Vec lerp(Vec from, Vec to, Vec fraction) { return fma(to - from, fraction, from); }

}  // namespace lutra::kernels::LUTRA_ISA
