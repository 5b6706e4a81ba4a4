// Elementwise functions over two-dimensional patches.
#pragma once

#include "kernels/common/target.h"
#include "kernels/simd/dispatch.h"
#include "runtime/ops/function.h"

namespace lutra::kernels {

/// Every `col_step` is 1, except that one input of a binary function may have 0.
/// The output may be an input.
struct ElementwiseBlock {
  int64_t rows;
  int64_t cols;
  Pixels<const float> a;
  Pixels<const float> b;
  Pixels<float> output;
  /// The output's rows are whole cache lines, and may go past the caches.
  bool streams = false;
};

struct ElementwiseMicrokernels {
  void (*unary)(const UnaryFunction& function, const ElementwiseBlock& block);
  void (*binary)(BinaryKind kind, const ElementwiseBlock& block);
};

LUTRA_DECLARE_MICROKERNELS(ElementwiseMicrokernels, kElementwise, elementwise_microkernels)

}  // namespace lutra::kernels
