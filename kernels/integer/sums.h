// Exact sums of products of bytes, and their way back to bytes.
#pragma once

#include "kernels/integer/microkernels.h"
#include "kernels/simd/integers.h"

namespace lutra::kernels::LUTRA_ISA {

inline constexpr int64_t kShorts = 2 * kLanes;
/// How many vectors of shorts a panel has.
inline constexpr int kPanelParts = kPanelChannels / kShorts;

using Chars = int8_t __attribute__((vector_size(kShorts)));

/// A sum for each lane of a Shorts: `low` has the first four of each 128 bits, and `high` the rest.
struct Sums {
  Ints low;
  Ints high;
};

/// Overflow wraps around.
LUTRA_INLINE Ints plus(Ints a, Ints b) { return as<Ints>(as<Bits>(a) + as<Bits>(b)); }

LUTRA_INLINE Sums load_sums(const int32_t* slots) {
  return {load_as<Ints>(slots), load_as<Ints>(slots + kLanes)};
}

/// Makes the compiler load a bias again. Copying it from a register would take a vector pipe.
LUTRA_INLINE const int32_t* reloaded(const int32_t* bias) {
#if defined(__aarch64__)
  asm volatile("" : "+r"(bias));
#endif
  return bias;
}

struct Factors {
  Ints multiplier;
  Ints shift;
  Ints lift;
};

// Each instruction set gives
//   to_shorts(chars)
//   add_products(sums, a, u, b, v)     sums + a * u + b * v
//   add_packed(sums, a, b, weights)    the same, with u and v as kTapGroup lays them out
//   lifted(x, factors), scaled(x, factors)     the two halves of applying a Factor
//   saturate(sums), saturate(shorts)   to the next narrower type
//   offset(a, b)                       a + b, saturated

#if defined(LUTRA_ISA_NEON)

inline constexpr int64_t kTapGroup = 1;

LUTRA_INLINE Shorts to_shorts(Chars x) { return vmovl_s8(x); }

LUTRA_INLINE Sums add_products(Sums sums, Shorts a, Shorts u, Shorts b, Shorts v) {
  const Ints low = vmlal_s16(sums.low, vget_low_s16(a), vget_low_s16(u));
  return {vmlal_s16(low, vget_low_s16(b), vget_low_s16(v)),
          vmlal_high_s16(vmlal_high_s16(sums.high, a, u), b, v)};
}

LUTRA_INLINE Sums add_packed(Sums sums, Shorts a, Shorts b, const int16_t* weights, int part) {
  weights += part * kShorts;
  return add_products(sums, a, vld1q_s16(weights), b, vld1q_s16(weights + kPanelChannels));
}

LUTRA_INLINE Ints lifted(Ints x, const Factors& by) { return vqshlq_s32(x, by.lift); }

// The doubling multiply keeps one more bit, and ~shift is -(shift + 1).
LUTRA_INLINE Ints scaled(Ints x, const Factors& by) {
  return vrshlq_s32(vqdmulhq_s32(x, by.multiplier), ~by.shift);
}

LUTRA_INLINE Shorts saturate(Sums sums) { return vqmovn_high_s32(vqmovn_s32(sums.low), sums.high); }
LUTRA_INLINE Chars saturate(Shorts x) { return vqmovn_s16(x); }
LUTRA_INLINE Shorts offset(Shorts a, Shorts b) { return vqaddq_s16(a, b); }

#else

inline constexpr int64_t kTapGroup = 2;

LUTRA_INLINE Sums add_pairs(Sums sums, Shorts a, Shorts b, Shorts low, Shorts high) {
  return {plus(sums.low, multiply_pairs(zip_low(a, b), low)),
          plus(sums.high, multiply_pairs(zip_high(a, b), high))};
}

LUTRA_INLINE Sums add_products(Sums sums, Shorts a, Shorts u, Shorts b, Shorts v) {
  return add_pairs(sums, a, b, zip_low(u, v), zip_high(u, v));
}

LUTRA_INLINE Sums add_packed(Sums sums, Shorts a, Shorts b, const int16_t* weights, int part) {
  weights += 2 * part * kShorts;
  return add_pairs(sums, a, b, load_as<Shorts>(weights), load_as<Shorts>(weights + kShorts));
}

LUTRA_INLINE Ints lifted(Ints x, const Factors& by) {
  const Ints most = (INT32_MAX - Ints{}) >> by.lift;
  const Ints least = ~most;
  x = x < most ? x : most;
  return as<Ints>(as<Bits>(x > least ? x : least) << as<Bits>(by.lift));
}

#if defined(LUTRA_ISA_AVX2)

LUTRA_INLINE Shorts to_shorts(Chars x) { return as<Shorts>(_mm256_cvtepi8_epi16(as<__m128i>(x))); }

LUTRA_INLINE Ints high_words(Ints x, Ints multiplier) {
  const auto products = [](Ints a, Ints b) {
    return as<Ints>(_mm256_mul_epi32(as<Register>(a), as<Register>(b)));
  };
  const auto odd = [](Ints v) { return shuffle_quads<1, 1, 3, 3>(v, v); };
  return as<Ints>(_mm256_blend_epi32(as<Register>(odd(products(x, multiplier))),
                                     as<Register>(products(odd(x), odd(multiplier))), 0xAA));
}

LUTRA_INLINE Shorts saturate(Sums sums) {
  return as<Shorts>(_mm256_packs_epi32(as<Register>(sums.low), as<Register>(sums.high)));
}
LUTRA_INLINE Chars saturate(Shorts x) {
  const auto both = as<Register>(x);
  return as<Chars>(
      _mm_packs_epi16(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1)));
}
LUTRA_INLINE Shorts offset(Shorts a, Shorts b) {
  return as<Shorts>(_mm256_adds_epi16(as<Register>(a), as<Register>(b)));
}

#else

LUTRA_INLINE Shorts to_shorts(Chars x) { return __builtin_convertvector(x, Shorts); }

/// SSE2 multiplies only unsigned words, which overstates a negative x by 2^32.
LUTRA_INLINE Ints high_words(Ints x, Ints multiplier) {
  const auto products = [](Ints a, Ints b) {
    return as<Ints>(_mm_mul_epu32(as<Register>(a), as<Register>(b)));
  };
  const auto odd = [](Ints v) { return shuffle_quads<1, 1, 3, 3>(v, v); };
  return shuffle_quads<1, 5, 3, 7>(products(x, multiplier), products(odd(x), odd(multiplier))) -
         (multiplier & (x >> 31));
}

LUTRA_INLINE Shorts saturate(Sums sums) {
  return as<Shorts>(_mm_packs_epi32(as<Register>(sums.low), as<Register>(sums.high)));
}
LUTRA_INLINE Chars saturate(Shorts x) {
  return as<Chars>(_mm_cvtsi128_si64(_mm_packs_epi16(as<Register>(x), as<Register>(x))));
}
LUTRA_INLINE Shorts offset(Shorts a, Shorts b) {
  return as<Shorts>(_mm_adds_epi16(as<Register>(a), as<Register>(b)));
}

#endif

LUTRA_INLINE Ints scaled(Ints x, const Factors& by) {
  return (high_words(x, by.multiplier) + ((1 - Ints{}) << (by.shift - 1))) >> by.shift;
}

#endif

/// Swaps between consecutive elements and the order that `Sums` and the zips give them.
template <class V>
LUTRA_INLINE V across_quads(V shorts) {
#if defined(LUTRA_ISA_AVX2)
  return as<V>(_mm256_permute4x64_epi64(as<Register>(shorts), 0xD8));
#else
  return shorts;
#endif
}

LUTRA_INLINE Shorts repeated(int16_t value) { return value - Shorts{}; }

/// Reads no more than `count` bytes.
LUTRA_INLINE Chars load_chars(const int8_t* source, int64_t count) {
  if (count >= kShorts) return load_as<Chars>(source);
  Chars chars{};
  for (int64_t lane = 0; lane < count; ++lane) chars[lane] = source[lane];
  return chars;
}

LUTRA_INLINE void store_chars(int8_t* target, Chars chars, int64_t count) {
  if (count >= kShorts) return store_as(target, chars);
  const auto* rest = reinterpret_cast<const int8_t*>(&chars);
  LUTRA_UNROLL
  for (int size = kShorts / 2; size > 0; size /= 2) {
    if ((count & size) == 0) continue;
    __builtin_memcpy(target, rest, size);
    target += size;
    rest += size;
  }
}

/// A ByteOutput in registers.
class Limiter {
 public:
  LUTRA_INLINE explicit Limiter(ByteOutput limits)
      : zero_(repeated(limits.zero)),
        min_(static_cast<int8_t>(limits.min) - Chars{}),
        max_(static_cast<int8_t>(limits.max) - Chars{}) {}

  LUTRA_INLINE Chars unclamped(Sums sums) const { return saturate(offset(saturate(sums), zero_)); }
  LUTRA_INLINE Chars operator()(Sums sums) const { return clamped(unclamped(sums)); }

#if defined(__aarch64__)
  /// Shifting each sum's level to the top half lets one shuffle narrow two vectors. The shorts keep
  /// a fraction, and saturate only beyond 255 levels, where any byte does. Halves round up.
  LUTRA_INLINE Chars unclamped(Sums sums, Sums shifts_to_top) const {
    const Shorts levels = vuzp2q_s16(as<Shorts>(vqshlq_s32(sums.low, shifts_to_top.low)),
                                     as<Shorts>(vqshlq_s32(sums.high, shifts_to_top.high)));
    return vqrshrn_n_s16(offset(levels, vshlq_n_s16(zero_, kFractionBits)), kFractionBits);
  }
  /// Drops `bits` bits from each sum first.
  LUTRA_INLINE Chars operator()(Sums sums, int32_t bits) const {
    const Ints shift = kTopBits - bits - Ints{};
    return clamped(unclamped(sums, {shift, shift}));
  }
#endif

 private:
  LUTRA_INLINE Chars clamped(Chars x) const {
    const Chars raised = x > min_ ? x : min_;
    return raised < max_ ? raised : max_;
  }

  Shorts zero_;
  Chars min_;
  Chars max_;
};

#if defined(__aarch64__)
/// `first` is a byte of a panel's first SlotShifts. Only each lane's low byte is meaningful.
LUTRA_INLINE Sums load_shifts(const int8_t* first) {
  first = opaque(first);
  return {load_as<Ints>(first), load_as<Ints>(first + sizeof(Ints))};
}
#endif

/// The factors of one Shorts of channels.
class Scaler {
 public:
  LUTRA_INLINE explicit Scaler(Factor factor)
      : low_{factor.multiplier - Ints{}, factor.shift - Ints{}, factor.lift - Ints{}},
        high_(low_),
        lifts_(factor.lift != 0) {}
  LUTRA_INLINE Scaler(const PanelScales& scales, int part, bool lifts)
      : low_(read(scales, part * kShorts)),
        high_(read(scales, part * kShorts + kLanes)),
        lifts_(lifts) {}

  LUTRA_INLINE Sums operator()(Sums sums) const {
    if (rarely(lifts_)) {
      sums = {lifted(sums.low, low_), lifted(sums.high, high_)};
    }
    return {scaled(sums.low, low_), scaled(sums.high, high_)};
  }

 private:
  LUTRA_INLINE static Factors read(const PanelScales& scales, int64_t slot) {
#if defined(__aarch64__)
    const auto pick = [&](const int8_t* halves) {
      const Sums shifts = load_shifts(halves + slot / kShorts);
      return slot % kShorts == 0 ? shifts.low : shifts.high;
    };
    return {load_as<Ints>(scales.multiplier + slot),
            plus(~pick(scales.shifts->to_top), kTopBits - Ints{}), pick(scales.shifts->lift)};
#else
    return {load_as<Ints>(scales.multiplier + slot), load_as<Ints>(scales.shift + slot),
            load_as<Ints>(scales.lift + slot)};
#endif
  }

  Factors low_;
  Factors high_;
  bool lifts_;
};

/// Most panels are whole, have no lifts, and clamp only by saturating. Those need no tests.
LUTRA_INLINE bool is_plain(const PanelBlock& block, int64_t channels = kPanelChannels) {
  return block.channels == channels && !block.lifts && block.limits.min == INT8_MIN &&
         block.limits.max == INT8_MAX;
}

/// Turns the sums of one Shorts of a panel into outputs.
template <bool IsPlain>
class PartWriter {
 public:
  LUTRA_INLINE PartWriter(const PanelBlock& block, int part)
      : scale_(*block.scales, part, !IsPlain && block.lifts),
        limit_(block.limits),
        output_(block.output + part * kShorts),
        count_(block.channels - part * kShorts) {}

  LUTRA_INLINE void operator()(const Place& place, Sums sums) const {
    if constexpr (IsPlain) {
      store_as(output_ + place.output, limit_.unclamped(scale_(sums)));
    } else if (count_ > 0) {
      store_chars(output_ + place.output, limit_(scale_(sums)), count_);
    }
  }

 private:
  Scaler scale_;
  Limiter limit_;
  int8_t* output_;
  int64_t count_;
};

#if defined(__aarch64__)

template <>
class PartWriter<true> {
 public:
  LUTRA_INLINE PartWriter(const PanelBlock& block, int part)
      : multipliers_(load_sums(block.scales->multiplier + part * kShorts)),
        shifts_(load_shifts(block.scales->shifts->to_top + part)),
        limit_(block.limits),
        output_(block.output + part * kShorts) {}

  LUTRA_INLINE void operator()(const Place& place, Sums sums) const {
    const Sums high_words{vqdmulhq_s32(sums.low, multipliers_.low),
                          vqdmulhq_s32(sums.high, multipliers_.high)};
    store_as(output_ + place.output, limit_.unclamped(high_words, shifts_));
  }

 private:
  Sums multipliers_;
  Sums shifts_;
  Limiter limit_;
  int8_t* output_;
};

#endif

}  // namespace lutra::kernels::LUTRA_ISA
