#include "runtime/ops/movement.h"

#include "runtime/ops/shape.h"

namespace lutra::ops {

namespace {

struct SliceAxis {
  int64_t start;
  int64_t step;
  int64_t count;
};

SliceAxis resolve_slice(Operands inputs, int entry, int64_t size) {
  const int64_t step =
      std::clamp(inputs.size() > 3 ? index_at(inputs[3], entry) : 1, -kMaxElements, kMaxElements);
  const auto position = [&](const Operand& operand, int64_t min, int64_t max) {
    const int64_t index = index_at(operand, entry);
    return std::clamp(index < 0 ? index + size : index, min, max);
  };
  if (size == 0) return {0, 1, 0};
  const int64_t start = position(inputs[1], 0, step > 0 ? size : size - 1);
  const int64_t count = step > 0 ? ceil_div(position(inputs[2], 0, size) - start, step)
                                 : ceil_div(start - position(inputs[2], -1, size - 1), -step);
  // A step that is never taken is dropped, so that it cannot overflow a stride.
  return count > 0 ? SliceAxis{start, count > 1 ? step : 1, count} : SliceAxis{0, 1, 0};
}

}  // namespace

Result<Operand> Transpose::infer(Operands inputs) const {
  LUTRA_TRY(expect_rank("input", inputs[0], axes.rank()));
  LUTRA_TRY(expect_axes(axes, axes.rank()));
  return Operand{inputs[0].dtype, select_dims(inputs[0].shape, axes)};
}

Result<Operand> Slice::infer(Operands inputs) const {
  Operand output = inputs[0];
  LUTRA_TRY(expect_axes(axes, output.shape.rank()));
  bool has_bounds = true;
  for (const Operand& bounds : inputs.subspan(1)) {
    LUTRA_TRY(expect_vector("starts, ends or steps", bounds, kIndexTypes, axes.rank()));
    has_bounds = has_bounds && bounds.data != nullptr;
  }
  for (int entry = 0; entry < axes.rank(); ++entry) {
    if (has_bounds && inputs.size() > 3 && index_at(inputs[3], entry) == 0) {
      return invalid("a step is zero");
    }
    int64_t& size = output.shape[axes[entry]];
    size = has_bounds && is_known(size) ? resolve_slice(inputs, entry, size).count : kUnknown;
  }
  return output;
}

Layout Slice::view(Operands inputs, const Layout& input) const {
  Layout layout = input;
  for (int entry = 0; entry < axes.rank(); ++entry) {
    const int64_t axis = axes[entry];
    const SliceAxis slice = resolve_slice(inputs, entry, input.shape[axis]);
    layout = layout.sliced(axis, {slice.start, slice.start + slice.count});
    layout.strides[axis] *= slice.step;
  }
  return layout;
}

TileRule Slice::tile_rule(Operands inputs, const Shape& result) const {
  TileRule rule = TileRule::pointwise(result);
  rule.kind = TileRule::Kind::kCopy;
  for (int axis = 0; axis < result.rank(); ++axis) {
    const int64_t size = inputs[0].shape[axis];
    const auto entry = static_cast<int>(position_in(axes, axis));
    const SliceAxis slice =
        entry < axes.rank() ? resolve_slice(inputs, entry, size) : SliceAxis{0, 1, size};
    rule.maps.push_back(
        {.kept = {slice.start, size}, .copied = {0, slice.count}, .step = slice.step});
    // Tiles go forwards.
    if (slice.step < 0) rule.sources[axis] = kNoAxis;
  }
  return rule;
}

Result<Operand> Expand::infer(Operands inputs) {
  LUTRA_ASSIGN(const Shape target, read_shape_operand(inputs[1]));
  if (inputs[1].data != nullptr && !is_known(target)) return invalid("shape has a -1");
  LUTRA_ASSIGN(const Shape shape, broadcast_shapes(inputs[0].shape, target));
  return Operand{inputs[0].dtype, shape};
}

Result<Operand> Concat::infer(Operands inputs) const {
  Operand output = inputs[0];
  LUTRA_TRY(expect_axes({axis}, output.shape.rank()));
  for (const Operand& input : inputs.subspan(1)) {
    LUTRA_TRY(expect_dtype("an input", input, dtype_set(output.dtype)));
    LUTRA_TRY(expect_rank("an input", input, output.shape.rank()));
    for (int other = 0; other < output.shape.rank(); ++other) {
      int64_t& size = output.shape[other];
      const int64_t added = input.shape[other];
      if (other == axis) {
        size = is_known(size) && is_known(added) ? size + added : kUnknown;
      } else if (may_equal(size, added)) {
        size = std::max(size, added);
      } else {
        return invalid("cannot join ", inputs[0].shape, " and ", input.shape, " on axis ", axis);
      }
    }
  }
  return output;
}

Result<Operand> DepthToSpace::infer(Operands inputs) const {
  LUTRA_TRY(expect_rank("input", inputs[0], 4));
  LUTRA_TRY(expect_between("block", block, 1, kMaxStep));
  Operand output = inputs[0];
  int64_t& channels = output.shape[kChannels];
  if (is_known(channels)) {
    if (channels % (block * block) != 0) {
      return invalid(channels, " channels do not divide into blocks of ", block, "x", block);
    }
    channels /= block * block;
  }
  for (const int axis : {kHeight, kWidth}) {
    output.shape[axis] = dim_product(output.shape[axis], block);
  }
  return output;
}

Result<Operand> SpaceToDepth::infer(Operands inputs) const {
  LUTRA_TRY(expect_rank("input", inputs[0], 4));
  LUTRA_TRY(expect_between("block", block, 1, kMaxStep));
  Operand output = inputs[0];
  for (const int axis : {kHeight, kWidth}) {
    int64_t& side = output.shape[axis];
    if (!is_known(side)) continue;
    if (side % block != 0) return invalid("a side of ", side, " is no multiple of ", block);
    side /= block;
  }
  LUTRA_TRY(check_shape({output.shape[kChannels], block, block}));
  output.shape[kChannels] = dim_product(output.shape[kChannels], block * block);
  return output;
}

Layout SpaceToDepth::blocks_of(const Layout& input, const Window& window) const {
  const Dims& steps = input.strides;
  const Layout blocks{{input.shape[kBatch], window.rows.size(), window.cols.size(), block, block,
                       input.shape[kChannels]},
                      {steps[kBatch], block * steps[kHeight], block * steps[kWidth], steps[kHeight],
                       steps[kWidth], steps[kChannels]},
                      input.position({0, window.rows.begin * block, window.cols.begin * block, 0})};
  return channel_major ? blocks.permuted({0, 1, 2, 5, 3, 4}) : blocks;
}

}  // namespace lutra::ops
