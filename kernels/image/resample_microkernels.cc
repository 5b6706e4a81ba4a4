#include "kernels/image/resample_microkernels.h"

#include "kernels/simd/integers.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

static_assert(4 * kLanes <= kLineSlack);

/// How much of each row one step of `blend_in_integers` takes.
constexpr int kStepVectors = 2;
constexpr int64_t kStepBytes = kStepVectors * sizeof(Vec);

#if defined(__aarch64__)

/// Sets the floats from two rows, a vector of bytes at a time, and gives how many it set.
LUTRA_INLINE int64_t blend_two_rows(const ByteRows& rows, int64_t length, float* line) {
  // A byte in the low bits of this float adds to it. That is cheaper than a conversion.
  constexpr float kBase = 0x1p23F;
  const Words top = as<Words>(splat(kBase))[1] + Words{};
  const auto floats = [&](Bytes bytes, int quad) {
    const auto half = as<Words>(quad < 2 ? vzip1q_u8(bytes, Bytes{}) : vzip2q_u8(bytes, Bytes{}));
    return as<Vec>(quad % 2 == 0 ? vzip1q_u16(half, top) : vzip2q_u16(half, top)) - kBase;
  };
  constexpr int64_t kBytes = sizeof(Bytes);
  int64_t at = 0;
  for (; at + kBytes <= length; at += kBytes) {
    const auto upper = load_as<Bytes>(rows.rows[0] + at);
    const auto lower = load_as<Bytes>(rows.rows[1] + at);
    LUTRA_UNROLL
    for (int quad = 0; quad < 4; ++quad) {
      const Vec first = fma(floats(upper, quad), splat(rows.weights[0]), Vec{});
      store(line + at + quad * kLanes, fma(floats(lower, quad), splat(rows.weights[1]), first));
    }
  }
  return at;
}

#endif

/// Sets or adds to the floats from `begin` to `end`.
LUTRA_INLINE void blend_in_floats(const ByteRows& rows, int64_t begin, int64_t end, bool adds,
                                  float* line) {
#if defined(__aarch64__)
  if (rows.count == 2 && begin == 0 && !adds) begin = blend_two_rows(rows, end, line);
#endif
  const auto blend = [&](int64_t count) {
    for_each_vector(end - begin, [&](int64_t offset, int64_t lanes) {
      const int64_t at = begin + offset;
      Vec sum = adds ? load(line + at) : Vec{};
      for (int64_t tap = 0; tap < count; ++tap) {
        const uint8_t* bytes = rows.rows[tap] + at;
        const Ints values = lanes == kLanes
                                ? widen(bytes)
                                : collect<Ints>(lanes, [&](int64_t lane) { return bytes[lane]; });
        sum = fma(to_floats(values), splat(rows.weights[tap]), sum);
      }
      store(line + at, sum);
    });
  };
  rows.count == 2 ? blend(2) : blend(rows.count);
}

/// Weights as 16-bit integers, in pairs. An odd count ends with a weight of zero.
struct FixedWeights {
  int16_t values[ByteRows::kMaxCount];
  float unit;
};

LUTRA_INLINE FixedWeights to_fixed(const ByteRows& rows) {
  float peak = 0x1p-20F;
  for (int64_t tap = 0; tap < rows.count; ++tap) {
    const float size = __builtin_fabsf(rows.weights[tap]);
    peak = size > peak ? size : peak;
  }
  FixedWeights fixed{{}, peak / (INT16_MAX - 1)};
  // Each weight takes up the rounding of the one before, so that a flat colour stays as it is.
  float carried = 0;
  for (int64_t tap = 0; tap < rows.count; ++tap) {
    const float exact = rows.weights[tap] / fixed.unit + carried;
    fixed.values[tap] = static_cast<int16_t>(exact + (exact < 0 ? -0.5F : 0.5F));
    carried = exact - static_cast<float>(fixed.values[tap]);
  }
  return fixed;
}

#if defined(LUTRA_ISA_NEON)

LUTRA_INLINE void add_two_rows(const uint8_t* a, const uint8_t* b, const int16_t* weights,
                               Ints (&sums)[4]) {
  const auto pair = as<Shorts>(load_as<int32_t>(weights) + Ints{});
  const auto add = [&]<int kRow>(const uint8_t* row, Index<kRow> /*row*/) {
    const uint8x16_t bytes = vld1q_u8(row);
    const auto low = as<Shorts>(vmovl_u8(vget_low_u8(bytes)));
    const auto high = as<Shorts>(vmovl_high_u8(bytes));
    sums[0] = vmlal_laneq_s16(sums[0], vget_low_s16(low), pair, kRow);
    sums[1] = vmlal_high_laneq_s16(sums[1], low, pair, kRow);
    sums[2] = vmlal_laneq_s16(sums[2], vget_low_s16(high), pair, kRow);
    sums[3] = vmlal_high_laneq_s16(sums[3], high, pair, kRow);
  };
  add(a, Index<0>());
  add(b, Index<1>());
}

#else

LUTRA_INLINE void add_two_rows(const uint8_t* a, const uint8_t* b, const int16_t* weights,
                               Ints (&sums)[4]) {
  const auto pair = as<Shorts>(load_as<int32_t>(weights) + Ints{});
  const Bytes low = zip_low(load_as<Bytes>(a), load_as<Bytes>(b));
  const Bytes high = zip_high(load_as<Bytes>(a), load_as<Bytes>(b));
  sums[0] += multiply_pairs(as<Shorts>(zip_low(low, Bytes{})), pair);
  sums[1] += multiply_pairs(as<Shorts>(zip_high(low, Bytes{})), pair);
  sums[2] += multiply_pairs(as<Shorts>(zip_low(high, Bytes{})), pair);
  sums[3] += multiply_pairs(as<Shorts>(zip_high(high, Bytes{})), pair);
}

#endif

/// Vector `index` of the bytes that `add_two_rows` summed, which x86 leaves as quad vectors.
LUTRA_INLINE Ints in_order(const Ints (&sums)[4], int index) {
#if defined(LUTRA_ISA_AVX2)
  const Ints a = sums[index % 2 * 2];
  const Ints b = sums[index % 2 * 2 + 1];
  return index < 2 ? __builtin_shufflevector(a, b, 0, 1, 2, 3, 8, 9, 10, 11)
                   : __builtin_shufflevector(a, b, 4, 5, 6, 7, 12, 13, 14, 15);
#else
  return sums[index];
#endif
}

/// `length` is a multiple of kStepBytes.
LUTRA_INLINE void blend_in_integers(ByteRows rows, int64_t length, bool adds, float* line,
                                    Lookahead& ahead) {
  const FixedWeights weights = to_fixed(rows);
  if (rows.count % 2 != 0) rows.rows[rows.count] = rows.rows[0];
  // A line brings in half as many new rows as it has taps.
  auto [first_ahead, fetched] = ahead;
  for (int64_t at = 0; at < length; at += kStepBytes) {
    Ints sums[kStepVectors][4] = {};
    for (int64_t tap = 0; tap < rows.count; tap += 2) {
      prefetch(first_ahead, fetched += kStepBytes);
      LUTRA_UNROLL
      for (int part = 0; part < kStepVectors; ++part) {
        const int64_t start = at + part * int{sizeof(Vec)};
        add_two_rows(rows.rows[tap] + start, rows.rows[tap + 1] + start, weights.values + tap,
                     sums[part]);
      }
    }
    LUTRA_UNROLL
    for (int index = 0; index < 4 * kStepVectors; ++index) {
      float* target = line + at + index * kLanes;
      const Vec sum = to_floats(in_order(sums[index / 4], index % 4)) * weights.unit;
      store(target, adds ? sum + load(target) : sum);
    }
  }
  ahead.fetched = fetched;
}

// Integers are twice as fast over many rows. Over few, their weights would be too coarse.
[[gnu::flatten]] void blend_bytes(const ByteRows& shared_rows, int64_t length, bool adds,
                                  float* line, Lookahead& ahead) {
  constexpr int64_t kMinIntegerRows = 6;
  const int64_t whole = shared_rows.count >= kMinIntegerRows ? length - length % kStepBytes : 0;
  if (whole > 0) blend_in_integers(shared_rows, whole, adds, line, ahead);
  const ByteRows rows = shared_rows;
  blend_in_floats(rows, whole, length, adds, line);
}

[[gnu::flatten]] void interleave(const float* planes, int64_t plane_step, int64_t count,
                                 float* quads) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto plane = [&](int c) { return load(planes + c * plane_step + at, count - at); };
    Vec v[4] = {plane(0), plane(1), plane(2), Vec{}};
    transpose_quads(v);
    LUTRA_UNROLL
    for (int pixel = 0; pixel < kLanes; ++pixel) {
      store_as(quads + 4 * (at + pixel), quad_of(v, pixel));
    }
  }
}

#if defined(LUTRA_ISA_AVX2)

/// A vector takes two taps at once, and the second starts at lane `step`.
LUTRA_INLINE Quad blend_taps(const float* first, int64_t step, const float* weights, int64_t taps) {
  const Ints lanes{0, 1, 2, 3, 4, 5, 6, 7};
  const Ints which = -(lanes >= static_cast<int32_t>(step));
  Vec sums[2] = {};
  for (int64_t tap = 0; tap < taps; tap += ColumnTaps::kUnit, first += 4 * step) {
    LUTRA_UNROLL
    for (int half = 0; half < 2; ++half) {
      sums[half] =
          fma(load(first + 2 * half * step), pick(weights + tap, 4, which + 2 * half), sums[half]);
    }
  }
  const Vec sum = sums[0] + sums[1];
  return _mm256_castps256_ps128(
      sum + _mm256_permutevar8x32_ps(sum, as<Register>(lanes + static_cast<int32_t>(step))));
}

#else

LUTRA_INLINE Quad blend_taps(const float* first, int64_t step, const float* weights, int64_t taps) {
  Quad sums[4] = {};
  for (int64_t tap = 0; tap < taps; tap += ColumnTaps::kUnit, first += 4 * step) {
    const Quad four = load(weights + tap);
    for_each_quad([&]<int kTap>(Index<kTap> /*tap*/) {
      sums[kTap] = fma(load(first + kTap * step), spread<kTap>(four), sums[kTap]);
    });
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

#endif

[[gnu::flatten]] void blend_columns(const float* line, int64_t step,
                                    const ColumnTaps& shared_columns, float* quads,
                                    Lookahead ahead) {
  const ColumnTaps columns = shared_columns;
  const auto for_each_pixel = [&](const auto& blend) {
    for (int64_t col = 0; col < columns.count; ++col) {
      store_as(quads + 4 * col,
               blend(line + columns.starts[col], columns.weights + col * columns.weight_step));
    }
  };
  if (columns.taps == 1) {
    return for_each_pixel(
        [](const float* first, const float* /*weights*/) { return load_as<Quad>(first); });
  }
  if (columns.taps == 2) {
    return for_each_pixel([&](const float* first, const float* weights) {
      return fma(load_as<Quad>(first + step), weights[1] - Quad{},
                 load_as<Quad>(first) * weights[0]);
    });
  }
  for_each_pixel([&](const float* first, const float* weights) {
    prefetch(ahead.first, ahead.fetched += kStepBytes);
    return blend_taps(first, step, weights, columns.taps);
  });
}

[[gnu::flatten]] void store_channels(const float* quads, int64_t count,
                                     const ChannelMap& shared_map, OutputLine output) {
  const ChannelMap map = shared_map;
  for_each_vector(count, [&](int64_t at, int64_t lanes) {
    Vec source[4];
    load_channels(source, [&](int pixel) { return quads + 4 * (at + pixel); });
    const auto term = [&](int c) {
      return fma(source[map.lanes[c]], splat(map.scales[c]), splat(map.biases[c]));
    };
    const auto divided = [&](int c, Vec v) {
      return rarely(map.divides) ? v / map.divisors[c] : v;
    };
    const auto channel = [&](int c) { return divided(c, term(c)); };
    float* first = output.first + at * output.pixel_step;
    const auto put = [&](int c, Vec v) {
      float* target = first + c * output.channel_step;
      if (output.pixel_step == 1) return store(target, v, lanes);
      for (int64_t lane = 0; lane < lanes; ++lane) target[lane * output.pixel_step] = v[lane];
    };
    if (map.sums) return put(0, divided(0, term(0) + term(1) + term(2)));
    // A quad spills into the next pixel, which is still to be written.
    if (!map.has_alpha && output.pixel_step == 3 && output.channel_step == 1 &&
        at + kLanes < count) {
      Vec pixels[4] = {channel(0), channel(1), channel(2), Vec{}};
      transpose_quads(pixels);
      LUTRA_UNROLL
      for (int pixel = 0; pixel < kLanes; ++pixel)
        store_as(first + 3 * pixel, quad_of(pixels, pixel));
      return;
    }
    LUTRA_UNROLL
    for (int c = 0; c < 3; ++c) put(c, channel(c));
    if (map.has_alpha) put(3, channel(3));
  });
}

}  // namespace

const ResampleMicrokernels kResample{blend_bytes, interleave, blend_columns, store_channels};

}  // namespace lutra::kernels::LUTRA_ISA
