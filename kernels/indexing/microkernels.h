// The two halves of a gather: from indices to offsets, and from offsets to elements.
#pragma once

#include <cstdint>

#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// Indices of four or eight bytes, `step` apart, into an axis.
struct IndexLine {
  const void* first;
  int64_t index_size;
  int64_t step;
  int64_t axis_size;
  int64_t axis_stride;
};

struct IndexingMicrokernels {
  /// Adds each index's distance to its offset. It gives false if one is outside the axis.
  bool (*add_offsets)(const IndexLine& indices, int64_t count, int64_t* offsets);
  /// Copies a run of `length` bytes from each offset, which counts such runs.
  void (*pick)(const void* source, const int64_t* offsets, int64_t count, int64_t length,
               void* target);
  /// The reverse, in order.
  void (*put)(const void* source, const int64_t* offsets, int64_t count, int64_t length,
              void* target);
};

LUTRA_DECLARE_MICROKERNELS(IndexingMicrokernels, kIndexing, indexing_microkernels)

}  // namespace lutra::kernels
