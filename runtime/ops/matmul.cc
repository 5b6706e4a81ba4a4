#include "runtime/ops/matmul.h"

namespace lutra::ops {

Result<Operand> Linear::infer(Operands inputs) {
  const DTypeSet floats = float_type_of(inputs[0]);
  LUTRA_TRY(expect_dtype("input", inputs[0], floats));
  LUTRA_TRY(expect_floats("weight", inputs[1], 2, floats));
  Shape shape = inputs[0].shape;
  const Shape& weight = inputs[1].shape;
  if (shape.rank() == 0) return invalid("input is a scalar");
  int64_t& features = shape[shape.rank() - 1];
  if (!may_equal(features, weight[1])) {
    return invalid("input has ", features, " features, weight expects ", weight[1]);
  }
  if (inputs.size() > 2) LUTRA_TRY(expect_vector("bias", inputs[2], floats, weight[0]));
  features = weight[0];
  return Operand{inputs[0].dtype, shape};
}

Result<Operand> MatMul::infer(Operands inputs) {
  for (const Operand& input : inputs) {
    LUTRA_TRY(expect_dtype("an input", input, float_type_of(inputs[0])));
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
  return Operand{inputs[0].dtype, shape};
}

Layout MatMul::broadcast_batch(const Layout& input, const Shape& output) {
  Shape shape = output;
  for (const int back : {1, 2}) shape[shape.rank() - back] = input.shape[input.shape.rank() - back];
  return input.broadcast_to(shape);
}

Result<Operand> PixelMatMul::infer(Operands inputs) {
  const Shape& a = inputs[0].shape;
  const Shape& b = inputs[1].shape;
  for (const Operand& input : inputs) LUTRA_TRY(expect_floats("an input", input, 5));
  if (!may_equal(sub_dims(a, 0, 4), sub_dims(b, 0, 4)))
    return invalid("cannot multiply ", a, " by ", b);
  return Operand{DType::kFloat32, {a[0], a[3], a[4], b[4]}};
}

Result<Operand> Attention::infer(Operands inputs) const {
  Operand keys = inputs[1];
  if (const int rank = keys.shape.rank(); !transposed_keys && rank >= 2) {
    std::swap(keys.shape[rank - 2], keys.shape[rank - 1]);
  }
  LUTRA_ASSIGN(Operand scores, MatMul::infer(std::array{inputs[0], keys}));
  if (inputs.size() > 3) {
    const auto matrix = [](const Shape& shape) {
      return sub_dims(shape, shape.rank() - 2, shape.rank());
    };
    const Shape unmasked = scores.shape;
    LUTRA_TRY(expect_dtype("the mask", inputs[3], float_type_of(inputs[0])));
    LUTRA_TRY(expect_between("the mask's rank", inputs[3].shape.rank(), 2, Shape::kMaxRank));
    LUTRA_ASSIGN(scores.shape, broadcast_shapes(unmasked, inputs[3].shape));
    if (!may_equal(matrix(scores.shape), matrix(unmasked))) {
      return invalid("the mask ", inputs[3].shape, " is larger than the scores ", unmasked);
    }
  }
  return MatMul::infer(std::array{scores, inputs[2]});
}

Attention::Sizes Attention::sizes(Operands inputs) {
  const Shape& queries = inputs[0].shape;
  const Shape& values = inputs[2].shape;
  return {queries[queries.rank() - 2], queries[queries.rank() - 1], values[values.rank() - 2],
          values[values.rank() - 1]};
}

}  // namespace lutra::ops
