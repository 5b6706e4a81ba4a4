// Conversions between a line of an image and RGBA, the form in which kernels work on pixels.
#pragma once

#include <cstdint>

#include "kernels/simd/dispatch.h"
#include "runtime/core/yuv.h"

namespace lutra::kernels {

/// Red is the low byte. Every array of them has kRgbaSlack spare entries, for whole vectors.
using Rgba = uint32_t;
inline constexpr int64_t kRgbaSlack = 16;
inline constexpr Rgba kOpaque = 0xFF000000;

/// Samples along any direction. The step is in bytes, and may be negative.
struct Samples {
  uint8_t* first;
  int64_t step;
};

struct YuvLine {
  Samples y;
  Samples u;
  Samples v;
  /// Whether the first pixel has its U and V to itself. After it, each two pixels share them.
  bool starts_alone;
};

/// The chroma around a line of pixels, counted in its direction. Shares are in quarters.
struct ChromaLine {
  /// U and then V, in the line's own row of samples and in the next one on its side.
  Samples near[2];
  Samples far[2];
  int32_t far_share;
  /// The samples that the line's pixels have, and whether one more comes before and after them.
  int64_t count;
  int64_t before;
  int64_t after;
  /// The share of the sample before in the first of two pixels, and of that after in the second.
  int32_t shares[2];
  bool starts_alone;
};

/// The most pixels of a line. They stay in the first-level cache.
inline constexpr int64_t kMaxLine = 512;

/// Channel c of pixel i is first[i * step + offsets[c]] * scales[c] + biases[c], from 0 to 255.
struct FloatLine {
  const float* first;
  int64_t step;
  int64_t offsets[3];
  float scales[3];
  float biases[3];
};

/// No microkernel touches a byte of the image beyond its `count` pixels.
struct PixelMicrokernels {
  /// Reads any format of bytes but YUV.
  void (*unpack)(PixelFormat format, Samples pixels, int64_t count, Rgba* rgba);
  void (*decode_yuv)(const YuvFactors& factors, const YuvLine& line, int64_t count, Rgba* rgba);
  void (*decode_sited)(const YuvFactors& factors, Samples y, const ChromaLine& chroma,
                       int64_t count, Rgba* rgba);
  void (*quantize)(const FloatLine& line, int64_t count, Rgba* rgba);

  // These three work in place. The first two pass over opaque vectors.
  void (*straighten)(Rgba* rgba, int64_t count);
  void (*premultiply)(Rgba* rgba, int64_t count);
  /// Takes the alpha of `source`, or if that is null, makes the pixels opaque.
  void (*set_alpha)(const Rgba* source, Rgba* rgba, int64_t count);

  /// Writes RGB, RGBA or BGRA.
  void (*pack)(PixelFormat format, const Rgba* rgba, int64_t count, Samples pixels);
  void (*encode_luma)(const YuvFactors& factors, const Rgba* rgba, int64_t count, Samples y);
  /// Each of `count` samples comes from two pixels of each row.
  void (*encode_chroma)(const YuvFactors& factors, const Rgba* top, const Rgba* bottom,
                        int64_t count, Samples u, Samples v);
};

LUTRA_DECLARE_NARROW_MICROKERNELS(PixelMicrokernels, kPixels, pixel_microkernels)

}  // namespace lutra::kernels
