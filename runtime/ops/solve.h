// Small systems of linear equations.
#pragma once

#include <array>

#include "runtime/ops/op.h"

namespace lutra::ops {

/// (a [..., N, N], b [..., N, K]) -> the x for which a x = b, and the determinant of a [...]. It
/// eliminates in double precision, with partial pivoting.
struct Solve {
  static constexpr std::string_view kName = "solve";
  static constexpr Arity kArity{2, 2};
  static constexpr int64_t kMaxOrder = 512;
  /// A singular matrix is an error. Otherwise its solution is not finite.
  bool checks = false;

  static void fields(auto& self, auto& visit) { visit(1, "checks", self.checks); }
  static Result<std::array<Operand, 2>> infer(Operands inputs) {
    const Shape& a = inputs[0].shape;
    LUTRA_TRY(expect_dtype("the matrix", inputs[0], kFloatTypes));
    LUTRA_TRY(expect_between("the matrix's rank", a.rank(), 2, Shape::kMaxRank));
    const Shape batch = sub_dims(a, 0, a.rank() - 2);
    const int64_t order = a[a.rank() - 1];
    LUTRA_TRY(expect_shape("the matrix", inputs[0], join_dims({batch, {order, order}})));
    if (is_known(order)) LUTRA_TRY(expect_between("the matrix's side", order, 0, kMaxOrder));
    LUTRA_TRY(expect_dtype("the right side", inputs[1], dtype_set(inputs[0].dtype)));
    LUTRA_TRY(expect_shape("the right side", inputs[1], join_dims({batch, {order, kUnknown}})));
    return std::array{Operand{inputs[0].dtype, inputs[1].shape}, Operand{inputs[0].dtype, batch}};
  }
  /// An ill-conditioned matrix magnifies any rounding.
  static Sensitivity sensitivity(Operands /*inputs*/, size_t /*position*/, Sensitivity /*result*/) {
    return kDecisive;
  }
};

}  // namespace lutra::ops
