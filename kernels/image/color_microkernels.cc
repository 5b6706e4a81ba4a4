#include "kernels/image/color_microkernels.h"

#include "kernels/simd/integers.h"
#include "kernels/simd/math.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

constexpr float kLn2 = 0.693147181F;

/// For a positive, normal `x`. Near 1 the error stays relative, which PQ's large exponent needs.
LUTRA_INLINE Vec log2(Vec x) {
  constexpr uint32_t kRootOfHalf = 0x3F3504F3;
  const Ints exponent = as<Ints>(to_bits(x) - kRootOfHalf) >> kMantissaBits;
  const Vec mantissa = from_bits(to_bits(x) - (as<Bits>(exponent) << kMantissaBits));
  // The logarithm is twice the inverse hyperbolic tangent of this ratio.
  const Vec ratio = (mantissa - 1) / (mantissa + 1);
  const Vec series =
      polynomial(ratio * ratio, 2 / kLn2, 2 / kLn2 / 3, 2 / kLn2 / 5, 2 / kLn2 / 7, 2 / kLn2 / 9);
  return fma(ratio, series, to_floats(exponent));
}

/// The exponent is from -3 to 7 for any `x` up to a half's largest, and may be larger up to 1.
LUTRA_INLINE Vec power(Vec x, float exponent) {
  constexpr float kTiny = 1e-30F;
  constexpr float kLeastLog = -125;
  return exp2_unchecked(at_least(log2(at_least(x, splat(kTiny))) * exponent, splat(kLeastLog)));
}

template <class Change>
LUTRA_INLINE void change_channel(float* channel, int64_t count, const Change& change) {
  for (int64_t at = 0; at < count; at += kLanes) store(channel + at, change(load(channel + at)));
}

template <class Change>
LUTRA_INLINE void change_colors(ColorLine& line, int64_t count, const Change& change) {
  for (int64_t at = 0; at < count; at += kLanes) {
    Vec rgb[] = {load(line.channels[0] + at), load(line.channels[1] + at),
                 load(line.channels[2] + at)};
    change(rgb, at);
    LUTRA_UNROLL
    for (int c = 0; c < 3; ++c) store(line.channels[c] + at, rgb[c]);
  }
}

/// A curve is mirrored for negative numbers.
template <class Curve>
LUTRA_INLINE void bend(ColorLine& line, int64_t count, const Curve& curve) {
  LUTRA_KEEP_LOOP
  for (int c = 0; c < 3; ++c) {
    change_channel(line.channels[c], count, [&](Vec x) { return with_sign_of(curve(abs(x)), x); });
  }
}

LUTRA_INLINE Vec weigh(const float (&weights)[3], const Vec (&rgb)[3], float term) {
  return fma(rgb[2], splat(weights[2]),
             fma(rgb[1], splat(weights[1]), fma(rgb[0], splat(weights[0]), splat(term))));
}

template <class Gain>
LUTRA_INLINE void relight(const float (&shares)[3], ColorLine& line, int64_t count,
                          const Gain& gain_at) {
  change_colors(line, count, [&](Vec(&rgb)[3], int64_t /*at*/) {
    const Vec gain = gain_at(at_least(weigh(shares, rgb, 0), splat(kLeastLuminance)));
    for (Vec& channel : rgb) channel *= gain;
  });
}

[[gnu::flatten]] void multiply(const ColorMatrix& shared_matrix, int64_t count, ColorLine& line) {
  const ColorMatrix matrix = shared_matrix;
  change_colors(line, count, [&](Vec(&rgb)[3], int64_t /*at*/) {
    const Vec before[] = {rgb[0], rgb[1], rgb[2]};
    LUTRA_UNROLL
    for (int c = 0; c < 3; ++c) rgb[c] = weigh(matrix.factors[c], before, matrix.terms[c]);
  });
}

PowerCurve curve_of(TransferFunction transfer) {
  // The copies keep this file from defining a symbol that another instruction set's shares.
  static constexpr PowerCurve kSrgb = kSrgbCurve;
  static constexpr PowerCurve kBt709 = kBt709Curve;
  return transfer == TransferFunction::kSrgb ? kSrgb : kBt709;
}

[[gnu::flatten]] void to_light(TransferFunction transfer, int64_t count, ColorLine& line) {
  if (transfer == TransferFunction::kLinear) return;
  if (transfer == TransferFunction::kHlg) {
    return bend(line, count, [](Vec x) {
      const Vec high = exp2_unchecked((at_most(x, splat(1)) - kHlgC) * (kLog2E / kHlgA));
      return x > 0.5F ? (high + kHlgB) * (1.0F / 12) : x * x * (1.0F / 3);
    });
  }
  if (transfer == TransferFunction::kPq) {
    return bend(line, count, [](Vec x) {
      const Vec root = power(at_most(x, splat(1)), 1 / kPqM2);
      return power((root - kPqC1) / fma(root, splat(-kPqC3), splat(kPqC2)), 1 / kPqM1) * kPqPeak;
    });
  }
  const PowerCurve curve = curve_of(transfer);
  const float scale = 1 / (1 + curve.offset);
  bend(line, count, [&](Vec x) {
    return x > curve.knee ? power((x + curve.offset) * scale, curve.gamma) : x * curve.slope;
  });
}

[[gnu::flatten]] void from_light(TransferFunction transfer, int64_t count, ColorLine& line) {
  if (transfer == TransferFunction::kLinear) return;
  if (transfer == TransferFunction::kHlg) {
    return bend(line, count, [](Vec x) {
      const Vec high = log2(at_least(fma(x, splat(12), splat(-kHlgB)), splat(kHlgB)));
      return x > 1.0F / 12 ? fma(high, splat(kHlgA * kLn2), splat(kHlgC)) : sqrt(x * 3);
    });
  }
  if (transfer == TransferFunction::kPq) {
    return bend(line, count, [](Vec x) {
      const Vec root = power(x * (1 / kPqPeak), kPqM1);
      return power(fma(root, splat(kPqC2), splat(kPqC1)) / fma(root, splat(kPqC3), splat(1)),
                   kPqM2);
    });
  }
  const PowerCurve curve = curve_of(transfer);
  const float steepness = 1 / curve.slope;
  const float root = 1 / curve.gamma;
  bend(line, count, [&](Vec x) {
    return x > curve.knee * curve.slope
               ? fma(power(x, root), splat(1 + curve.offset), splat(-curve.offset))
               : x * steepness;
  });
}

[[gnu::flatten]] void raise_luminance(const float (&shares)[3], float gamma, int64_t count,
                                      ColorLine& line) {
  relight(shares, line, count, [&](Vec y) { return power(y, gamma - 1); });
}

[[gnu::flatten]] void compress(const float (&shares)[3], int64_t count, ColorLine& line) {
  relight(shares, line, count, [](Vec y) {
    const Vec bright = at_least(y, splat(kToneKnee));
    return fma(log2(fma(bright, splat(1 / kToneKnee), splat(-kToneShift))),
               splat(kToneScale * kLn2), splat(kToneLift)) /
           bright;
  });
}

[[gnu::flatten]] void expand(const float (&shares)[3], int64_t count, ColorLine& line) {
  relight(shares, line, count, [](Vec y) {
    const Vec bright = at_least(y, splat(kToneSlope * kToneKnee));
    const Vec rise = exp2_unchecked((at_most(bright, splat(kToneBrightest)) - kToneLift) *
                                    (kLog2E / kToneScale));
    return (rise + kToneShift) * kToneKnee / bright;
  });
}

void convert(const ColorConversion& conversion, int64_t count, ColorLine& line) {
  to_light(conversion.from, count, line);
  if (conversion.from == TransferFunction::kHlg) {
    raise_luminance(conversion.luminance_before, kHlgGamma, count, line);
  }
  if (conversion.compresses) compress(conversion.luminance_before, count, line);
  if (conversion.changes_primaries) multiply(conversion.primaries, count, line);
  if (conversion.expands) expand(conversion.luminance_after, count, line);
  if (conversion.to == TransferFunction::kHlg) {
    raise_luminance(conversion.luminance_after, 1 / kHlgGamma, count, line);
  }
  from_light(conversion.to, count, line);
}

void clamp_channel(float* channel, int64_t count) {
  change_channel(channel, count, [](Vec x) { return within(x, 1); });
}

[[gnu::flatten]] void straighten(float white, bool is_unbounded, int64_t count, ColorLine& line) {
  change_colors(line, count, [&](Vec(&rgb)[3], int64_t at) {
    const Vec alpha = load(line.channels[3] + at);
    const Vec least = splat(kClearAlpha * white);
    const Vec gain = alpha > least ? white / at_least(alpha, least) : Vec{};
    for (Vec& channel : rgb) {
      const Vec straight = is_unbounded ? channel * gain : within(channel * gain, white);
      channel = alpha < (1 - kClearAlpha) * white ? straight : channel;
    }
  });
}

[[gnu::flatten]] void premultiply(float alpha_steps, int64_t count, ColorLine& line) {
  change_colors(line, count, [&](Vec(&rgb)[3], int64_t at) {
    Vec alpha = load(line.channels[3] + at);
    if (alpha_steps > 0)
      alpha = truncate(fma(alpha, splat(alpha_steps), splat(0.5F))) / alpha_steps;
    for (Vec& channel : rgb) channel *= alpha;
  });
}

void add_pattern(const float* pattern, int64_t period, int64_t count, float* channel) {
  for (int64_t at = 0; at < count; at += kLanes) {
    store(channel + at, load(channel + at) + load(pattern + (at & (period - 1))));
  }
}

void fill(float value, int64_t count, float* channel) {
  for (int64_t at = 0; at < count; at += kLanes) store(channel + at, splat(value));
}

[[gnu::flatten]] void gather(const float* first, int64_t step, float scale, float bias,
                             int64_t count, float* channel) {
  for_each_vector(count, [&](int64_t at, int64_t lanes) {
    const Vec values = collect<Vec>(lanes, [&](int64_t lane) { return first[(at + lane) * step]; });
    store(channel + at, fma(values, splat(scale), splat(bias)));
  });
}

[[gnu::flatten]] void from_quads(const float* quads, const int (&lanes)[4], float scale,
                                 int64_t count, ColorLine& line) {
  for (int64_t at = 0; at < count; at += kLanes) {
    Vec source[4];
    load_channels(source, [&](int pixel) { return quads + 4 * (at + pixel); });
    LUTRA_UNROLL
    for (int c = 0; c < 4; ++c) store(line.channels[c] + at, source[lanes[c]] * scale);
  }
}

[[gnu::flatten]] void to_quads(const ColorLine& line, float scale, bool adds, int64_t count,
                               float* quads) {
  for_each_vector(count, [&](int64_t at, int64_t lanes) {
    Vec pixels[4];
    LUTRA_UNROLL
    for (int c = 0; c < 4; ++c) pixels[c] = load(line.channels[c] + at) * scale;
    transpose_quads(pixels);
    LUTRA_UNROLL
    for (int pixel = 0; pixel < kLanes; ++pixel) {
      if (pixel == lanes) break;
      float* quad = quads + 4 * (at + pixel);
      store_as(quad, adds ? load_as<Quad>(quad) + quad_of(pixels, pixel) : quad_of(pixels, pixel));
    }
  });
}

}  // namespace

const ColorMicrokernels kColors{multiply,    convert, clamp_channel, straighten, premultiply,
                                add_pattern, fill,    gather,        from_quads, to_quads};

}  // namespace lutra::kernels::LUTRA_ISA
