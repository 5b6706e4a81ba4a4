// Bytes in and out, in 16-bit fixed point. A pixel is the weighted sum of its cell's corners, and
// the weights add up to exactly one, so an identity table changes no byte.
#include "kernels/lut/microkernels.h"
#include "kernels/simd/integers.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

constexpr int64_t kBlock = 64;
constexpr int kWeightBits = 14;
constexpr int32_t kOne = 1 << kWeightBits;
constexpr int kSumBits = kWeightBits + ByteLattice::kEntryBits;

/// By blue, then red. Each pixel has two shorts: the weights at the low and the high green.
using Weights = Shorts[2][2];

LUTRA_INLINE Shorts pair(Ints low, Ints high) { return as<Shorts>(low | high << 16); }
LUTRA_INLINE Ints to_weight(Ints fraction) { return (fraction + 1) >> 1; }

LUTRA_INLINE void weigh_cube(Ints r, Ints g, Ints b, Weights& weights) {
  const Shorts greens = pair(kOne - to_weight(g), to_weight(g));
  const Shorts high_blue = scale_q15(greens, pair(b, b));
  const Shorts faces[2] = {greens - high_blue, high_blue};
  LUTRA_UNROLL
  for (int blue = 0; blue < 2; ++blue) {
    weights[blue][1] = scale_q15(faces[blue], pair(r, r));
    weights[blue][0] = faces[blue] - weights[blue][1];
  }
}

/// A corner weighs the least fraction of the axes on which it is high, less the greatest of the
/// others. That is positive only for the four corners of the pixel's tetrahedron.
LUTRA_INLINE void weigh_tetrahedron(Ints r, Ints g, Ints b, Weights& weights) {
  const Shorts fractions[2] = {pair(to_weight(b), to_weight(b)), pair(to_weight(r), to_weight(r))};
  LUTRA_UNROLL
  for (int corner = 0; corner < 4; ++corner) {
    const int is_high[2] = {corner / 2, corner % 2};
    Shorts least = pair(kOne + Ints{}, to_weight(g));
    Shorts greatest = pair(to_weight(g), Ints{});
    LUTRA_UNROLL
    for (int axis = 0; axis < 2; ++axis) {
      const Shorts t = fractions[axis];
      if (is_high[axis] != 0) least = t < least ? t : least;
      if (is_high[axis] == 0) greatest = t > greatest ? t : greatest;
    }
    weights[is_high[0]][is_high[1]] = (least > greatest ? least : greatest) - greatest;
  }
}

/// `low` and `high` are the edges along red at the two greens.
template <int kQuad>
LUTRA_INLINE Ints add_face(Ints sum, Shorts low, Shorts high, const Shorts (&weights)[2]) {
#if defined(LUTRA_ISA_NEON)
  sum = vmlal_laneq_s16(sum, vget_low_s16(low), weights[0], 2 * kQuad);
  sum = vmlal_laneq_s16(sum, vget_low_s16(high), weights[0], 2 * kQuad + 1);
  sum = vmlal_high_laneq_s16(sum, low, weights[1], 2 * kQuad);
  return vmlal_high_laneq_s16(sum, high, weights[1], 2 * kQuad + 1);
#else
  const auto weight = [&](int red) { return as<Shorts>(spread<kQuad>(as<Ints>(weights[red]))); };
  return sum + (multiply_pairs(zip_low(low, high), weight(0)) +
                multiply_pairs(zip_high(low, high), weight(1)));
#endif
}

template <bool kTetrahedral>
[[gnu::flatten]] void look_up_blocks(const ByteLattice& lattice, Rgba alpha, int64_t count,
                                     Rgba* pixels) {
  const int32_t size = lattice.size;
  const int16_t* entries = lattice.entries;
  const int64_t green_step = Lattice::kEntry * size;
  const int64_t blue_step = green_step * size;
  alignas(Vec) uint32_t places[3][kBlock];
  alignas(Vec) int32_t offsets[kBlock];
  Weights weights[kBlock / kLanes];

  for (; count > 0; count -= kBlock, pixels += kBlock) {
    // The slack after the pixels holds bytes like any others.
    const int64_t length = (smaller(kBlock, count) + kLanes - 1) / kLanes * kLanes;
    for (int64_t at = 0; at < length; at += kLanes) {
      LUTRA_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const Rgba pixel = pixels[at + lane];
        LUTRA_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
          places[axis][at + lane] = lattice.places[axis][(pixel >> (8 * axis)) & 0xFF];
        }
      }
    }
    for (int64_t at = 0; at < length; at += kLanes) {
      const auto cell = [&](int axis) {
        return load_as<Ints>(places[axis] + at) >> ByteLattice::kCellShift;
      };
      const auto fraction = [&](int axis) { return load_as<Ints>(places[axis] + at) & 0xFFFF; };
      store_as(offsets + at, ((cell(2) * size + cell(1)) * size + cell(0)) * int{Lattice::kEntry});
      (kTetrahedral ? weigh_tetrahedron : weigh_cube)(fraction(0), fraction(1), fraction(2),
                                                      weights[at / kLanes]);
    }
    for (int64_t at = 0; at < length; at += kLanes) {
      Ints sums[4];
      for_each_quad([&]<int kQuad>(Index<kQuad> /*quad*/) {
        const auto edge = [&](int64_t step) {
          return as<Shorts>(
              load_quads(kQuad, [&](int pixel) { return entries + step + offsets[at + pixel]; }));
        };
        Ints sum = (1 << (kSumBits - 1)) + Ints{};
        sum = add_face<kQuad>(sum, edge(0), edge(green_step), weights[at / kLanes][0]);
        sum = add_face<kQuad>(sum, edge(blue_step), edge(blue_step + green_step),
                              weights[at / kLanes][1]);
        sums[kQuad] = sum >> kSumBits;
      });
      store_as(pixels + at, narrow(sums[0], sums[1], sums[2], sums[3]) |
                                (load_as<Bits>(pixels + at) & kOpaque) | alpha);
    }
  }
}

void look_up(const ByteLattice& lattice, Rgba alpha, int64_t count, Rgba* pixels) {
  (lattice.tetrahedral ? look_up_blocks<true> : look_up_blocks<false>)(lattice, alpha, count,
                                                                       pixels);
}

}  // namespace

const LutByteMicrokernels kLutByte{look_up};

}  // namespace lutra::kernels::LUTRA_ISA
