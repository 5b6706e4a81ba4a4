// From an image's pixels to planes of a model's channels.
#pragma once

#include "kernels/image/color_line.h"
#include "kernels/image/pixel_microkernels.h"

namespace lutra::kernels {

/// Lines of floats, one for each channel.
template <class T>
struct PlaneLines {
  T* first;
  int64_t step;
};

/// Channel c is (colour `lanes[c]` * gain - means[c]) / deviations[c], which count in bytes.
struct ChannelScaling {
  int channels;
  int lanes[4];
  /// A single channel is the colours' sum with these weights.
  float luma[3];
  float gain;
  float means[4];
  float deviations[4];
  /// Divides rather than multiplies by a reciprocal, so that 51 / 255 is 0.2, as in PyTorch.
  bool divides;
};

/// One plane of an image. Steps are in bytes.
struct StoredPlane {
  const uint8_t* first;
  int64_t row_step;
  int64_t col_step;
};

/// Stored pixels that may lie anywhere. Both arrays can be read in whole vectors.
struct ScatteredPixels {
  const int32_t* cols;
  const int32_t* rows;
  int64_t count;
};

/// Squares of two by two stored pixels, and the weights of their rows and of their columns.
struct PixelSquares {
  static constexpr int64_t kLength = 256;

  /// The top left of each.
  ScatteredPixels corners;
  const float* down[2];
  const float* across[2];
  /// Before this column, packed pixels have three or four bytes, offsets fit 32 bits, and the eight
  /// bytes from a corner on lie inside the picture.
  int32_t wide_cols = 0;
};

struct PlaneMicrokernels {
  /// For three or four channels.
  void (*split)(const ChannelScaling& scales, const Rgba* rgba, int64_t count,
                PlaneLines<float> out);
  /// Unless it is null, `coverage` is the share of each colour that came from inside the picture.
  void (*normalize)(const ChannelScaling& scales, PlaneLines<const float> colors,
                    const float* coverage, int64_t count, PlaneLines<float> out);
  /// For any format of bytes, with chroma that is not interpolated.
  void (*gather)(PixelFormat format, const StoredPlane (&planes)[3], const YuvFactors& factors,
                 const ScatteredPixels& pixels, Rgba* rgba);
  /// As `gather` and `add_bytes` for all four pixels of each square, from sums of zero.
  void (*blend_squares)(PixelFormat format, const StoredPlane (&planes)[3],
                        const YuvFactors& factors, const PixelSquares& squares, ColorLine& sums,
                        float* coverage);
  // These two add colours times the products of two lines of weights to `sums`, and the products
  // themselves to `coverage`. They work in whole vectors, and bytes leave alpha out.
  void (*add_bytes)(const Rgba* rgba, const float* down, const float* across, int64_t count,
                    ColorLine& sums, float* coverage);
  void (*add_colors)(const ColorLine& colors, const float* down, const float* across, int64_t count,
                     ColorLine& sums, float* coverage);
};

LUTRA_DECLARE_NARROW_MICROKERNELS(PlaneMicrokernels, kPlanes, plane_microkernels)

}  // namespace lutra::kernels
