// The sampling arithmetic of resize. It is float32 where PyTorch's is, so that both round alike.
#include <cmath>
#include <numbers>

#include "runtime/ops/resize.h"

namespace lutra::ops {

namespace {

float quotient(int64_t numerator, int64_t denominator) {
  return static_cast<float>(numerator) / static_cast<float>(denominator);
}

/// PyTorch inverts the scale that the author wrote, such as 1.7, and a file holds only its
/// nearest float. The simplest fraction that rounds to that float recovers it.
double inverse_of_scale(float scale) {
  constexpr int kMaxDenominator = 100;
  for (int denominator = 1; denominator <= kMaxDenominator; ++denominator) {
    const double fraction = std::round(double{scale} * denominator) / denominator;
    if (static_cast<float>(fraction) == scale) return 1 / fraction;
  }
  return 1.0 / scale;
}

/// How far a filter reaches on each side, before antialiasing stretches it.
int lobes_of(ResizeFilter filter) {
  if (filter == ResizeFilter::kLinear) return 1;
  return filter == ResizeFilter::kCubic ? 2 : 3;
}

double lanczos(double x) {
  const double angle = std::numbers::pi * x;
  if (x >= 3 || x == 0) return x == 0 ? 1 : 0;
  return 3 * std::sin(angle) * std::sin(angle / 3) / (angle * angle);
}

template <class Real>
Real filter_at(const Sampling& sampling, Real distance) {
  const Real x = std::fabs(distance);
  if (sampling.filter == ResizeFilter::kLinear) return std::max<Real>(1 - x, 0);
  if (sampling.filter == ResizeFilter::kLanczos) return static_cast<Real>(lanczos(x));
  const Real a = sampling.cubic_a;
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

double round_position(double position, NearestRounding rounding) {
  switch (rounding) {
    case NearestRounding::kCeil:
      return std::ceil(position);
    case NearestRounding::kHalfDown:
      return std::ceil(position - 0.5);
    case NearestRounding::kHalfUp:
      return std::floor(position + 0.5);
    case NearestRounding::kFloor:
      break;
  }
  return std::floor(position);
}

}  // namespace

ResizeAxis::ResizeAxis(const Sampling& sampling, int64_t input, int64_t output,
                       std::optional<float> scale, float box_begin, float box_end)
    : sampling_(sampling),
      input_(input),
      output_(output),
      scale_(scale),
      box_begin_(box_begin),
      box_end_(box_end),
      ratio_(scale ? static_cast<float>(inverse_of_scale(*scale)) : quotient(input, output)) {
  if (sampling.coordinates == ResizeCoordinates::kPytorchCorners)
    ratio_ = output > 1 ? quotient(input - 1, output - 1) : 0;
  const bool linear = sampling.filter == ResizeFilter::kLinear;
  const bool unscaled = ratio_ == 1 || (linear && !sampling.antialias);
  copies_ = input == output && unscaled && box_begin == 0 && box_end == 1;
  if (copies_ || sampling.filter == ResizeFilter::kNearest) return;
  stretch_ = sampling.antialias ? std::max(ratio_, 1.0F) : 1.0F;
  radius_ = static_cast<float>(lobes_of(sampling.filter)) * stretch_;
  // The taps are one more than the span needs, since its two ends round separately.
  max_taps_ = std::min(input, static_cast<int64_t>(std::ceil(2 * radius_)) + 1);
}

float ResizeAxis::position(int64_t out) const {
  const auto index = static_cast<float>(out);
  const auto last = static_cast<float>(input_ - 1);
  // PyTorch rounds the pixel's centre first only where it antialiases.
  const float half_pixel =
      sampling_.antialias ? ratio_ * (index + 0.5F) - 0.5F : std::fma(ratio_, index + 0.5F, -0.5F);
  switch (sampling_.coordinates) {
    case ResizeCoordinates::kHalfPixel:
    case ResizeCoordinates::kPytorchCorners:
      break;
    case ResizeCoordinates::kHalfPixelSymmetric: {
      const double covered = static_cast<double>(output_) / static_cast<double>(scale_.value_or(1));
      const double margin = scale_ ? (static_cast<double>(input_) - covered) / 2 : 0;
      return half_pixel + static_cast<float>(margin);
    }
    case ResizeCoordinates::kPytorchHalfPixel:
      return output_ > 1 ? half_pixel : 0;
    case ResizeCoordinates::kAlignCorners:
      return output_ > 1 ? quotient(input_ - 1, output_ - 1) * index : 0;
    case ResizeCoordinates::kAsymmetric:
      return ratio_ * index;
    case ResizeCoordinates::kPixelCentre:
    case ResizeCoordinates::kPytorchPixelCentre:
      return ratio_ * (index + 0.5F);
    case ResizeCoordinates::kCrop: {
      const float along = output_ > 1 ? quotient(out, output_ - 1) : 0.5F;
      return (box_begin_ * (1 - along) + box_end_ * along) * last;
    }
  }
  return half_pixel;
}

// A last-place error here moves a whole pixel, so each position takes a single division, which
// is exact at ties. Flooring o * r is PyTorch's "nearest", and keeps PyTorch's rounding.
int64_t ResizeAxis::nearest(int64_t out) const {
  const auto index = static_cast<double>(out);
  const auto scaled = [&](double value) -> double {
    if (scale_) return static_cast<float>(value) / *scale_;
    return value * static_cast<double>(input_) / static_cast<double>(output_);
  };
  double at = position(out);
  switch (sampling_.coordinates) {
    case ResizeCoordinates::kHalfPixelSymmetric:
      at = scaled(index - static_cast<double>(output_ - 1) / 2) +
           static_cast<double>(input_ - 1) / 2;
      break;
    case ResizeCoordinates::kPytorchHalfPixel:
      if (output_ == 1) break;
      [[fallthrough]];
    case ResizeCoordinates::kHalfPixel:
      at = scaled(index + 0.5) - 0.5;
      break;
    case ResizeCoordinates::kAlignCorners:
      at = index * static_cast<double>(input_ - 1) /
           static_cast<double>(std::max<int64_t>(output_ - 1, 1));
      break;
    case ResizeCoordinates::kAsymmetric:
      if (sampling_.rounding != NearestRounding::kFloor) at = scaled(index);
      break;
    case ResizeCoordinates::kPixelCentre:
      at = scaled(index + 0.5);
      break;
    case ResizeCoordinates::kCrop:
    case ResizeCoordinates::kPytorchPixelCentre:
    case ResizeCoordinates::kPytorchCorners:
      break;
  }
  return std::clamp<int64_t>(static_cast<int64_t>(round_position(at, sampling_.rounding)), 0,
                             input_ - 1);
}

Range ResizeAxis::unclipped_taps(int64_t out) const {
  const bool in_doubles = double_ratio_ != 0;
  const double at = in_doubles ? double_position(out) : position(out);
  const double radius = in_doubles ? lobes_of(sampling_.filter) * double_stretch() : radius_;
  return {static_cast<int64_t>(std::floor(at - radius)) + 1,
          static_cast<int64_t>(std::ceil(at + radius))};
}

Range ResizeAxis::taps(int64_t out) const {
  if (copies_) return {out, out + 1};
  if (sampling_.coordinates == ResizeCoordinates::kCrop) {
    const float at = position(out);
    if (at < 0 || at > static_cast<float>(input_ - 1)) return {};
  }
  if (sampling_.filter == ResizeFilter::kNearest) {
    const int64_t index = nearest(out);
    return {index, index + 1};
  }
  const Range span = unclipped_taps(out);
  return {std::clamp<int64_t>(span.begin, 0, input_ - 1), std::clamp<int64_t>(span.end, 1, input_)};
}

void ResizeAxis::take_double_positions() {
  const bool aligns = sampling_.coordinates == ResizeCoordinates::kAlignCorners ||
                      sampling_.coordinates == ResizeCoordinates::kPytorchCorners;
  const int64_t corner = aligns ? 1 : 0;
  double_ratio_ = scale_ && !aligns
                      ? inverse_of_scale(*scale_)
                      : static_cast<double>(input_ - corner) /
                            static_cast<double>(std::max<int64_t>(output_ - corner, 1));
}

double ResizeAxis::double_position(int64_t out) const {
  const auto index = static_cast<double>(out);
  if (sampling_.coordinates == ResizeCoordinates::kAlignCorners) return double_ratio_ * index;
  return double_ratio_ * (index + 0.5) - 0.5;
}

double ResizeAxis::double_stretch() const {
  return sampling_.antialias ? std::max(double_ratio_, 1.0) : 1;
}

/// Calls `visit(tap, weight)`. Where taps beyond an edge add to the last one inside, it is called
/// with each partial sum.
template <class Visit>
void ResizeAxis::for_each_double_weight(int64_t out, const Visit& visit) const {
  const Range inside = taps(out);
  const Range span = sampling_.exclude_outside ? inside : unclipped_taps(out);
  const double at = double_position(out);
  const auto weight_of = [&](int64_t tap) {
    return filter_at(sampling_, (static_cast<double>(tap) - at) / double_stretch());
  };
  double total = 0;
  for (int64_t tap = span.begin; tap < span.end; ++tap) total += weight_of(tap);
  double weight = 0;
  for (int64_t tap = span.begin; tap < span.end; ++tap) {
    if (tap > inside.begin && tap < inside.end) weight = 0;
    weight += weight_of(tap) / total;
    visit(std::clamp(tap, inside.begin, inside.end - 1) - inside.begin, weight);
  }
}

void ResizeAxis::take_byte_weights() {
  if (copies_) return;
  double largest = 0;
  for (int64_t out = 0; out < output_; ++out) {
    for_each_double_weight(
        out, [&](int64_t /*tap*/, double weight) { largest = std::max(largest, weight); });
  }
  // The finest unit in which each weight fits an int16, and a sum of bytes an int32.
  byte_weight_unit_ = 0x1p-22;
  while (byte_weight_unit_ < 1 && std::round(largest / byte_weight_unit_) > INT16_MAX) {
    byte_weight_unit_ *= 2;
  }
}

void ResizeAxis::weights(int64_t out, float* weights) const {
  const Range inside = taps(out);
  if (inside.size() <= 1) {
    std::fill_n(weights, inside.size(), 1.0F);
    return;
  }
  if (double_ratio_ != 0) {
    return for_each_double_weight(out, [&](int64_t tap, double weight) {
      const double unit = byte_weight_unit_;
      weights[tap] = static_cast<float>(unit == 0 ? weight : std::round(weight / unit) * unit);
    });
  }
  std::fill_n(weights, inside.size(), 0.0F);
  const float at = position(out);
  const Range span = sampling_.exclude_outside ? inside : unclipped_taps(out);
  double total = 0;
  for (int64_t tap = span.begin; tap < span.end; ++tap) {
    const float weight = filter_at(sampling_, (static_cast<float>(tap) - at) / stretch_);
    weights[std::clamp(tap, inside.begin, inside.end - 1) - inside.begin] += weight;
    total += weight;
  }
  for (int64_t tap = 0; tap < inside.size(); ++tap) weights[tap] /= static_cast<float>(total);
}

Range ResizeAxis::inputs_for(Range outputs) const {
  Range read{input_, 0};
  for (int64_t out = outputs.begin; out < outputs.end; ++out) {
    const Range one = taps(out);
    if (!one.empty()) read = {std::min(read.begin, one.begin), std::max(read.end, one.end)};
  }
  return read.clipped_to({0, input_});
}

}  // namespace lutra::ops
