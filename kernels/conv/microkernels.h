// Convolution of a block of output pixels that all read the same taps.
//
// Inputs are read where they lie, so there is no patch matrix or pointer table. A microkernel
// adds each output's terms in one fixed order, however the block is cut; that is why neither
// threads nor windows change a result.
#pragma once

#include "kernels/common/target.h"
#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

struct ConvBlock {
  int64_t rows;
  int64_t cols;
  int64_t channels;
  /// Each output pixel's first tap.
  Pixels<const float> input;
  int64_t tap_rows;
  int64_t tap_cols;
  /// Floats between taps in the input.
  int64_t tap_row_step;
  int64_t tap_col_step;
  /// Contiguous inputs at each tap.
  int64_t depth;
  /// The first tap's. Those of one row of taps are contiguous.
  const float* weights;
  int64_t weight_row_step;
  /// For dot tiles only.
  int64_t weight_channel_step;
  /// Whole vectors may be read from it.
  const float* bias;
  Target target;
  /// For each pixel, a GEMM tile prefetches the cache lines this many floats past its first tap
  /// and past its output.
  int64_t input_lookahead;
  int64_t output_lookahead;
};

using ConvFunction = void (*)(const ConvBlock& block);

struct ConvTile {
  ConvFunction run;
  /// It is fastest on a multiple of this many pixels.
  int64_t pixels;
};

struct ConvMicrokernels {
  static constexpr int64_t kMaxWidth = 4;

  int64_t lanes;
  /// gemm[v - 1] computes v vectors of channels. Weights are [tap][depth][v * lanes].
  ConvTile gemm[kMaxWidth];
  /// The fastest of them, in vectors, and the widest that exists.
  int64_t best_vectors;
  int64_t max_vectors;
  /// dot[c - 1] computes c channels, with lanes along the depth. Weights are [c][tap][depth].
  ConvTile dot[kMaxWidth];
  /// Output channel c reads only input channel c. Weights are [tap][channels].
  ConvTile depthwise;
};

LUTRA_DECLARE_MICROKERNELS(ConvMicrokernels, kConv, conv_microkernels)

}  // namespace lutra::kernels
