// Register tiles of a few pixels by one panel, for each way that a CPU has of multiplying bytes.
#include "kernels/integer/sums.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

constexpr int kVectors = kPanelChannels / kLanes;

// Each instruction set gives the layout of IntGemm, the pixels in a tile, and a Tile with
//   Tile(bias), add(inputs, offset, weights)    adds kDepthUnit terms to every sum
//   at(pixel, vector)

#if defined(LUTRA_ISA_NEON_I8MM)

using Term = int8_t;
constexpr int64_t kGroup = 8;
constexpr int64_t kDepthUnit = 8;
constexpr int kTilePixels = 6;

/// A register holds the sums of two pixels by two channels.
template <int Pixels>
struct Tile {
  Ints squares[Pixels / 2][kPanelChannels / 2];

  LUTRA_INLINE explicit Tile(const int32_t* bias) {
    LUTRA_UNROLL
    for (int index = 0; index < Pixels * kVectors; ++index) {
      const int pair = index % (kPanelChannels / 2);
      const int32x2_t two = vld1_s32(bias + 2 * pair);
      squares[index / (kPanelChannels / 2)][pair] = vcombine_s32(two, two);
    }
  }
  LUTRA_INLINE void add(const Term* const (&inputs)[Pixels], int64_t at, const Term* weights) {
    int8x16_t terms[Pixels / 2];
    LUTRA_UNROLL
    for (int two = 0; two < Pixels / 2; ++two) {
      terms[two] = vcombine_s8(vld1_s8(inputs[2 * two] + at), vld1_s8(inputs[2 * two + 1] + at));
    }
    LUTRA_UNROLL
    for (int pair = 0; pair < kPanelChannels / 2; ++pair) {
      const int8x16_t w = vld1q_s8(weights + 16 * pair);
      LUTRA_UNROLL
      for (int two = 0; two < Pixels / 2; ++two) {
        squares[two][pair] = vmmlaq_s32(squares[two][pair], terms[two], w);
      }
    }
  }
  LUTRA_INLINE Ints at(int pixel, int vector) const {
    const Ints a = squares[pixel / 2][2 * vector];
    const Ints b = squares[pixel / 2][2 * vector + 1];
    return pixel % 2 == 0 ? shuffle_quads<0, 1, 4, 5>(a, b) : shuffle_quads<2, 3, 6, 7>(a, b);
  }
};

#else

#if defined(LUTRA_ISA_NEON_DOT)

using Term = int8_t;
constexpr int64_t kGroup = 4;
constexpr int64_t kDepthUnit = 8;
constexpr int kTilePixels = 4;
using Inputs = int8x8_t;
using Weights = int8x16_t;

template <int Step>
LUTRA_INLINE Ints add_step(Ints sums, Weights weights, Inputs inputs) {
  return vdotq_lane_s32(sums, weights, inputs, Step);
}
LUTRA_INLINE Inputs load_inputs(const Term* source) { return vld1_s8(source); }

#elif defined(LUTRA_ISA_NEON)

using Term = int16_t;
constexpr int64_t kGroup = 1;
constexpr int64_t kDepthUnit = 4;
constexpr int kTilePixels = 4;
using Inputs = int16x4_t;
using Weights = int16x4_t;

template <int Step>
LUTRA_INLINE Ints add_step(Ints sums, Weights weights, Inputs inputs) {
  return vmlal_lane_s16(sums, weights, inputs, Step);
}
LUTRA_INLINE Inputs load_inputs(const Term* source) { return vld1_s16(source); }

#else

using Term = int16_t;
constexpr int64_t kGroup = 2;
constexpr int64_t kDepthUnit = 2;
constexpr int kTilePixels = 12 / kVectors / 2 * 2;
using Inputs = Shorts;
using Weights = Shorts;

template <int Step>
LUTRA_INLINE Ints add_step(Ints sums, Weights weights, Inputs inputs) {
  // Adding in place keeps the compiler from gathering products, for which no register is left.
  sums = plus(sums, multiply_pairs(inputs, weights));
  asm("" : "+x"(sums));
  return sums;
}
LUTRA_INLINE Inputs load_inputs(const Term* source) {
  return as<Shorts>(load_as<int32_t>(source) - Ints{});
}

#endif

template <int Pixels>
struct Tile {
  Ints sums[Pixels][kVectors];

  LUTRA_INLINE explicit Tile(const int32_t* bias) {
    LUTRA_UNROLL
    for (int index = 0; index < Pixels * kVectors; ++index) {
      sums[index / kVectors][index % kVectors] = load_as<Ints>(bias + index % kVectors * kLanes);
    }
  }
  template <int Step = 0>
  LUTRA_INLINE void add(const Term* const (&inputs)[Pixels], int64_t at, const Term* weights) {
    Weights w[kVectors];
    LUTRA_UNROLL
    for (int v = 0; v < kVectors; ++v) w[v] = load_as<Weights>(weights + v * kLanes * kGroup);
    LUTRA_UNROLL
    for (int pixel = 0; pixel < Pixels; ++pixel) {
      const Inputs x = load_inputs(inputs[pixel] + at);
      LUTRA_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[pixel][v] = add_step<Step>(sums[pixel][v], w[v], x);
    }
    if constexpr ((Step + 1) * kGroup < kDepthUnit) {
      add<Step + 1>(inputs, at, weights + kPanelChannels * kGroup);
    }
  }
  LUTRA_INLINE Ints at(int pixel, int vector) const { return sums[pixel][vector]; }
};

#endif

/// Calls `finish(place, part, sums)` for each pixel of one tile.
template <int Pixels, class Finish>
LUTRA_INLINE void multiply_tile(const PanelBlock& block, const Place* places, const int32_t* bias,
                                const Finish& finish) {
  Tile<Pixels> tile(bias);
  const Term* inputs[Pixels];
  LUTRA_UNROLL
  for (int pixel = 0; pixel < Pixels; ++pixel) {
    inputs[pixel] = opaque(static_cast<const Term*>(block.input) + places[pixel].input);
  }
  const auto* weights = static_cast<const Term*>(block.weights);
  int64_t start = 0;
  int64_t rows = block.tap_rows;
  do {
    int64_t at = start;
    const int64_t end = start + block.depth;
    LUTRA_KEEP_LOOP
    do {
      tile.add(inputs, at, weights);
      weights += kDepthUnit * kPanelChannels;
      at += kDepthUnit;
    } while (at != end);
    start += block.tap_row_step;
  } while (--rows != 0);
  LUTRA_UNROLL
  for (int index = 0; index < Pixels * kPanelParts; ++index) {
    const int part = index / Pixels;
    const int pixel = index % Pixels;
    finish(places[pixel], part, Sums{tile.at(pixel, 2 * part), tile.at(pixel, 2 * part + 1)});
  }
}

/// Panels follow one another, and the tiles of each fetch the next between them.
template <class Finish>
LUTRA_INLINE void multiply_panel(const PanelBlock& block, const int32_t* bias,
                                 const Finish& finish) {
  constexpr int64_t kLineTerms = 64 / sizeof(Term);
  constexpr int64_t kMostLines = 48;
  const int64_t panel = block.tap_rows * block.depth * kPanelChannels;
  const int64_t share = smaller(panel / (block.pixels / kTilePixels + 1), kMostLines * kLineTerms);
  const Place* places = block.places;
  int64_t left = block.pixels;
  for (int64_t ahead = panel; left >= kTilePixels - 1; left -= kTilePixels, places += kTilePixels) {
    for (const int64_t end = ahead + share; ahead < end; ahead += kLineTerms) {
      prefetch(static_cast<const Term*>(block.weights), ahead);
    }
    multiply_tile<kTilePixels>(block, places, bias, finish);
  }
  for (; left > 0; left -= 2, places += 2) multiply_tile<2>(block, places, bias, finish);
}

void layer(const PanelBlock& given) {
  // A copy, since storing bytes could change anything that a pointer reaches.
  const PanelBlock block = given;
  const Limiter limit(block.limits);
  multiply_panel(block, block.scales->bias, [&](const Place& place, int part, Sums sums) {
    const int64_t count = block.channels - part * kShorts;
    if (part > 0 && count <= 0) return;
    store_chars(block.output + place.output + part * kShorts,
                limit(Scaler(*block.scales, part, block.lifts)(sums)), count);
  });
}

[[maybe_unused]] void bare_sums(const PanelBlock& block, int32_t* target) {
  constexpr int32_t kNoBias[kPanelChannels] = {};
  multiply_panel(block, kNoBias, [&](const Place& place, int part, Sums sums) {
    store_as(target + place.output + part * kShorts, sums.low);
    store_as(target + place.output + part * kShorts + kLanes, sums.high);
  });
}

constexpr bool kIsWide = sizeof(Term) > 1;

}  // namespace

const IntGemm kIntGemm{kIsWide, kGroup, kDepthUnit, layer, kIsWide ? bare_sums : nullptr};

}  // namespace lutra::kernels::LUTRA_ISA
