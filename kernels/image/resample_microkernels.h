// The steps of resampling one line of a picture: down, across, and into the output.
#pragma once

#include <cstdint>

#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// The rows that later lines will need. Fetching them in address order, a little at each step of
/// the arithmetic, is much faster than leaving the hardware to follow many rows at once.
struct Lookahead {
  const uint8_t* first;
  int64_t fetched;
};

/// Rows of bytes, to be weighted and summed.
struct ByteRows {
  /// Sums of this many bytes times 16-bit weights cannot overflow.
  static constexpr int kMaxCount = 32;

  int64_t count;
  const uint8_t* rows[kMaxCount];
  const float* weights;
};

/// How each of `count` pixels is made from a line. Weights beyond a pixel's own taps are zero.
struct ColumnTaps {
  /// Each pixel's weights are padded to a multiple of this.
  static constexpr int64_t kUnit = 4;

  int64_t count;
  /// The most that any pixel has.
  int64_t taps;
  /// The offset in the line of each pixel's first tap, in floats.
  const int32_t* starts;
  const float* weights;
  int64_t weight_step;
};

/// Output channel c is lane `lanes[c]` of a quad, times `scales[c]`, plus `biases[c]`.
struct ChannelMap {
  int32_t lanes[4];
  float scales[4];
  float biases[4];
  /// The output has one channel: the sum of the first three.
  bool sums;
  /// The output has the fourth channel.
  bool has_alpha;
  /// Whether output channel c is then divided by `divisors[c]`.
  bool divides;
  float divisors[4];
};

/// Steps are in floats.
struct OutputLine {
  float* first;
  int64_t pixel_step;
  int64_t channel_step;
};

/// Arrays of floats, other than the output, have this many to spare, for whole vectors.
inline constexpr int64_t kLineSlack = 32;

struct ResampleMicrokernels {
  /// Sets `length` floats, or adds to them.
  void (*blend_bytes)(const ByteRows& rows, int64_t length, bool adds, float* line,
                      Lookahead& ahead);
  /// Turns three planes into quads.
  void (*interleave)(const float* planes, int64_t plane_step, int64_t count, float* quads);
  /// Blends pixels that are `step` floats apart into quads.
  void (*blend_columns)(const float* line, int64_t step, const ColumnTaps& columns, float* quads,
                        Lookahead ahead);
  void (*store_channels)(const float* quads, int64_t count, const ChannelMap& map,
                         OutputLine output);
};

LUTRA_DECLARE_NARROW_MICROKERNELS(ResampleMicrokernels, kResample, resample_microkernels)

}  // namespace lutra::kernels
