#include "runtime/ops/search.h"

namespace lutra::ops {

namespace {

TwoOperands with_count(const Shape& room) {
  return {Operand{DType::kInt64, room}, Operand{DType::kInt64, {1}}};
}

}  // namespace

Result<TwoOperands> TopK::infer(Operands inputs) const {
  Shape shape = inputs[0].shape;
  LUTRA_TRY(expect_dtype("input", inputs[0], kArithmeticTypes));
  LUTRA_TRY(expect_axes({axis}, shape.rank()));
  LUTRA_TRY(expect_vector("k", inputs[1], kIndexTypes, 1));
  const int64_t length = std::exchange(shape[axis], kUnknown);
  if (inputs[1].data != nullptr) {
    shape[axis] = index_at(inputs[1], 0);
    LUTRA_TRY(expect_between("k", shape[axis], 0, is_known(length) ? length : kMaxElements));
  }
  return TwoOperands{Operand{inputs[0].dtype, shape}, Operand{DType::kInt64, shape}};
}

Result<TwoOperands> NonZero::infer(Operands inputs) {
  const Shape& shape = inputs[0].shape;
  LUTRA_TRY(expect_dtype("input", inputs[0], dtype_set(DType::kBool)));
  return with_count({shape.rank(), is_known(shape) ? shape.element_count() : kUnknown});
}

Result<TwoOperands> NonMaxSuppression::infer(Operands inputs) {
  const Shape& scores = inputs[1].shape;
  LUTRA_TRY(expect_floats("scores", inputs[1], 3));
  LUTRA_TRY(expect_floats("boxes", inputs[0], 3));
  LUTRA_TRY(expect_shape("boxes", inputs[0], {scores[0], scores[2], 4}));
  LUTRA_TRY(expect_vector("the most boxes", inputs[2], kIndexTypes, 1));
  LUTRA_TRY(expect_vector("the overlap", inputs[3], kFloat32Only, 1));
  LUTRA_TRY(expect_vector("the least score", inputs[4], kFloat32Only, 1));
  if (inputs[2].data == nullptr || !is_known(scores)) return with_count({kUnknown, 3});
  const int64_t most = std::clamp<int64_t>(index_at(inputs[2], 0), 0, scores[2]);
  return with_count({scores[0] * scores[1] * most, 3});
}

}  // namespace lutra::ops
