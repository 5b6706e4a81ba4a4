// The inner loops of pooling and of reductions.
#pragma once

#include "kernels/common/target.h"
#include "kernels/simd/dispatch.h"
#include "runtime/ops/function.h"

namespace lutra::kernels {

/// Output pixels that all read the same taps.
struct PoolBlock {
  int64_t rows;
  int64_t cols;
  int64_t channels;
  /// Each output pixel's first tap.
  Pixels<const float> input;
  int64_t tap_rows;
  int64_t tap_cols;
  int64_t tap_row_step;
  int64_t tap_col_step;
  Pixels<float> output;
};

/// `count` results, each of `length` inputs. Either the results' inputs are neighbours
/// (`step` floats lie between one result's inputs), or each result's own inputs are (`step` is 1).
struct ReduceBlock {
  int64_t count;
  int64_t length;
  int64_t step;
  const float* input;
  float* output;
};

struct PoolMicrokernels {
  void (*max)(const PoolBlock& block);
  void (*average)(const PoolBlock& block, float divisor);
  /// Any kind but kProd. A mean is the sum over `divisor`.
  void (*reduce)(ReduceKind kind, const ReduceBlock& block, float divisor);
};

LUTRA_DECLARE_MICROKERNELS(PoolMicrokernels, kPool, pool_microkernels)

}  // namespace lutra::kernels
