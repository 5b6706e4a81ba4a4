// Sampling at computed positions: first the taps along each axis, and then their weighted sums.
#pragma once

#include <cstdint>

#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// The pixels that a line of positions reads along one axis. One that is outside has a weight of
/// zero, and the nearest place inside.
struct AxisTaps {
  static constexpr int64_t kLength = 256;

  alignas(64) int32_t pixels[4][kLength];
  float weights[4][kLength];
};

struct GridAxis {
  float size;
  /// 1 for the nearest pixel, 2 for a linear filter and 4 for a cubic one.
  int taps;
  bool clamps;
  bool reflects;
  bool aligns_corners;
  /// Pixel i is given as origin + direction * i.
  int32_t origin = 0;
  int32_t direction = 1;
};

/// One line of outputs, from an image or a volume.
struct TapBlend {
  const float* image;
  /// The innermost axis comes first, as in a grid.
  int axes;
  int taps;
  int64_t strides[3];
  const AxisTaps* along;
  int64_t channels;
  int64_t count;
  float* output;
  int64_t output_step;
};

struct WarpMicrokernels {
  /// The coordinates lie `step` apart. It writes whole vectors, and gives whether any weight is not
  /// zero.
  bool (*locate)(const GridAxis& axis, const float* coordinates, int64_t step, int64_t count,
                 AxisTaps& taps);
  /// As `locate` along x and y at once, for a linear filter and sides of at least two pixels. The
  /// taps are always neighbours inside the picture, in rising order, so it gives only the first
  /// pixel.
  void (*locate_squares)(const GridAxis* axes, const float* grid, int64_t step, int64_t count,
                         AxisTaps* taps);
  /// Whether every tap that has a weight lies from `begin` to before `end`.
  bool (*lie_within)(const AxisTaps& along, int taps, int64_t count, int32_t begin, int32_t end);
  /// A volume has at most two taps along an axis.
  void (*blend)(const TapBlend& blend);
  /// Sets the output to the weighted sum of `count` pixels, or adds that to it.
  void (*weigh)(const float* const* pixels, const float* weights, int64_t count, int64_t channels,
                bool adds, float* output);
};

LUTRA_DECLARE_NARROW_MICROKERNELS(WarpMicrokernels, kWarp, warp_microkernels)

}  // namespace lutra::kernels
