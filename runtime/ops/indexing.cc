#include "runtime/ops/indexing.h"

namespace lutra::ops {

namespace {

/// The updates must be what the matching gather would give.
template <class GatherOp>
Result<Operand> infer_scatter(const GatherOp& gather, Update update, Operands inputs) {
  LUTRA_ASSIGN(const Operand read, gather.infer(inputs));
  LUTRA_TRY(expect_dtype("input", read, update == Update::kReplace ? kAllTypes : kArithmeticTypes));
  LUTRA_TRY(expect_dtype("updates", inputs[2], dtype_set(read.dtype)));
  LUTRA_TRY(check_shape(read.shape));
  LUTRA_TRY(expect_shape("updates", inputs[2], read.shape));
  return inputs[0];
}

}  // namespace

Result<Operand> Gather::infer(Operands inputs) const {
  const Shape& input = inputs[0].shape;
  LUTRA_TRY(expect_axes({axis}, input.rank()));
  LUTRA_TRY(expect_dtype("indices", inputs[1], kIndexTypes));
  return Operand{inputs[0].dtype, join_dims({sub_dims(input, 0, axis), inputs[1].shape,
                                             sub_dims(input, axis + 1, input.rank())})};
}

Result<Operand> GatherElements::infer(Operands inputs) const {
  const Shape& input = inputs[0].shape;
  const Shape& indices = inputs[1].shape;
  LUTRA_TRY(expect_axes({axis}, input.rank()));
  LUTRA_TRY(expect_dtype("indices", inputs[1], kIndexTypes));
  LUTRA_TRY(expect_rank("indices", inputs[1], input.rank()));
  for (int other = 0; other < input.rank(); ++other) {
    if (other != axis && is_known(input[other]) && indices[other] > input[other]) {
      return invalid("indices ", indices, " reach beyond the input ", input, " on axis ", other);
    }
  }
  return Operand{inputs[0].dtype, indices};
}

Result<Operand> GatherNd::infer(Operands inputs) const {
  const Shape& input = inputs[0].shape;
  const Shape& indices = inputs[1].shape;
  const int last = indices.rank() - 1;
  LUTRA_TRY(expect_dtype("indices", inputs[1], kIndexTypes));
  if (last < 0) return invalid("indices is a scalar");
  LUTRA_TRY(expect_between("batch_axes", batch_axes, 0, std::min(last, input.rank())));
  if (!is_known(indices[last])) return unsupported("the output's rank is not fixed");
  LUTRA_TRY(expect_between("the length of an index", indices[last], 0, input.rank() - batch_axes));
  if (!may_equal(sub_dims(input, 0, batch_axes), sub_dims(indices, 0, batch_axes))) {
    return invalid("input ", input, " and indices ", indices, " differ in a batch axis");
  }
  return Operand{inputs[0].dtype,
                 join_dims({sub_dims(indices, 0, last),
                            sub_dims(input, batch_axes + indices[last], input.rank())})};
}

TileRule Gather::tile_rule(Operands inputs, const Shape& result) const {
  const int count = inputs[1].shape.rank();
  TileRule rule = TileRule::pointwise(result);
  rule.input_sources = {join_dims({axis_range(0, axis), filled_dims(count, kNoAxis),
                                   axis_range(axis + 1, inputs[0].shape.rank())}),
                        join_dims({filled_dims(axis, kNoAxis), axis_range(0, count),
                                   filled_dims(result.rank() - axis - count, kNoAxis)})};
  return rule;
}

TileRule GatherElements::tile_rule(Operands /*inputs*/, const Shape& result) const {
  TileRule rule = TileRule::pointwise(result);
  rule.input_sources.assign(2, rule.sources);
  rule.input_sources[0][axis] = kNoAxis;
  return rule;
}

TileRule GatherNd::tile_rule(Operands inputs, const Shape& result) const {
  const int rows = inputs[1].shape.rank() - 1;
  TileRule rule = TileRule::pointwise(result, axis_range(rows, result.rank()));
  rule.input_sources = {
      join_dims({axis_range(0, batch_axes), filled_dims(result.rank() - batch_axes, kNoAxis)}),
      rule.sources};
  return rule;
}

Result<Operand> ScatterElements::infer(Operands inputs) const {
  return infer_scatter(GatherElements{axis}, update, inputs);
}

Result<Operand> ScatterNd::infer(Operands inputs) const {
  return infer_scatter(GatherNd{}, update, inputs);
}

}  // namespace lutra::ops
