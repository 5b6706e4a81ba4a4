// Matrix products.
#pragma once

#include "runtime/ops/op.h"

namespace lutra::ops {

/// (x [..., K], weight [N, K], optional bias [N]) -> [..., N].
struct Linear {
  static constexpr std::string_view kName = "linear";
  static constexpr Arity kArity{2, 3};

  static Result<Operand> infer(Operands inputs);
};

/// (a [..., M, K], b [..., K, N]) -> [..., M, N]. The leading axes broadcast.
struct MatMul {
  static constexpr std::string_view kName = "matmul";
  static constexpr Arity kArity{2, 2};

  static Result<Operand> infer(Operands inputs);
  /// The layout of one input, repeated over the leading axes of the output.
  static Layout broadcast_batch(const Layout& input, const Shape& output);
};

}  // namespace lutra::ops
