// The arithmetic always has whole vectors of dense samples. Any others go through a copy.
#include "kernels/image/sample_microkernels.h"

#include "kernels/simd/integers.h"
#include "kernels/simd/math.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

/// Pixels take one word or two, and single samples up to one.
struct Staging {
  alignas(Vec) uint8_t bytes[8 * ColorLine::kStep];
};

template <int kBytes>
LUTRA_INLINE void move_each(const uint8_t* from, int64_t from_step, uint8_t* to, int64_t to_step,
                            int64_t count) {
  _Pragma("GCC unroll 4") for (int64_t at = 0; at < count; ++at, from += from_step, to += to_step) {
    __builtin_memcpy(to, from, kBytes);
  }
}

void move(int64_t bytes, const uint8_t* from, int64_t from_step, uint8_t* to, int64_t to_step,
          int64_t count) {
  if (from_step == bytes && to_step == bytes) {
    __builtin_memcpy(to, from, count * bytes);
    return;
  }
  if (bytes == 1) return move_each<1>(from, from_step, to, to_step, count);
  if (bytes == 2) return move_each<2>(from, from_step, to, to_step, count);
  if (bytes == 3) return move_each<3>(from, from_step, to, to_step, count);
  if (bytes == 4) return move_each<4>(from, from_step, to, to_step, count);
  if (bytes == 6) return move_each<6>(from, from_step, to, to_step, count);
  move_each<8>(from, from_step, to, to_step, count);
}

/// Moves pixels of six bytes between steps of six and eight, two at a time as sixteen bytes.
template <int kFromStep, int kToStep, int... kPicks>
LUTRA_INLINE void move_six(const uint8_t* from, uint8_t* to, int64_t count) {
  using Eight = uint16_t __attribute__((vector_size(16)));
  int64_t at = 0;
  _Pragma("GCC unroll 4") for (; at + 3 <= count; at += 2) {
    const auto pair = load_as<Eight>(from + at * kFromStep);
    store_as<Eight>(to + at * kToStep, __builtin_shufflevector(pair, pair, kPicks...));
  }
  for (; at < count; ++at) __builtin_memcpy(to + at * kToStep, from + at * kFromStep, 6);
}

LUTRA_INLINE bool is_ready(Samples samples, int64_t bytes, int64_t pitch, int64_t count) {
  return samples.step == pitch && bytes == pitch && count % (4 * kLanes) == 0;
}

/// Gives the samples, `pitch` bytes apart. A copy's last vector is completed with zeros.
LUTRA_INLINE const uint8_t* stage(Samples samples, int64_t bytes, int64_t pitch, int64_t count,
                                  Staging& staging) {
  if (is_ready(samples, bytes, pitch, count)) return samples.first;
  if (samples.step == pitch) {
    __builtin_memcpy(staging.bytes, samples.first, (count - 1) * pitch + bytes);
  } else if (bytes == 6 && samples.step == 6) {
    move_six<6, 8, 0, 1, 2, 2, 3, 4, 5, 5>(samples.first, staging.bytes, count);
  } else {
    move(bytes, samples.first, samples.step, staging.bytes, pitch, count);
  }
  __builtin_memset(staging.bytes + (count - 1) * pitch + bytes, 0, 2 * sizeof(Vec));
  return staging.bytes;
}

/// `encode(dense)` writes whole vectors of samples, `pitch` bytes apart. Unless `is_exact`, it
/// writes past them too.
template <class Encode>
LUTRA_INLINE void write_samples(Samples samples, int64_t bytes, int64_t pitch, int64_t count,
                                bool is_exact, const Encode& encode) {
  Staging staging;
  const bool is_direct = is_exact && is_ready(samples, bytes, pitch, count);
  encode(is_direct ? samples.first : staging.bytes);
  if (is_direct) return;
  if (bytes == 6 && samples.step == 6)
    return move_six<8, 6, 0, 1, 2, 4, 5, 6, 6, 6>(staging.bytes, samples.first, count);
  move(bytes, staging.bytes, pitch, samples.first, samples.step, count);
}

LUTRA_INLINE int64_t bytes_of(SampleLayout layout) {
  return layout.pitch == 10 ? 4 : layout.samples * layout.pitch / 8;
}

LUTRA_INLINE Vec to_number(Bits code) { return to_floats(as<Ints>(code)); }
LUTRA_INLINE Bits to_code(Vec x, float scale, float most) {
  return as<Bits>(to_ints(within(fma(x, splat(scale), splat(0.5F)), most)));
}

constexpr uint32_t kHalfRebias = (127 - 15) << kMantissaBits;
constexpr uint32_t kHalfInfinity = 0x7C00;

/// Each lane holds a half in its low bits.
LUTRA_INLINE Vec from_half(Bits half) {
  const auto size = as<Ints>(half & 0x7FFF);
  const Vec normal =
      at_most(from_bits((as<Bits>(size) << 13) + kHalfRebias), splat(Float16::kLargest));
  const Vec magnitude = size < 0x400 ? to_floats(size) * 0x1p-24F : normal;
  return size > int32_t{kHalfInfinity} ? Vec{}
                                       : from_bits(to_bits(magnitude) | (half & 0x8000) << 16);
}

LUTRA_INLINE Bits to_half(Vec x) {
  const Vec magnitude = within(abs(x), Float16::kLargest);
  const Bits rebiased = to_bits(magnitude) - kHalfRebias;
  const Bits normal = (rebiased + 0xFFF + (rebiased >> 13 & 1)) >> 13;
  const Bits small = to_code(magnitude, 0x1p24F, 0x400);
  return (magnitude < Float16::kSmallestNormal ? small : normal) | (to_bits(x) >> 16 & 0x8000);
}

LUTRA_INLINE int channel_of(SampleLayout layout, int sample) {
  return layout.is_blue_first && sample % 2 == 0 ? 2 - sample : sample;
}

/// The largest number of one of the four samples in a word.
LUTRA_INLINE uint32_t mask_of(SampleLayout layout, int sample) {
  return sample == 3 ? ~0U >> (3 * layout.pitch) : (1U << layout.pitch) - 1;
}

template <class Decode>
LUTRA_INLINE void decode_pairs(const uint8_t* dense, int64_t count, ColorLine& line,
                               const Decode& decode) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto first = load_as<Bits>(dense + 8 * at);
    const auto second = load_as<Bits>(dense + 8 * at + sizeof(Bits));
    const Bits words[] = {unzip<0>(first, second), unzip<1>(first, second)};
    LUTRA_UNROLL
    for (int c = 0; c < 4; ++c) {
      store(line.channels[c] + at, decode(c % 2 == 0 ? words[c / 2] & 0xFFFF : words[c / 2] >> 16));
    }
  }
}

template <class Encode>
LUTRA_INLINE void encode_pairs(const ColorLine& line, int64_t count, uint8_t* dense,
                               const Encode& encode) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto word = [&](int c) {
      return encode(load(line.channels[c] + at)) | encode(load(line.channels[c + 1] + at)) << 16;
    };
    store_zipped(dense + 8 * at, word(0), word(2));
  }
}

[[gnu::flatten]] void load_pixels(SampleLayout layout, Samples pixels, int64_t count,
                                  ColorLine& line) {
  Staging staging;
  const uint8_t* dense =
      stage(pixels, bytes_of(layout), layout.pitch == 16 ? 8 : 4, count, staging);
  if (layout.holds_halves) {
    return decode_pairs(dense, count, line, [](Bits half) { return from_half(half); });
  }
  if (layout.pitch == 16) {
    return decode_pairs(dense, count, line,
                        [](Bits code) { return to_number(code) * (1.0F / UINT16_MAX); });
  }
  LUTRA_KEEP_LOOP
  for (int sample = 0; sample < layout.samples; ++sample) {
    const uint32_t mask = mask_of(layout, sample);
    const float scale = 1 / static_cast<float>(mask);
    const uint32_t shift = sample * layout.pitch;
    float* channel = line.channels[channel_of(layout, sample)];
    for (int64_t at = 0; at < count; at += kLanes) {
      store(channel + at, to_number(load_as<Bits>(dense + 4 * at) >> shift & mask) * scale);
    }
  }
}

LUTRA_INLINE void encode_words(SampleLayout layout, const ColorLine& line, int64_t count,
                               uint8_t* dense) {
  for (int64_t at = 0; at < count; at += kLanes) {
    Bits word{};
    LUTRA_UNROLL
    for (int sample = 0; sample < 4; ++sample) {
      const auto most = static_cast<float>(mask_of(layout, sample));
      word |= to_code(load(line.channels[channel_of(layout, sample)] + at), most, most)
              << (sample * layout.pitch);
    }
    store_as(dense + 4 * at, word);
  }
}

[[gnu::flatten]] void store_pixels(SampleLayout layout, const ColorLine& line, int64_t count,
                                   Samples pixels) {
  write_samples(
      pixels, bytes_of(layout), layout.pitch == 16 ? 8 : 4, count, true, [&](uint8_t* dense) {
        if (layout.pitch != 16) return encode_words(layout, line, count, dense);
        if (layout.holds_halves)
          return encode_pairs(line, count, dense, [](Vec x) { return to_half(x); });
        encode_pairs(line, count, dense, [](Vec x) { return to_code(x, UINT16_MAX, UINT16_MAX); });
      });
}

[[gnu::flatten]] void load_plane(SampleLayout layout, Samples samples, int64_t count, float weight,
                                 bool adds, float* numbers) {
  const int64_t bytes = layout.pitch / 8;
  // U and V often lie in turn, and then a mask parts them.
  const int64_t pitch = samples.step == 2 * bytes ? 2 * bytes : bytes;
  Staging staging;
  const uint8_t* dense = stage(samples, bytes, pitch, count, staging);
  const uint32_t mask = (1U << layout.bits) - 1;
  const auto decode = [&](const auto& load_codes) {
    for (int64_t at = 0; at < count; at += kLanes) {
      const Vec number = to_number(as<Bits>(load_codes(at)) >> uint32_t{layout.shift} & mask);
      store(numbers + at, fma(number, splat(weight), adds ? load(numbers + at) : Vec{}));
    }
  };
  if (pitch == 1) return decode([&](int64_t at) { return widen(dense + at); });
  if (pitch == 2) return decode([&](int64_t at) { return widen_words(dense + 2 * at); });
  decode([&](int64_t at) { return load_as<Bits>(dense + 4 * at); });
}

[[gnu::flatten]] void store_plane(SampleLayout layout, const float* numbers, int64_t count,
                                  Samples samples) {
  const auto most = static_cast<float>((1U << layout.bits) - 1);
  const int64_t bytes = layout.pitch / 8;
  write_samples(samples, bytes, bytes, count, bytes == 2, [&](uint8_t* dense) {
    for (int64_t at = 0; at < count; at += 2 * kLanes) {
      const Bits first = to_code(load(numbers + at), 1, most);
      const Bits second = to_code(load(numbers + at + kLanes), 1, most);
      const Bits pairs = unzip<0>(first, second) | unzip<1>(first, second)
                                                       << uint32_t{layout.pitch};
      store_as(dense + bytes * at, bytes == 2
                                       ? pairs << uint32_t{layout.shift}
                                       : unzip<0>(pairs, pairs) | unzip<1>(pairs, pairs) << 16);
    }
  });
}

[[gnu::flatten]] void upsample(const float* samples, int64_t count, const float (&shares)[2],
                               float* pixels) {
  const Vec before = splat(shares[0]);
  const Vec after = splat(shares[1]);
  for (int64_t at = 0; at < count; at += kLanes) {
    const Vec own = load(samples + at);
    store_zipped(pixels + 2 * at, lerp(own, load(samples + at - 1), before),
                 lerp(own, load(samples + at + 1), after));
  }
}

[[gnu::flatten]] void downsample(const float* top, const float* bottom, const float (&down)[2],
                                 const float (&across)[2], int64_t count, float* samples) {
  const Vec lower = splat(down[1]);
  const Vec right = splat(across[1]);
  const auto column = [&](int64_t at) { return lerp(load(top + at), load(bottom + at), lower); };
  for (int64_t at = 0; at < count; at += kLanes) {
    const Vec first = column(2 * at);
    const Vec second = column(2 * at + kLanes);
    store(samples + at, lerp(unzip<0>(first, second), unzip<1>(first, second), right));
  }
}

}  // namespace

const SampleMicrokernels kSamples{load_pixels, store_pixels, load_plane,
                                  store_plane, upsample,     downsample};

}  // namespace lutra::kernels::LUTRA_ISA
