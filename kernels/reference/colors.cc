#include "kernels/reference/colors.h"

#include "runtime/core/dither.h"

namespace lutra::kernels::reference {

namespace {

Color multiply(const ColorMatrix& matrix, const Color& color) {
  Color result = color;
  for (int row = 0; row < 3; ++row) {
    result[row] = matrix.terms[row];
    for (int c = 0; c < 3; ++c) result[row] += matrix.factors[row][c] * color[c];
  }
  return result;
}

/// Bytes of YUV with no siting are defined in integers, and stand for bytes of RGB.
bool is_fixed_point(const Image& image) {
  return !is_deep(image.format) && !is_sited(image) && layout_of(image.format).samples == 1;
}

double round_to_byte(double level) { return level > 0 ? std::round(std::min(level, 255.0)) : 0; }

double from_fixed(double fixed) { return round_to_byte(fixed / (1 << YuvFactors::kBits)); }

double chroma_at(const Image& image, int plane, Position at) {
  const auto share = [&](int axis, int64_t index, int side) {
    const double far = chroma_weights(image.siting, axis).neighbour[index % 2];
    return side == 0 ? 1 - far : far;
  };
  const auto next = [](int64_t index, int64_t size, int side) {
    return std::clamp<int64_t>(index + (index % 2 == 0 ? -side : side), 0, size - 1);
  };
  double sum = 0;
  for (int corner = 0; corner < (is_sited(image) ? 4 : 1); ++corner) {
    const Position from{next(at.x, image.width, corner % 2), next(at.y, image.height, corner / 2)};
    sum += share(1, at.x, corner % 2) * share(0, at.y, corner / 2) *
           read_sample(image.format, sample_at(image, plane, from), 0);
  }
  return sum;
}

Color read_yuv(const Image& image, Position at) {
  const double y = read_sample(image.format, sample_at(image, 0, at), 0);
  const double u = chroma_at(image, 1, at);
  const double v = chroma_at(image, 2, at);
  if (!is_fixed_point(image)) {
    const Color color = multiply(yuv_matrices(image).to_rgb, {y, u, v, 1});
    return is_deep(image.format) ? color : clamp_color(color);
  }
  const YuvFactors& f = yuv_factors(image.encoding);
  const auto channel = [&](int32_t from_u, int32_t from_v) {
    return from_fixed(f.from_y * (y - f.black) + from_u * (u - YuvFactors::kNeutral) +
                      from_v * (v - YuvFactors::kNeutral)) /
           255;
  };
  return {channel(0, f.red_from_v), channel(f.green_from_u, f.green_from_v),
          channel(f.blue_from_u, 0), 1};
}

/// Y, U and V, as the image stores them but not yet rounded. Grey has only the first.
Color to_yuv(const Image& image, const Color& color) {
  if (!is_fixed_point(image) || image.dithers) return multiply(yuv_matrices(image).from_rgb, color);
  const YuvFactors& f = is_yuv(image.format) ? yuv_factors(image.encoding) : yuv_factors();
  const auto mix = [&](const int32_t(&factors)[3], int32_t zero) {
    double sum = 0;
    for (int c = 0; c < 3; ++c) sum += factors[c] * round_to_byte(255 * color[c]);
    return zero + sum / (1 << YuvFactors::kBits);
  };
  return {mix(f.to_y, f.black), mix(f.to_u, YuvFactors::kNeutral),
          mix(f.to_v, YuvFactors::kNeutral)};
}

/// The numbers that the image stores for a straight colour, not yet rounded.
Color to_samples(const Image& image, Color color) {
  const SampleLayout layout = layout_of(image.format);
  if (layout.samples == 1) return to_yuv(image, color);
  color[3] = clamp_color({color[3]})[0];
  if (takes_products(image)) {
    if (!layout.holds_halves) color = clamp_color(color);
    // Two bits hold so little of alpha that the colours must follow its rounding.
    if (layout.pitch == 10 && has_alpha(image)) color[3] = std::round(3 * color[3]) / 3;
    for (int c = 0; c < 3; ++c) color[c] *= color[3];
  }
  if (!has_alpha(image)) color[3] = 1;
  if (layout.is_blue_first) std::swap(color[0], color[2]);
  for (int c = 0; c < 4; ++c) color[c] *= full_scale(image.format, c);
  return color;
}

const PowerCurve& curve_of(TransferFunction transfer) {
  return transfer == TransferFunction::kSrgb ? kSrgbCurve : kBt709Curve;
}

/// Both curves take a magnitude. HLG's light is still the scene's.
double to_light(TransferFunction transfer, double sample) {
  if (transfer == TransferFunction::kLinear) return sample;
  if (transfer == TransferFunction::kHlg) {
    if (sample <= 0.5) return sample * sample / 3;
    return (std::exp((std::min(sample, 1.0) - kHlgC) / kHlgA) + kHlgB) / 12;
  }
  if (transfer == TransferFunction::kPq) {
    const double root = std::pow(std::min(sample, 1.0), 1.0 / kPqM2);
    return kPqPeak * std::pow(std::max(root - kPqC1, 0.0) / (kPqC2 - kPqC3 * root), 1.0 / kPqM1);
  }
  const auto [gamma, offset, knee, slope] = curve_of(transfer);
  return sample <= knee ? sample * slope : std::pow((sample + offset) / (1.0 + offset), gamma);
}

double from_light(TransferFunction transfer, double light) {
  if (transfer == TransferFunction::kLinear) return light;
  if (transfer == TransferFunction::kHlg) {
    return light <= 1.0 / 12 ? std::sqrt(3 * light) : kHlgA * std::log(12 * light - kHlgB) + kHlgC;
  }
  if (transfer == TransferFunction::kPq) {
    const double root = std::pow(light / kPqPeak, kPqM1);
    return std::pow((kPqC1 + kPqC2 * root) / (1 + kPqC3 * root), kPqM2);
  }
  const auto [gamma, offset, knee, slope] = curve_of(transfer);
  return light <= knee * slope ? light / slope
                               : (1.0 + offset) * std::pow(light, 1.0 / gamma) - offset;
}

double compress(double luminance) {
  return luminance < kToneKnee
             ? kToneSlope * luminance
             : kToneScale * std::log(luminance / kToneKnee - kToneShift) + kToneLift;
}

double expand(double luminance) {
  if (luminance < kToneSlope * kToneKnee) return luminance / kToneSlope;
  return kToneKnee *
         (std::exp((std::min<double>(luminance, kToneBrightest) - kToneLift) / kToneScale) +
          kToneShift);
}

}  // namespace

Color read_color(const Image& image, Position upright) {
  const Position at = stored_position(image, upright);
  if (is_yuv(image.format)) return read_yuv(image, at);
  const SampleLayout layout = layout_of(image.format);
  const auto sample = [&](int index) {
    return read_sample(image.format, sample_at(image, 0, at), index) /
           full_scale(image.format, index);
  };
  if (layout.samples == 1) return {sample(0), sample(0), sample(0), 1};
  const int red = layout.is_blue_first ? 2 : 0;
  return {sample(red), sample(1), sample(2 - red), has_alpha(image) ? sample(3) : 1};
}

Color straighten(const Image& image, Color color) {
  if (!is_premultiplied(image) || color[3] >= 1 - kClearAlpha) return color;
  for (int c = 0; c < 3; ++c) color[c] = color[3] > kClearAlpha ? color[c] / color[3] : 0;
  return image.format == PixelFormat::kRgbaHalf ? color : clamp_color(color);
}

Color clamp_color(Color color) {
  for (int c = 0; c < 3; ++c) color[c] = color[c] > 0 ? std::min(color[c], 1.0) : 0;
  return color;
}

Color convert_color(Color color, ColorSpace from, ColorSpace to) {
  if (from == to) return color;
  const ColorConversion conversion = color_conversion(from, to);
  const auto bend = [&](auto curve, TransferFunction transfer) {
    for (int c = 0; c < 3; ++c) {
      color[c] = std::copysign(curve(transfer, std::fabs(color[c])), color[c]);
    }
  };
  const auto relight = [&](const float(&shares)[3], const auto& curve) {
    const double luminance = std::max<double>(
        shares[0] * color[0] + shares[1] * color[1] + shares[2] * color[2], kLeastLuminance);
    for (int c = 0; c < 3; ++c) color[c] *= curve(luminance) / luminance;
  };
  bend(to_light, from.transfer);
  if (from.transfer == TransferFunction::kHlg) {
    relight(conversion.luminance_before, [](double y) { return std::pow(y, kHlgGamma); });
  }
  if (conversion.compresses) relight(conversion.luminance_before, compress);
  if (conversion.changes_primaries) color = multiply(conversion.primaries, color);
  if (conversion.expands) relight(conversion.luminance_after, expand);
  if (to.transfer == TransferFunction::kHlg) {
    relight(conversion.luminance_after, [](double y) { return std::pow(y, 1.0 / kHlgGamma); });
  }
  bend(from_light, to.transfer);
  return color;
}

Color in_working_space(const Image& image, Color color, const ops::WorkingSpace& space) {
  color = convert_color(straighten(image, color), image.color_space, space.for_image(image));
  return space.clamps_reading(image) ? clamp_color(color) : color;
}

float normalize(const ops::Normalization& normalization, int64_t channel, double value) {
  return static_cast<float>(
      (255 * value - ops::Normalization::in_bytes(normalization.mean[channel])) /
      ops::Normalization::in_bytes(normalization.deviation[channel]));
}

std::array<float, 4> to_channels(const ops::Decoding& decoding, Color color) {
  if (is_blue_first(decoding.order)) std::swap(color[0], color[2]);
  if (decoding.order == ops::ChannelOrder::kGrey) {
    const int32_t* luma = yuv_factors().to_y;
    color[0] =
        (luma[0] * color[0] + luma[1] * color[1] + luma[2] * color[2]) / (1 << YuvFactors::kBits);
  }
  const ops::Normalization& levels = decoding.normalization;
  return {normalize(levels, 0, color[0]), normalize(levels, 1, color[1]),
          normalize(levels, 2, color[2]),
          normalize({{decoding.alpha.mean}, {decoding.alpha.deviation}}, 0, color[3])};
}

void ColorBlock::write(const Image& image) const {
  const PixelFormat format = image.format;
  const SampleLayout layout = layout_of(format);
  Color chroma{};
  for (int i = 0; i < 4; ++i) {
    Color color = to_samples(image, colors[i]);
    for (int c = 0; is_dithered(image) && c < std::min<int>(layout.samples, 3); ++c) {
      color[c] += dither_at(places[i].x, places[i].y);
    }
    write_samples(format, color, sample_at(image, 0, places[i]));
    const double weight =
        chroma_weights(image.siting, 0).drawn[i / 2] * chroma_weights(image.siting, 1).drawn[i % 2];
    for (int c = 1; c < 3; ++c) chroma[c] += weight * color[c];
  }
  for (int plane = 1; plane < plane_count(format); ++plane) {
    write_samples(format, {chroma[plane]}, sample_at(image, plane, places[0]));
  }
}

}  // namespace lutra::kernels::reference
