#include "runtime/ops/matmul.h"

namespace lutra::ops {

Result<Operand> Linear::infer(Operands inputs) {
  LUTRA_TRY(expect_dtype("input", inputs[0], kFloat32Only));
  LUTRA_TRY(expect_floats("weight", inputs[1], 2));
  Shape shape = inputs[0].shape;
  const Shape& weight = inputs[1].shape;
  if (shape.rank() == 0) return invalid("input is a scalar");
  int64_t& features = shape[shape.rank() - 1];
  if (!may_equal(features, weight[1])) {
    return invalid("input has ", features, " features, weight expects ", weight[1]);
  }
  if (inputs.size() > 2) LUTRA_TRY(expect_vector("bias", inputs[2], kFloat32Only, weight[0]));
  features = weight[0];
  return Operand{DType::kFloat32, shape};
}

Result<Operand> MatMul::infer(Operands inputs) {
  for (const Operand& input : inputs) {
    LUTRA_TRY(expect_dtype("an input", input, kFloat32Only));
    LUTRA_TRY(expect_between("an input's rank", input.shape.rank(), 2, Shape::kMaxRank));
  }
  const Shape& a = inputs[0].shape;
  const Shape& b = inputs[1].shape;
  if (!may_equal(a[a.rank() - 1], b[b.rank() - 2])) {
    return invalid("cannot multiply ", a, " by ", b);
  }
  LUTRA_ASSIGN(Shape shape,
               broadcast_shapes(sub_dims(a, 0, a.rank() - 2), sub_dims(b, 0, b.rank() - 2)));
  shape.push_back(a[a.rank() - 2]);
  shape.push_back(b[b.rank() - 1]);
  return Operand{DType::kFloat32, shape};
}

Layout MatMul::broadcast_batch(const Layout& input, const Shape& output) {
  Shape shape = output;
  for (const int back : {1, 2}) shape[shape.rank() - back] = input.shape[input.shape.rank() - back];
  return input.broadcast_to(shape);
}

}  // namespace lutra::ops
