// The arithmetic between RGB and YUV.
#pragma once

#include <cstdint>

#include "lutra/image.h"
#include "runtime/core/color_space.h"

namespace lutra {

/// For bytes, in integers, so that every kernel gives the same ones. Factors have kBits fractional
/// bits.
struct YuvFactors {
  static constexpr int kBits = 16;
  static constexpr int32_t kHalf = 1 << (kBits - 1);
  static constexpr int32_t kNeutral = 128;

  int32_t black;
  /// The factors to RGB, from Y less `black`, and from U and V less kNeutral.
  int32_t from_y, red_from_v, green_from_u, green_from_v, blue_from_u;
  /// The factors of red, green and blue.
  int32_t to_y[3], to_u[3], to_v[3];
};

/// A grey image holds the Y of kBt601Full, as JPEG's and Pillow's do.
const YuvFactors& yuv_factors(YuvEncoding encoding = YuvEncoding::kBt601Full);

/// For floats. Colours run from 0 to 1, and Y, U and V are the numbers that the image stores.
struct YuvMatrices {
  ColorMatrix to_rgb;
  ColorMatrix from_rgb;
};

/// The image is YUV, or else grey.
YuvMatrices yuv_matrices(const Image& image);

/// Along one axis, two pixels share a sample of chroma. Each one's colour has this share of the
/// next sample on its own side, and each has this weight when the sample is drawn.
struct ChromaWeights {
  float neighbour[2];
  float drawn[2];
};

/// Axis 0 runs down the stored rows, and axis 1 along them.
constexpr ChromaWeights chroma_weights(ChromaSiting siting, int axis) {
  if (siting == ChromaSiting::kNone) return {{0, 0}, {0.5F, 0.5F}};
  const bool is_between =
      siting == ChromaSiting::kCenter || (siting == ChromaSiting::kLeft && axis == 0);
  return is_between ? ChromaWeights{{0.25F, 0.25F}, {0.5F, 0.5F}}
                    : ChromaWeights{{0, 0.5F}, {1, 0}};
}

}  // namespace lutra
