// Copies of two-dimensional patches with any strides.
#pragma once

#include <cstdint>

#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// Steps are in elements. Source and target do not overlap.
struct CopyBlock {
  int64_t rows;
  int64_t cols;
  const void* source;
  int64_t source_row_step;
  int64_t source_col_step;
  void* target;
  int64_t target_row_step;
  int64_t target_col_step;
};

struct CopyMicrokernels {
  /// `element_size` is 1, 2, 4 or 8.
  void (*copy)(int64_t element_size, const CopyBlock& block);
};

LUTRA_DECLARE_MICROKERNELS(CopyMicrokernels, kCopy, copy_microkernels)

}  // namespace lutra::kernels
