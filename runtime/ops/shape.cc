#include "runtime/ops/shape.h"

namespace lutra::ops {

namespace {

Result<Shape> resolve_shape(Operands inputs, bool literal_zero) {
  const Shape& input = inputs[0].shape;
  LUTRA_ASSIGN(Shape shape, read_shape_operand(inputs[1]));
  if (inputs[1].data == nullptr) return shape;
  if (std::ranges::count(shape, -1) > 1) return invalid("shape has more than one -1");

  // Kept axes cancel out, so the rest is often known even when they are not.
  Shape from = input;
  Shape to = shape;
  int64_t* rest = nullptr;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == -1) {
      rest = &shape[axis];
      to[axis] = 1;
    } else if (shape[axis] == 0 && !literal_zero) {
      if (axis >= input.rank()) return invalid("shape keeps axis ", axis, " of ", input);
      shape[axis] = input[axis];
      from[axis] = to[axis] = 1;
    }
  }
  LUTRA_TRY(check_shape(to));
  if (!is_known(from)) return shape;

  const int64_t have = from.element_count();
  const int64_t want = to.element_count();
  const bool fits = rest != nullptr ? want != 0 && have % want == 0
                                    : have == want || (contains(input, 0) && contains(shape, 0));
  if (!fits) return invalid("cannot reshape ", input, " to ", shape);
  if (rest != nullptr) *rest = have / want;
  return shape;
}

}  // namespace

TileRule reshaping_rule(const Shape& input, const Shape& result) {
  TileRule rule{TileRule::Kind::kPointwise, filled_dims(result.rank(), kNoAxis)};
  // Both count the elements of the axes that have been passed.
  int64_t from = 1;
  int64_t to = 1;
  for (int source = 0, axis = 0; source < input.rank() && axis < result.rank();) {
    if (from == to && input[source] == result[axis]) rule.sources[axis] = source;
    const int64_t next_from = from * input[source];
    const int64_t next_to = to * result[axis];
    if (next_from <= next_to) from *= input[source++];
    if (next_to <= next_from) to *= result[axis++];
  }
  return rule;
}

Result<Dims> read_shape_operand(const Operand& operand) {
  LUTRA_TRY(expect_vector("shape", operand, kIndexTypes, kUnknown));
  if (!is_known(operand.shape)) return unsupported("the output's rank is not fixed");
  LUTRA_TRY(expect_between("the output's rank", operand.shape[0], 0, Shape::kMaxRank));
  Dims dims = filled_dims(operand.shape[0], kUnknown);
  if (operand.data == nullptr) return dims;
  for (int axis = 0; axis < dims.rank(); ++axis) dims[axis] = index_at(operand, axis);
  return dims;
}

Result<Operand> ShapeOf::infer(Operands inputs) const {
  for (const int64_t axis : axes) LUTRA_TRY(expect_axes({axis}, inputs[0].shape.rank()));
  return Operand{DType::kInt64, {axes.rank()}};
}

Result<Operand> Reshape::infer(Operands inputs) const {
  LUTRA_ASSIGN(const Shape shape, resolve_shape(inputs, literal_zero));
  Operand output{inputs[0].dtype, shape};
  if (expected.rank() == 0) return output;
  LUTRA_TRY(check_shape(expected));
  LUTRA_TRY(expect_shape("the output", output, expected));
  std::ranges::transform(shape, expected, output.shape.begin(), std::ranges::max);
  return output;
}

Result<Operand> Squeeze::infer(Operands inputs) const {
  const Shape& input = inputs[0].shape;
  LUTRA_TRY(expect_axes(axes, input.rank()));
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!contains(axes, axis)) {
      shape.push_back(input[axis]);
    } else if (!may_equal(input[axis], 1)) {
      return invalid("axis ", axis, " of ", input, " does not have size 1");
    }
  }
  return Operand{inputs[0].dtype, shape};
}

Result<Operand> Unsqueeze::infer(Operands inputs) const {
  const int rank = inputs[0].shape.rank() + axes.rank();
  LUTRA_TRY(expect_axes(axes, rank));
  Shape shape;
  const int64_t* next = inputs[0].shape.begin();
  for (int axis = 0; axis < rank; ++axis) shape.push_back(contains(axes, axis) ? 1 : *next++);
  return Operand{inputs[0].dtype, shape};
}

}  // namespace lutra::ops
