// Each way that a CPU has of multiplying bytes, as a register tile of a few pixels by one panel.
//
// A tile gives
//   Term, kGroup, kDepthUnit, kPixels     as in IntGemm, and the pixels that fit its registers
//   Tile(scales), kPairsBiases            starts from the biases, which lie as in IntGemm
//   add(inputs, at, weights)              adds kDepthUnit terms to every sum
//   sums_of(pixel, vector)
#pragma once

#include "kernels/integer/sums.h"

namespace lutra::kernels::LUTRA_ISA {

inline constexpr int kPanelVectors = kPanelChannels / kLanes;

using PixelSums = Ints[kPanelVectors];

/// A register holds some channels of one pixel.
template <int Pixels>
struct TileSums {
  static constexpr bool kPairsBiases = false;
  PixelSums sums[Pixels];

  LUTRA_INLINE explicit TileSums(const PanelScales& scales) {
    const int32_t* bias = scales.bias;
    LUTRA_UNROLL
    for (int index = 0; index < Pixels * kPanelVectors; ++index) {
      const int vector = index % kPanelVectors;
      if (vector == 0) bias = reloaded(bias);
      sums[index / kPanelVectors][vector] = load_as<Ints>(bias + vector * kLanes);
    }
  }
  LUTRA_INLINE Ints sums_of(int pixel, int vector) const { return sums[pixel][vector]; }
};

/// `Product::add<Step>(sums, weights, input)` adds one group of terms to a pixel.
template <class Product, int Pixels>
struct LaneTile : TileSums<Pixels> {
  using Term = Product::Term;
  using TileSums<Pixels>::TileSums;

  template <int Step = 0>
  LUTRA_INLINE void add(const Term* const (&inputs)[Pixels], int64_t at, const Term* weights) {
    typename Product::Weights group[kPanelVectors];
    LUTRA_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) {
      group[v] = load_as<typename Product::Weights>(weights + v * kLanes * Product::kGroup);
    }
    LUTRA_UNROLL
    for (int pixel = 0; pixel < Pixels; ++pixel) {
      Product::template add<Step>(this->sums[pixel], group, inputs[pixel] + at);
    }
    if constexpr ((Step + 1) * Product::kGroup < Product::kDepthUnit) {
      add<Step + 1>(inputs, at, weights + kPanelChannels * Product::kGroup);
    }
  }
};

template <class Product, class TermOf, int Group, int DepthUnit, int TilePixels>
struct LaneProduct {  // NOLINT(bugprone-crtp-constructor-accessibility): none is ever made.
  using Term = TermOf;
  template <int Pixels>
  using Tile = LaneTile<Product, Pixels>;
  static constexpr int64_t kGroup = Group;
  static constexpr int64_t kDepthUnit = DepthUnit;
  static constexpr int kPixels = TilePixels;
};

#if defined(LUTRA_ISA_NEON_I8MM)

/// A register holds the sums of two pixels by two channels.
template <int Pixels>
struct SquareTile {
  static constexpr bool kPairsBiases = true;
  static constexpr int kPairs = kPanelChannels / 2;
  Ints squares[Pixels / 2][kPairs];

  LUTRA_INLINE explicit SquareTile(const PanelScales& scales) {
    LUTRA_UNROLL
    for (auto& two_pixels : squares) {
      const int32_t* bias = reloaded(scales.bias);
      LUTRA_UNROLL
      for (int pair = 0; pair < kPairs; ++pair) two_pixels[pair] = vld1q_s32(bias + pair * kLanes);
    }
  }
  LUTRA_INLINE void add(const int8_t* const (&inputs)[Pixels], int64_t at, const int8_t* weights) {
    int8x16_t terms[Pixels / 2];
    LUTRA_UNROLL
    for (int two = 0; two < Pixels / 2; ++two) {
      terms[two] = vcombine_s8(vld1_s8(inputs[2 * two] + at), vld1_s8(inputs[2 * two + 1] + at));
    }
    LUTRA_UNROLL
    for (int pair = 0; pair < kPairs; ++pair) {
      const int8x16_t group = vld1q_s8(weights + 16 * pair);
      LUTRA_UNROLL
      for (int two = 0; two < Pixels / 2; ++two) {
        squares[two][pair] = vmmlaq_s32(squares[two][pair], terms[two], group);
      }
    }
  }
  LUTRA_INLINE Ints sums_of(int pixel, int vector) const {
    const Ints a = squares[pixel / 2][2 * vector];
    const Ints b = squares[pixel / 2][2 * vector + 1];
    if (pixel % 2 != 0) return shuffle_quads<2, 3, 6, 7>(a, b);
    // Clang would copy `a` and then insert into it.
    Ints first;
    asm("zip1 %0.2d, %1.2d, %2.2d" : "=w"(first) : "w"(a), "w"(b));
    return first;
  }
};

struct ExactProduct {
  using Term = int8_t;
  template <int Pixels>
  using Tile = SquareTile<Pixels>;
  static constexpr int64_t kGroup = 8;
  static constexpr int64_t kDepthUnit = 8;
  static constexpr int kPixels = 6;
};

#elif defined(LUTRA_ISA_NEON_DOT)

struct ExactProduct : LaneProduct<ExactProduct, int8_t, 4, 8, 5> {
  using Weights = int8x16_t;

  template <int Step>
  LUTRA_INLINE static void add(PixelSums& sums, const Weights* weights, const Term* input) {
    const int8x8_t terms = vld1_s8(input);
    LUTRA_UNROLL
    for (int v = 0; v < kPanelVectors; ++v)
      sums[v] = vdotq_lane_s32(sums[v], weights[v], terms, Step);
  }
};

#elif defined(LUTRA_ISA_NEON)

struct ExactProduct : LaneProduct<ExactProduct, int16_t, 1, 4, kRegisters / 8> {
  using Weights = int16x4_t;

  template <int Step>
  LUTRA_INLINE static void add(PixelSums& sums, const Weights* weights, const Term* input) {
    const int16x4_t terms = vld1_s16(input);
    LUTRA_UNROLL
    for (int v = 0; v < kPanelVectors; ++v)
      sums[v] = vmlal_lane_s16(sums[v], weights[v], terms, Step);
  }
};

#elif defined(LUTRA_ISA_AVX2)

// The tile fills the registers. Left to themselves, compilers start every product before the
// first sum, and spill.

struct ExactProduct : LaneProduct<ExactProduct, int16_t, 2, 2, 6> {
  using Weights = Shorts;

  template <int Step>
  LUTRA_INLINE static void add(PixelSums& sums, const Weights* weights, const Term* input) {
    using Group [[gnu::may_alias, gnu::aligned(2)]] = int32_t;
    Ints first;
    Ints second;
    asm volatile(
        "vpbroadcastd %[terms], %[second]\n"
        "vpmaddwd %[low], %[second], %[first]\n"
        "vpmaddwd %[high], %[second], %[second]\n"
        "vpaddd %[first], %[low_sums], %[low_sums]\n"
        "vpaddd %[second], %[high_sums], %[high_sums]"
        : [low_sums] "+x"(sums[0]), [high_sums] "+x"(sums[1]), [first] "=&x"(first),
          [second] "=&x"(second)
        : [terms] "m"(reinterpret_cast<const Group*>(input)[Step]), [low] "x"(weights[0]),
          [high] "x"(weights[1]));
  }
};

#else

struct ExactProduct : LaneProduct<ExactProduct, int16_t, 2, 2, 2> {
  using Weights = Shorts;

  template <int Step>
  LUTRA_INLINE static void add(PixelSums& sums, const Weights* weights, const Term* input) {
    const auto terms = as<Shorts>(load_as<int32_t>(input) - Ints{});
    LUTRA_UNROLL
    for (int v = 0; v < kPanelVectors; ++v)
      sums[v] = plus(sums[v], multiply_pairs(terms, weights[v]));
  }
};

#endif

}  // namespace lutra::kernels::LUTRA_ISA
