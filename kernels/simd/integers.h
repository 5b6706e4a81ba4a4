// Integer vectors as wide as a Vec, for the NARROW families.
#pragma once

#include "kernels/simd/quads.h"

namespace lutra::kernels::LUTRA_ISA {

using Ints = int32_t __attribute__((vector_size(sizeof(Vec))));
using Shorts = int16_t __attribute__((vector_size(sizeof(Vec))));
using Words = uint16_t __attribute__((vector_size(sizeof(Vec))));
using Bytes = uint8_t __attribute__((vector_size(sizeof(Vec))));

/// Reinterprets the bits as another vector type.
template <class To, class From>
LUTRA_INLINE To as(From v) {
  return __builtin_bit_cast(To, v);
}

/// Rounds towards zero.
LUTRA_INLINE Ints to_ints(Vec v) { return __builtin_convertvector(v, Ints); }
LUTRA_INLINE Vec to_floats(Ints v) { return __builtin_convertvector(v, Vec); }

/// The first `count` lanes from `lane(index)`, and zero in the others.
template <class V, class Lane>
LUTRA_INLINE V collect(int64_t count, const Lane& lane) {
  V v{};
  for (int64_t index = 0; index < count; ++index) v[index] = lane(index);
  return v;
}

// Each instruction set gives
//   within(x, top)             x clamped to between 0 and top. Even NaN gives such a number.
//   truncate(x)                the whole part of a number that an int holds
//   multiply_high(a, b)        the top 16 bits of each product
//   add_saturated(a, b)
//   repeat_byte(v, index)      one byte of each lane, in all four
//   transpose_bytes(v)         each quad as a square of four by four bytes, transposed
//   widen(bytes)               kLanes bytes
//   widen_words(bytes)         kLanes numbers of 16 bits
//   any(mask)                  whether a comparison held in some lane
//   narrow(a, b, c, d)         the bytes of four quad vectors, saturated and in pixel order
//   scale_q15(a, b)            a * b / 32768, rounded, for a and b that are not negative
//   pick(table, count, index)  table[index]. It has `count` floats, and at least 16 can be read.

#if defined(LUTRA_ISA_NEON)

LUTRA_INLINE Vec within(Vec x, float top) { return vminnmq_f32(vmaxnmq_f32(x, Vec{}), splat(top)); }

LUTRA_INLINE Vec truncate(Vec x) { return vrndq_f32(x); }

LUTRA_INLINE Words multiply_high(Words a, Words b) {
  return vuzp2q_u16(as<Words>(vmull_u16(vget_low_u16(a), vget_low_u16(b))),
                    as<Words>(vmull_high_u16(a, b)));
}
LUTRA_INLINE Words add_saturated(Words a, Words b) { return vqaddq_u16(a, b); }

LUTRA_INLINE Words repeat_byte(Bits v, uint32_t index) {
  return as<Words>(vqtbl1q_u8(as<Bytes>(v), as<Bytes>((Bits{0, 4, 8, 12} + index) * 0x01010101)));
}

LUTRA_INLINE Bits transpose_bytes(Bits v) {
  return as<Bits>(vqtbl1q_u8(as<Bytes>(v), as<Bytes>(Bits{0, 1, 2, 3} * 0x01010101 + 0x0C080400)));
}

LUTRA_INLINE Ints widen(const uint8_t* bytes) {
  const uint8x8_t four = vcreate_u8(load_as<uint32_t>(bytes));
  return as<Ints>(vmovl_u16(vget_low_u16(vmovl_u8(four))));
}

LUTRA_INLINE Ints widen_words(const uint8_t* bytes) {
  return as<Ints>(vmovl_u16(vcreate_u16(load_as<uint64_t>(bytes))));
}

LUTRA_INLINE bool any(Ints mask) { return as<uint64_t>(vmovn_s32(mask)) != 0; }

LUTRA_INLINE Bits narrow(Ints a, Ints b, Ints c, Ints d) {
  return as<Bits>(vqmovun_high_s16(vqmovun_s16(vqmovn_high_s32(vqmovn_s32(a), b)),
                                   vqmovn_high_s32(vqmovn_s32(c), d)));
}

LUTRA_INLINE Shorts scale_q15(Shorts a, Shorts b) { return vqrdmulhq_s16(a, b); }

LUTRA_INLINE Vec pick(const float* table, int count, Ints index) {
  if (count > 16) return collect<Vec>(kLanes, [&](int64_t lane) { return table[index[lane]]; });
  const auto* bytes = reinterpret_cast<const uint8_t*>(table);
  const auto byte_index = as<uint8x16_t>(index * 0x04040404 + 0x03020100);
  return as<Vec>(count <= 4 ? vqtbl1q_u8(vld1q_u8(bytes), byte_index)
                            : vqtbl4q_u8(vld1q_u8_x4(bytes), byte_index));
}

#else

// x86 also gives these, which work within each quad.
//   zip_low(a, b), zip_high(a, b)     alternate the shorts, or the bytes, of half of each
//   multiply_pairs(a, b)              the sum of each two neighbouring products

#if defined(LUTRA_ISA_AVX2)
using Register = __m256i;
#define LUTRA_X86(name, a, b) _mm256_##name(as<Register>(a), as<Register>(b))
#else
using Register = __m128i;
#define LUTRA_X86(name, a, b) _mm_##name(as<Register>(a), as<Register>(b))
#endif

// x86 gives its second operand if either is NaN, and that is the first of `at_least`.
LUTRA_INLINE Vec within(Vec x, float top) { return at_most(at_least(Vec{}, x), splat(top)); }

LUTRA_INLINE Words multiply_high(Words a, Words b) {
  return as<Words>(LUTRA_X86(mulhi_epu16, a, b));
}
LUTRA_INLINE Words add_saturated(Words a, Words b) {
  return as<Words>(LUTRA_X86(adds_epu16, a, b));
}

LUTRA_INLINE Shorts zip_low(Shorts a, Shorts b) {
  return as<Shorts>(LUTRA_X86(unpacklo_epi16, a, b));
}
LUTRA_INLINE Shorts zip_high(Shorts a, Shorts b) {
  return as<Shorts>(LUTRA_X86(unpackhi_epi16, a, b));
}
LUTRA_INLINE Bytes zip_low(Bytes a, Bytes b) { return as<Bytes>(LUTRA_X86(unpacklo_epi8, a, b)); }
LUTRA_INLINE Bytes zip_high(Bytes a, Bytes b) { return as<Bytes>(LUTRA_X86(unpackhi_epi8, a, b)); }
LUTRA_INLINE Ints multiply_pairs(Shorts a, Shorts b) {
  return as<Ints>(LUTRA_X86(madd_epi16, a, b));
}

LUTRA_INLINE Bits narrow(Ints a, Ints b, Ints c, Ints d) {
  return as<Bits>(
      LUTRA_X86(packus_epi16, LUTRA_X86(packs_epi32, a, b), LUTRA_X86(packs_epi32, c, d)));
}

#if defined(LUTRA_ISA_AVX2)

LUTRA_INLINE Vec truncate(Vec x) {
  return _mm256_round_ps(x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

LUTRA_INLINE Words repeat_byte(Bits v, uint32_t index) {
  return as<Words>(
      LUTRA_X86(shuffle_epi8, v, (Bits{0, 4, 8, 12, 0, 4, 8, 12} + index) * 0x01010101));
}

LUTRA_INLINE Bits transpose_bytes(Bits v) {
  return as<Bits>(
      LUTRA_X86(shuffle_epi8, v, (Bits{0, 1, 2, 3, 0, 1, 2, 3} * 0x01010101 + 0x0C080400)));
}

LUTRA_INLINE Ints widen(const uint8_t* bytes) {
  return as<Ints>(_mm256_cvtepu8_epi32(_mm_loadu_si64(bytes)));
}

LUTRA_INLINE Ints widen_words(const uint8_t* bytes) {
  return as<Ints>(_mm256_cvtepu16_epi32(load_as<__m128i>(bytes)));
}

LUTRA_INLINE bool any(Ints mask) { return _mm256_movemask_ps(as<Vec>(mask)) != 0; }

LUTRA_INLINE Shorts scale_q15(Shorts a, Shorts b) {
  return as<Shorts>(LUTRA_X86(mulhrs_epi16, a, b));
}

LUTRA_INLINE Vec pick(const float* table, int count, Ints index) {
  const auto lanes = as<Register>(index);
  if (count <= 4)
    return _mm256_permutevar_ps(_mm256_broadcast_ps(reinterpret_cast<const __m128*>(table)), lanes);
  if (count > 16) return _mm256_i32gather_ps(table, lanes, sizeof(float));
  const Vec low = _mm256_permutevar8x32_ps(load(table), lanes);
  if (count <= 8) return low;
  return _mm256_blendv_ps(low, _mm256_permutevar8x32_ps(load(table + 8), lanes),
                          as<Vec>(as<Bits>(index) << 28));
}

#else

LUTRA_INLINE Vec truncate(Vec x) { return to_floats(to_ints(x)); }

LUTRA_INLINE Words repeat_byte(Bits v, uint32_t index) {
  const Bits byte = (v >> (8 * index)) & 0xFF;
  return as<Words>(byte | byte << 16) * 0x0101;
}

LUTRA_INLINE Bits transpose_bytes(Bits v) {
  for (int round = 0; round < 2; ++round) {
    v = as<Bits>(zip_low(as<Bytes>(v), as<Bytes>(shuffle_quads<2, 3, 2, 3>(v, v))));
  }
  return v;
}

LUTRA_INLINE Ints widen(const uint8_t* bytes) {
  const auto four = as<Bytes>(Ints{load_as<int32_t>(bytes)});
  return as<Ints>(zip_low(as<Shorts>(zip_low(four, Bytes{})), Shorts{}));
}

LUTRA_INLINE Ints widen_words(const uint8_t* bytes) {
  return as<Ints>(zip_low(as<Shorts>(_mm_loadu_si64(bytes)), Shorts{}));
}

LUTRA_INLINE bool any(Ints mask) { return _mm_movemask_ps(as<Vec>(mask)) != 0; }

LUTRA_INLINE Shorts scale_q15(Shorts a, Shorts b) {
  const Register doubled =
      LUTRA_X86(mulhi_epu16, LUTRA_X86(add_epi16, a, a), LUTRA_X86(add_epi16, b, b));
  return as<Shorts>(LUTRA_X86(avg_epu16, doubled, Shorts{}));
}

LUTRA_INLINE Vec pick(const float* table, int /*count*/, Ints index) {
  return Vec{table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

#endif
#undef LUTRA_X86
#endif

}  // namespace lutra::kernels::LUTRA_ISA
