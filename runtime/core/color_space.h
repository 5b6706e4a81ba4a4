// The numbers that define a conversion between two colour spaces. The CPU's kernels and the GPU's
// shaders all work from these.
//
// A conversion decodes each channel to light, scales the pixel by gains that follow from its
// luminance, changes the primaries, and encodes again. Light of 1 is SDR's white, or in HDR 1,000
// cd/m2.
#pragma once

#include <string>

#include "lutra/color_space.h"
#include "runtime/core/color_numbers.h"

namespace lutra {

/// As ColorSpace::named takes it. The space is valid.
std::string name_of(ColorSpace space);

/// Output r is the sum over c of `factors[r][c]` times input c, plus `terms[r]`.
struct ColorMatrix {
  float factors[3][3];
  float terms[3];
};

/// Plain data, so that microkernels can take it.
struct ColorConversion {
  TransferFunction from;
  TransferFunction to;
  bool compresses;
  bool expands;
  bool changes_primaries;
  ColorMatrix primaries;
  /// Each channel's share of luminance, before the change of primaries and after it.
  float luminance_before[3];
  float luminance_after[3];
};

ColorConversion color_conversion(ColorSpace from, ColorSpace to);

struct PowerCurve {
  float gamma;
  float offset;
  float knee;
  float slope;
};
inline constexpr PowerCurve kSrgbCurve{kSrgbGamma, kSrgbOffset, kSrgbKnee, kSrgbSlope};
inline constexpr PowerCurve kBt709Curve{kBt709Gamma, kBt709Offset, kBt709Knee, kBt709Slope};

}  // namespace lutra
