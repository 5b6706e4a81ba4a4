// How each PixelFormat lays out the samples of one pixel, in one plane.
#pragma once

#include "lutra/image.h"

namespace lutra {

/// Plain data, so that microkernels can take it. Bits count from the pixel's first byte, with the
/// least significant first.
struct SampleLayout {
  /// One sample is grey, Y, U or V. A fourth is alpha.
  uint8_t samples;
  /// The bits from each sample to the next, those that hold its number, and those unused below.
  uint8_t pitch;
  uint8_t bits;
  uint8_t shift = 0;
  bool is_blue_first = false;
  bool holds_halves = false;
};

constexpr SampleLayout layout_of(PixelFormat format) {
  using enum PixelFormat;
  switch (format) {
    case kRgb:
      return {3, 8, 8};
    case kRgba:
    case kBgra:
      return {4, 8, 8, 0, format == kBgra};
    case kRgb16:
      return {3, 16, 16};
    case kRgba16:
    case kRgbaHalf:
      return {4, 16, 16, 0, false, format == kRgbaHalf};
    case kGrey16:
      return {1, 16, 16};
    case kRgba1010102:
    case kBgra1010102:
      return {4, 10, 10, 0, format == kBgra1010102};
    case kYuv420High10:
      return {1, 16, 10, 6};
    case kYuv420Low10:
      return {1, 16, 10};
    default:
      return {1, 8, 8};
  }
}

constexpr bool is_yuv(PixelFormat format) {
  return format == PixelFormat::kYuv420 || format == PixelFormat::kYuv420High10 ||
         format == PixelFormat::kYuv420Low10;
}

constexpr int plane_count(PixelFormat format) { return is_yuv(format) ? 3 : 1; }

constexpr bool is_deep(PixelFormat format) { return layout_of(format).bits > 8; }

/// The largest number of a sample, which for halves is that of white.
constexpr uint32_t full_scale(PixelFormat format, int sample = 0) {
  const SampleLayout layout = layout_of(format);
  if (layout.holds_halves) return 1;
  return layout.pitch == 10 && sample == 3 ? 3 : (1U << layout.bits) - 1;
}

/// One of a pixel's samples, in the order of memory. A half that is NaN reads as zero, and an
/// infinite one as the largest.
double read_sample(PixelFormat format, const uint8_t* pixel, int sample);

/// Rounds and clamps each of the layout's samples. NaN becomes zero.
void write_samples(PixelFormat format, const std::array<double, 4>& samples, uint8_t* pixel);

}  // namespace lutra
