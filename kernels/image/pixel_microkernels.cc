#include "kernels/image/pixel_microkernels.h"

#include "kernels/simd/integers.h"

#if defined(__aarch64__)
#include "kernels/image/yuv_microkernels.h"
#endif

namespace lutra::kernels::LUTRA_ISA {

namespace {

static_assert(2 * kLanes <= kRgbaSlack);

using Sixteen = uint8_t __attribute__((vector_size(16)));
using FourPixels = Rgba __attribute__((vector_size(16)));

#if defined(LUTRA_ISA_SSE2)
constexpr bool kShufflesBytes = false;
#else
constexpr bool kShufflesBytes = true;
#endif
/// Four RGB pixels move as 16 bytes, which is safe while this many are left.
constexpr int64_t kRgbReach = 6;

template <class Pixels>
LUTRA_INLINE Pixels swap_red_and_blue(Pixels v) {
  return (v & 0xFF00FF00) | ((v >> 16) & 0xFF) | ((v & 0xFF) << 16);
}

/// Opaque pixels from channels that may lie outside 0 to 255.
LUTRA_INLINE Bits join_channels(Ints red, Ints green, Ints blue) {
  return transpose_bytes(narrow(red, green, blue, 255 + Ints{}));
}

LUTRA_INLINE Ints load_samples(Samples samples, int64_t at, int64_t lanes) {
  const uint8_t* first = samples.first + at * samples.step;
  if (samples.step == 1 && lanes == kLanes) return widen(first);
  // The bytes gather in a register, since a vector cannot be loaded soon after single stores.
  uint64_t bytes = 0;
  for (int64_t lane = 0; lane < lanes; ++lane)
    bytes |= uint64_t{first[lane * samples.step]} << (8 * lane);
  return widen(reinterpret_cast<const uint8_t*>(&bytes));
}

/// Stores the values as bytes, saturated.
LUTRA_INLINE void store_samples(Samples samples, int64_t at, Ints values, int64_t lanes) {
  const Bits quads = narrow(values, values, values, values);
  uint8_t* first = samples.first + at * samples.step;
  if (samples.step == 1 && lanes == kLanes) {
    LUTRA_UNROLL
    for (int lane = 0; lane < kLanes; lane += 4) store_as<uint32_t>(first + lane, quads[lane]);
    return;
  }
  for (int64_t lane = 0; lane < lanes; ++lane) {
    first[lane * samples.step] = static_cast<uint8_t>(quads[lane / 4 * 4] >> (lane % 4 * 8));
  }
}

/// Four bytes a pixel, on both sides.
template <bool kSwaps>
LUTRA_INLINE void move_pixels(const void* source, int64_t source_step, void* target,
                              int64_t target_step, int64_t count) {
  const auto move = [&]<class Pixels>(Pixels /*type*/, int64_t at) {
    const auto v = load_as<Pixels>(static_cast<const uint8_t*>(source) + at * source_step);
    store_as(static_cast<uint8_t*>(target) + at * target_step, kSwaps ? swap_red_and_blue(v) : v);
  };
  int64_t at = 0;
  if (source_step == 4 && target_step == 4) {
    for (; at + kLanes <= count; at += kLanes) move(Bits{}, at);
  }
  for (; at < count; ++at) move(Rgba{}, at);
}

[[gnu::flatten]] void unpack(PixelFormat format, Samples pixels, int64_t count, Rgba* rgba) {
  if (format == PixelFormat::kRgba)
    return move_pixels<false>(pixels.first, pixels.step, rgba, 4, count);
  if (format == PixelFormat::kBgra)
    return move_pixels<true>(pixels.first, pixels.step, rgba, 4, count);
  if (format != PixelFormat::kRgb) {
    return for_each_vector(count, [&](int64_t at, int64_t lanes) {
      const auto grey = as<Bits>(load_samples(pixels, at, lanes));
      store_as(rgba + at, grey | grey << 8 | grey << 16 | kOpaque);
    });
  }
  int64_t at = 0;
  const int64_t last_quad = kShufflesBytes && pixels.step == 3 ? count - kRgbReach : -1;
#pragma GCC unroll 4
  for (; at <= last_quad; at += 4) {
    const auto v = load_as<Sixteen>(pixels.first + 3 * at);
    const Sixteen spaced =
        __builtin_shufflevector(v, v, 0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11);
    store_as(rgba + at, as<FourPixels>(spaced) | kOpaque);
  }
  for (; at < count; ++at) {
    const uint8_t* pixel = pixels.first + at * pixels.step;
    rgba[at] = load_as<uint16_t>(pixel) | Rgba{pixel[2]} << 16 | kOpaque;
  }
}

[[gnu::flatten]] void pack(PixelFormat format, const Rgba* rgba, int64_t count, Samples pixels) {
  if (format == PixelFormat::kRgba)
    return move_pixels<false>(rgba, 4, pixels.first, pixels.step, count);
  if (format == PixelFormat::kBgra)
    return move_pixels<true>(rgba, 4, pixels.first, pixels.step, count);
  int64_t at = 0;
  const int64_t last_quad = kShufflesBytes && pixels.step == 3 ? count - kRgbReach : -1;
#pragma GCC unroll 4
  for (; at <= last_quad; at += 4) {
    const auto v = load_as<Sixteen>(rgba + at);
    store_as<Sixteen>(pixels.first + 3 * at, __builtin_shufflevector(v, v, 0, 1, 2, 4, 5, 6, 8, 9,
                                                                     10, 12, 13, 14, 0, 0, 0, 0));
  }
  for (; at < count; ++at) __builtin_memcpy(pixels.first + at * pixels.step, rgba + at, 3);
}

/// Lane i of the result is lane i / 2 * kStep of `v`.
template <int kStep>
LUTRA_INLINE Ints repeat_lanes(Ints v) {
#if defined(LUTRA_ISA_AVX2)
  return __builtin_shufflevector(v, v, 0, 0, kStep, kStep, 2 * kStep, 2 * kStep, 3 * kStep,
                                 3 * kStep);
#else
  return __builtin_shufflevector(v, v, 0, 0, kStep, kStep);
#endif
}

#if defined(LUTRA_ISA_AVX2)
/// As `wide_yuv::decode`. Each lane holds two pixels, which share the products of their chroma.
LUTRA_INLINE int64_t decode_pairs(const YuvFactors& f, const YuvLine& line, int64_t at,
                                  int64_t count, Rgba* rgba) {
  static_assert(YuvFactors::kBits == 16);
  const int64_t step = line.u.step;
  if (line.y.step != 1 || line.v.step != step || (step != 1 && step != 2)) return at;
  const auto load_chroma = [&](const uint8_t* first) {
    first += (at + 1) / 2 * step;
    return (step == 1 ? widen(first) : widen_words(first) & 0xFF) - YuvFactors::kNeutral;
  };
  const int32_t start = YuvFactors::kHalf - f.black * f.from_y;
  for (; at + 2 * kLanes + step - 1 <= count; at += 2 * kLanes) {
    const Ints pairs = widen_words(line.y.first + at);
    const Ints even = (pairs & 0xFF) * f.from_y + start;
    const Ints odd = (pairs >> 8) * f.from_y + start;
    const auto channel = [&](Ints chroma) {
      return _mm256_blend_epi16(as<__m256i>((even + chroma) >> 16), as<__m256i>(odd + chroma),
                                0xAA);
    };
    const Ints u = load_chroma(line.u.first);
    const Ints v = load_chroma(line.v.first);
    const auto red_blue =
        as<Bytes>(_mm256_packus_epi16(channel(v * f.red_from_v), channel(u * f.blue_from_u)));
    const auto green_alpha = as<Bytes>(_mm256_packus_epi16(
        channel(u * f.green_from_u + v * f.green_from_v), _mm256_set1_epi16(255)));
    const auto red_green = as<Shorts>(zip_low(red_blue, green_alpha));
    const auto blue_alpha = as<Shorts>(zip_high(red_blue, green_alpha));
    const auto low = as<Bits>(zip_low(red_green, blue_alpha));
    const auto high = as<Bits>(zip_high(red_green, blue_alpha));
    store_as(rgba + at, __builtin_shufflevector(low, high, 0, 1, 2, 3, 8, 9, 10, 11));
    store_as(rgba + at + kLanes, __builtin_shufflevector(low, high, 4, 5, 6, 7, 12, 13, 14, 15));
  }
  return at;
}
#endif

[[gnu::flatten]] void decode_yuv(const YuvFactors& shared_factors, const YuvLine& shared_line,
                                 int64_t count, Rgba* rgba) {
  const YuvFactors f = shared_factors;
  const YuvLine line = shared_line;
  const int64_t shift = line.starts_alone ? 1 : 0;
  const auto decode = [&](int64_t at, int64_t lanes, const auto& load_chroma) {
    const Ints y = (load_samples(line.y, at, lanes) - f.black) * f.from_y + YuvFactors::kHalf;
    const Ints u = load_chroma(line.u, (at + shift) / 2) - YuvFactors::kNeutral;
    const Ints v = load_chroma(line.v, (at + shift) / 2) - YuvFactors::kNeutral;
    store_as(rgba + at,
             join_channels((y + v * f.red_from_v) >> YuvFactors::kBits,
                           (y + u * f.green_from_u + v * f.green_from_v) >> YuvFactors::kBits,
                           (y + u * f.blue_from_u) >> YuvFactors::kBits));
  };
  const auto decode_any = [&](int64_t at, int64_t lanes) {
    decode(at, lanes, [&](Samples chroma, int64_t first) {
      return repeat_lanes<1>(
          load_samples({chroma.first + first * chroma.step, chroma.step}, 0, (lanes + 1) / 2));
    });
  };
  int64_t at = 0;
  // Loading kLanes bytes of chroma takes in samples of the pixels that follow.
  const auto decode_adjacent = [&]<int kStep>(Index<kStep> /*step*/) {
    if (line.u.step != kStep || line.v.step != kStep) return;
    for (; at + (kStep == 1 ? 2 * kLanes : kLanes + 1) <= count; at += kLanes) {
      decode(at, kLanes, [](Samples chroma, int64_t first) {
        return repeat_lanes<kStep>(widen(chroma.first + first * kStep));
      });
    }
  };
  if (line.starts_alone) decode_any(at++, 1);
#if defined(__aarch64__)
  at = wide_yuv::decode(f, line, at, count, rgba);
#elif defined(LUTRA_ISA_AVX2)
  at = decode_pairs(f, line, at, count, rgba);
#endif
  decode_adjacent(Index<1>());
  decode_adjacent(Index<2>());
  for_each_vector(count - at, [&](int64_t later, int64_t lanes) { decode_any(at + later, lanes); });
}

/// U in the low half of each lane, and V in the high half.
LUTRA_INLINE Words load_both(const Samples (&chroma)[2], int64_t at, int64_t lanes, bool has_next) {
  const auto& [u, v] = chroma;
  if (u.step == 2 && v.step == 2 && has_next) {
    return as<Words>(as<Bits>(widen_words(u.first + 2 * at)) |
                     as<Bits>(widen_words(v.first + 2 * at)) << 16) &
           0xFF;
  }
  return as<Words>(load_samples(u, at, lanes) | load_samples(v, at, lanes) << 16);
}

[[gnu::flatten]] void decode_sited(const YuvFactors& shared_factors, Samples luma,
                                   const ChromaLine& shared_chroma, int64_t count, Rgba* rgba) {
  const YuvFactors f = shared_factors;
  const ChromaLine chroma = shared_chroma;
  if (chroma.count < 1) return;
  // The samples are in quarters, once the two rows are blended.
  uint32_t room[kMaxLine / 2 + 4 * kLanes];
  uint32_t* samples = room + 1;
  store_as(samples + chroma.count, Bits{});
  const int64_t loaded = chroma.before + chroma.count + chroma.after;
  const auto far = static_cast<uint16_t>(chroma.far_share);
  for_each_vector(loaded, [&](int64_t at, int64_t lanes) {
    const bool has_next = at + kLanes < loaded;
    Words both = load_both(chroma.near, at, lanes, has_next) * static_cast<uint16_t>(4 - far);
    if (far != 0) both += load_both(chroma.far, at, lanes, has_next) * far;
    store_as(samples - chroma.before + at, both);
  });
  if (chroma.before == 0) samples[-1] = samples[0];
  if (chroma.after == 0) samples[chroma.count] = samples[chroma.count - 1];

  // Each pixel's are then in sixteenths.
  uint32_t pixels[kMaxLine + 4 * kLanes];
  for (int64_t at = 0; at < chroma.count; at += kLanes) {
    const auto own = load_as<Words>(samples + at);
    const auto mixed = [&](int side) {
      const auto next = load_as<Words>(samples + at + 2 * side - 1);
      return as<Bits>((own << 2) + (next - own) * static_cast<uint16_t>(chroma.shares[side]));
    };
    store_zipped(pixels + 2 * at, mixed(0), mixed(1));
  }
  constexpr int kBits = YuvFactors::kBits + 4;
  for_each_vector(count, [&](int64_t at, int64_t lanes) {
    const auto both = load_as<Ints>(pixels + at + (chroma.starts_alone ? 1 : 0));
    const Ints y = (load_samples(luma, at, lanes) - f.black) * (16 * f.from_y) + (1 << (kBits - 1));
    const Ints u = (both & 0xFFF) - 16 * YuvFactors::kNeutral;
    const Ints v = (both >> 16 & 0xFFF) - 16 * YuvFactors::kNeutral;
    store_as(rgba + at, join_channels((y + v * f.red_from_v) >> kBits,
                                      (y + u * f.green_from_u + v * f.green_from_v) >> kBits,
                                      (y + u * f.blue_from_u) >> kBits));
  });
}

[[gnu::flatten]] void quantize(const FloatLine& shared_line, int64_t count, Rgba* rgba) {
  const FloatLine line = shared_line;
  const auto put = [&](int64_t at, const auto& load_channel) {
    const auto byte = [&](int c) {
      const Vec level = fma(load_channel(c), splat(line.scales[c]), splat(line.biases[c] + 0.5F));
      return as<Bits>(to_ints(within(level, 255)));
    };
    store_as(rgba + at, byte(0) | byte(1) << 8 | byte(2) << 16 | kOpaque);
  };
  int64_t done = 0;
  // A quad takes in the first channel of the next pixel.
  for (; line.step == 3 && line.offsets[1] == 1 && done + kLanes < count; done += kLanes) {
    Vec channels[4];
    load_channels(channels, [&](int pixel) { return line.first + 3 * (done + pixel); });
    put(done, [&](int c) { return channels[line.offsets[c]]; });
  }
#if defined(__aarch64__)
  // Conversions saturate here, and take NaN to zero.
  for (; line.step == 1 && done + 4 * kLanes <= count; done += 4 * kLanes) {
    const auto channel = [&](int c) {
      const auto levels = [&](int v) {
        return vcvtq_s32_f32(fma(load(line.first + done + line.offsets[c] + v * kLanes),
                                 splat(line.scales[c]), splat(line.biases[c] + 0.5F)));
      };
      return as<uint8x16_t>(narrow(levels(0), levels(1), levels(2), levels(3)));
    };
    const uint8x16x4_t planes{channel(0), channel(1), channel(2), vdupq_n_u8(0xFF)};
    vst4q_u8(reinterpret_cast<uint8_t*>(rgba + done), planes);
  }
#endif
  for (; line.step == 1 && done + kLanes <= count; done += kLanes)
    put(done, [&](int c) { return load(line.first + done + line.offsets[c]); });
  for_each_vector(count - done, [&](int64_t later, int64_t lanes) {
    put(done + later, [&](int c) {
      const float* first = line.first + (done + later) * line.step + line.offsets[c];
      return collect<Vec>(lanes, [&](int64_t lane) { return first[lane * line.step]; });
    });
  });
}

/// Multiplies the colours of translucent pixels by `gain_at(alpha)`.
template <class Gain>
LUTRA_INLINE void scale_colors(Rgba* rgba, int64_t count, const Gain& gain_at) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto pixels = load_as<Bits>(rgba + at);
    const auto alpha = as<Ints>(pixels >> 24);
    if (!rarely(any(alpha != 255))) continue;
    const Vec gain = gain_at(to_floats(alpha));
    const auto byte = [&](uint32_t shift) {
      const Vec level = fma(to_floats(as<Ints>(pixels >> shift & 0xFF)), gain, splat(0.5F));
      return as<Bits>(to_ints(within(level, 255))) << shift;
    };
    store_as(rgba + at, byte(0) | byte(8) | byte(16) | (pixels & kOpaque));
  }
}

void straighten(Rgba* rgba, int64_t count) {
  scale_colors(rgba, count,
               [](Vec alpha) { return alpha > 0 ? 255 / at_least(alpha, splat(1)) : Vec{}; });
}

void premultiply(Rgba* rgba, int64_t count) {
  scale_colors(rgba, count, [](Vec alpha) { return alpha * (1.0F / 255); });
}

void set_alpha(const Rgba* source, Rgba* rgba, int64_t count) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const Bits alpha = (source != nullptr ? load_as<Bits>(source + at) : ~Bits{}) & kOpaque;
    store_as(rgba + at, (load_as<Bits>(rgba + at) & ~kOpaque) | alpha);
  }
}

/// `zero` plus the weighted channels, whose sums of 2 ** kExtraBits pixels fit in 16 bits.
template <int kExtraBits>
LUTRA_INLINE Ints mix(const int32_t (&factors)[3], int32_t zero, Bits red_and_blue, Bits green) {
  const Ints sum = as<Ints>(red_and_blue & 0xFFFF) * factors[0] + as<Ints>(green) * factors[1] +
                   as<Ints>(red_and_blue >> 16) * factors[2];
  return (sum + (((zero << YuvFactors::kBits) + YuvFactors::kHalf) << kExtraBits)) >>
         (YuvFactors::kBits + kExtraBits);
}

LUTRA_INLINE Bits red_and_blue_of(Bits pixels) { return pixels & 0x00FF00FF; }
LUTRA_INLINE Bits green_of(Bits pixels) { return (pixels >> 8) & 0xFF; }

[[gnu::flatten]] void encode_luma(const YuvFactors& shared_factors, const Rgba* rgba, int64_t count,
                                  Samples y) {
  const YuvFactors f = shared_factors;
#if defined(__aarch64__)
  const int64_t done = wide_yuv::encode_luma(f, rgba, count, y);
  rgba += done;
  y.first += done;
  count -= done;
#endif
  for_each_vector(count, [&](int64_t at, int64_t lanes) {
    const auto pixels = load_as<Bits>(rgba + at);
    store_samples(y, at, mix<0>(f.to_y, f.black, red_and_blue_of(pixels), green_of(pixels)), lanes);
  });
}

/// The sum of each two neighbouring lanes, from `a` and then from `b`.
LUTRA_INLINE Bits add_neighbours(Bits a, Bits b) {
  const Bits sums = shuffle_quads<0, 2, 4, 6>(a, b) + shuffle_quads<1, 3, 5, 7>(a, b);
#if defined(LUTRA_ISA_AVX2)
  return __builtin_shufflevector(sums, sums, 0, 1, 4, 5, 2, 3, 6, 7);
#else
  return sums;
#endif
}

[[gnu::flatten]] void encode_chroma(const YuvFactors& shared_factors, const Rgba* top,
                                    const Rgba* bottom, int64_t count, Samples u, Samples v) {
  const YuvFactors f = shared_factors;
#if defined(__aarch64__)
  const int64_t done = wide_yuv::encode_chroma(f, top, bottom, count, u, v);
  top += 2 * done;
  bottom += 2 * done;
  u.first += done * u.step;
  v.first += done * v.step;
  count -= done;
#endif
  for_each_vector(count, [&](int64_t at, int64_t lanes) {
    const auto block_sums = [&](const auto& part) {
      const auto column_sums = [&](int64_t col) {
        return part(load_as<Bits>(top + col)) + part(load_as<Bits>(bottom + col));
      };
      return add_neighbours(column_sums(2 * at), column_sums(2 * at + kLanes));
    };
    const Bits red_and_blue = block_sums([](Bits pixels) { return red_and_blue_of(pixels); });
    const Bits green = block_sums([](Bits pixels) { return green_of(pixels); });
    store_samples(u, at, mix<2>(f.to_u, YuvFactors::kNeutral, red_and_blue, green), lanes);
    store_samples(v, at, mix<2>(f.to_v, YuvFactors::kNeutral, red_and_blue, green), lanes);
  });
}

}  // namespace

const PixelMicrokernels kPixels{unpack,      decode_yuv, decode_sited, quantize,    straighten,
                                premultiply, set_alpha,  pack,         encode_luma, encode_chroma};

}  // namespace lutra::kernels::LUTRA_ISA
