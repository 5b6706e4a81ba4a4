#include "kernels/warp/microkernels.h"

#include "kernels/simd/integers.h"
#include "kernels/simd/math.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

LUTRA_INLINE Vec apply_padding(const GridAxis& axis, Vec position) {
  if (axis.reflects) {
    const float start = axis.aligns_corners ? 0 : -0.5F;
    const Vec period = splat(2 * (axis.size - 1 - 2 * start));
    const Vec away = abs(position - start);
    // A rounded quotient may miss by one, which the magnitudes mend.
    const Vec folded = abs(fma(-period, floor(away / period), away));
    position = start + at_most(folded, abs(period - folded));
  }
  return axis.clamps ? within(position, axis.size - 1) : position;
}

LUTRA_INLINE Vec cubic(Vec distance) {
  constexpr float kA = -0.75F;
  const Vec x = abs(distance);
  return x <= 1 ? ((kA + 2) * x - (kA + 3)) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * kA;
}

/// Lanes past the end repeat the last, so that they add no weight of their own.
LUTRA_INLINE Vec load_scattered(const float* first, int64_t step, int64_t count) {
  return collect<Vec>(kLanes, [&](int64_t lane) { return first[smaller(lane, count - 1) * step]; });
}

/// It rounds as PyTorch does.
LUTRA_INLINE Vec in_pixels(const GridAxis& axis, Vec coordinate) {
  const float inset = axis.aligns_corners ? 1 : 0;
  return fma((coordinate + 1) * (axis.size - inset), splat(0.5F), splat((inset - 1) / 2));
}

[[gnu::flatten]] bool locate(const GridAxis& shared, const float* coordinates, int64_t step,
                             int64_t count, AxisTaps& taps) {
  const GridAxis axis = shared;
  Bits any_weight{};
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto put = [&](int tap, Vec pixel, Vec weight) {
      const Vec inside = within(pixel, axis.size - 1);
      const Vec kept = inside == pixel ? weight : Vec{};
      const Ints index = to_ints(inside);
      store_as(taps.pixels[tap] + at, axis.origin + (axis.direction < 0 ? -index : index));
      store(taps.weights[tap] + at, kept);
      any_weight |= to_bits(kept);
    };
    const float* first = coordinates + at * step;
    const Vec unpadded = in_pixels(axis, step == 2 && at + kLanes < count
                                             ? unzip<0>(load(first), load(first + kLanes))
                                             : load_scattered(first, step, count - at));
    const Vec position = axis.taps == 4 ? unpadded : apply_padding(axis, unpadded);
    const Vec base = floor(position);
    if (axis.taps == 2) {
      put(0, base, 1 - (position - base));
      put(1, base + 1, position - base);
    } else if (axis.taps == 1) {
      put(0, round(position), splat(1));
    } else {
      for (int tap = 0; tap < 4; ++tap) {
        const auto offset = static_cast<float>(tap - 1);
        put(tap, apply_padding(axis, base + offset), cubic(position - base - offset));
      }
    }
  }
  return any(as<Ints>(any_weight) != 0);
}

LUTRA_INLINE void put_pair(const GridAxis& axis, Vec position, int64_t at, AxisTaps& taps) {
  const int reverses = axis.direction < 0 ? 1 : 0;
  const Ints first = to_ints(within(position, axis.size - 2));
  store_as(taps.pixels[0] + at, axis.origin + (first ^ -reverses));
  // A weight falls to zero one pixel away, which also pads with zeros. So does that of NaN.
  const auto tent = [](Vec distance) {
    const Vec weight = 1 - abs(distance);
    return weight > 0 ? weight : Vec{};
  };
  const Vec beyond = position - to_floats(first);
  store(taps.weights[reverses] + at, tent(beyond));
  store(taps.weights[1 - reverses] + at, tent(1 - beyond));
}

template <int kAxis>
LUTRA_INLINE void locate_pairs(const GridAxis axis, const float* grid, int64_t step, int64_t count,
                               AxisTaps& taps) {
  int64_t at = 0;
  // Reflection is rare, and would take this loop's registers.
  for (; step == 2 && !axis.reflects && at + kLanes <= count; at += kLanes) {
    const Vec position =
        in_pixels(axis, unzip<kAxis>(load(grid + 2 * at), load(grid + 2 * at + kLanes)));
    put_pair(axis, axis.clamps ? within(position, axis.size - 1) : position, at, taps);
  }
  for (; at < count; at += kLanes) {
    const Vec position =
        in_pixels(axis, load_scattered(grid + at * step + kAxis, step, count - at));
    put_pair(axis, apply_padding(axis, position), at, taps);
  }
}

[[gnu::flatten]] void locate_squares(const GridAxis* axes, const float* grid, int64_t step,
                                     int64_t count, AxisTaps* taps) {
  locate_pairs<0>(axes[0], grid, step, count, taps[0]);
  locate_pairs<1>(axes[1], grid, step, count, taps[1]);
}

bool lie_within(const AxisTaps& along, int taps, int64_t count, int32_t begin, int32_t end) {
  Ints strays{};
  for (int tap = 0; tap < taps; ++tap) {
    for (int64_t at = 0; at < count; at += kLanes) {
      const auto pixel = load_as<Ints>(along.pixels[tap] + at);
      strays |= (load(along.weights[tap] + at) != 0) & ((pixel < begin) | (pixel >= end));
    }
  }
  return !any(strays);
}

/// Some vectors of channels from `at` on, of which the last has `lanes`.
template <int kVectors>
LUTRA_INLINE void weigh_vectors(const float* const* pixels, const float* weights, int64_t count,
                                int64_t at, int64_t lanes, bool adds, float* output) {
  const auto lanes_of = [&](int v) { return v + 1 < kVectors ? kLanes : lanes; };
  Vec sums[kVectors];
  LUTRA_UNROLL
  for (int v = 0; v < kVectors; ++v)
    sums[v] = adds ? load(output + at + v * kLanes, lanes_of(v)) : Vec{};
  for (int64_t tap = 0; tap < count; ++tap) {
    LUTRA_UNROLL
    for (int v = 0; v < kVectors; ++v)
      sums[v] = fma(load(pixels[tap] + at + v * kLanes, lanes_of(v)), splat(weights[tap]), sums[v]);
  }
  LUTRA_UNROLL
  for (int v = 0; v < kVectors; ++v) store(output + at + v * kLanes, sums[v], lanes_of(v));
}

LUTRA_INLINE void weigh_pixels(const float* const* pixels, const float* weights, int64_t count,
                               int64_t channels, bool adds, float* output) {
  int64_t at = 0;
  for (; at + 3 * kLanes <= channels; at += 3 * kLanes)
    weigh_vectors<3>(pixels, weights, count, at, kLanes, adds, output);
  const int64_t rest = channels - at;
  if (rest > kLanes) {
    weigh_vectors<2>(pixels, weights, count, at, rest - kLanes, adds, output);
    at += 2 * kLanes;
  }
  if (at < channels) weigh_vectors<1>(pixels, weights, count, at, channels - at, adds, output);
}

[[gnu::noinline]] void weigh(const float* const* pixels, const float* weights, int64_t count,
                             int64_t channels, bool adds, float* output) {
  weigh_pixels(pixels, weights, count, channels, adds, output);
}

template <int kAxes, int kTaps>
[[gnu::flatten]] void blend_as(const TapBlend b) {
  constexpr int kMost = kAxes == 2 ? kTaps * kTaps : kTaps * kTaps * kTaps;
  for (int64_t at = 0; at < b.count; ++at) {
    const float* pixels[kMost];
    float weights[kMost];
    int64_t count = 0;
    LUTRA_UNROLL
    for (int tap = 0; tap < kMost; ++tap) {
      const float* pixel = b.image;
      float weight = 1;
      LUTRA_UNROLL
      for (int axis = kAxes - 1; axis >= 0; --axis) {
        constexpr int kPlaces[] = {1, kTaps, kTaps * kTaps};
        const int own = tap / kPlaces[axis] % kTaps;
        pixel += b.along[axis].pixels[own][at] * b.strides[axis];
        weight *= b.along[axis].weights[own][at];
      }
      // A pixel outside must add nothing, even if the nearest one is infinite.
      pixels[count] = pixel;
      weights[count] = weight;
      count += weight != 0 ? 1 : 0;
    }
    if constexpr (kSavesCode && kTaps != 2) {
      weigh(pixels, weights, count, b.channels, false, b.output + at * b.output_step);
    } else {
      weigh_pixels(pixels, weights, count, b.channels, false, b.output + at * b.output_step);
    }
  }
}

void blend(const TapBlend& b) {
  if (b.axes == 3) return b.taps == 1 ? blend_as<3, 1>(b) : blend_as<3, 2>(b);
  if (b.taps == 2) return blend_as<2, 2>(b);
  b.taps == 1 ? blend_as<2, 1>(b) : blend_as<2, 4>(b);
}

}  // namespace

const WarpMicrokernels kWarp{locate, locate_squares, lie_within, blend, weigh};

}  // namespace lutra::kernels::LUTRA_ISA
