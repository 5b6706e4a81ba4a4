#include "runtime/tiling/budget/cutting.h"

#include <ranges>

namespace lutra::tiling {

namespace {

using Kind = TileStage::Kind;

/// By value: the axis of its rows, or kNoAxis.
using RowAxes = std::vector<int>;

void describe(TileStage& stage) {
  if (stage.traits == nullptr) return;
  const Op& op = stage.node().op;
  const Operands inputs = stage.inputs();
  // Winograd's tiles save about so much.
  stage.work = op.work(inputs, stage.image.shape) / (stage.output_tile() > 1 ? 3 : 1);
  const auto is_empty = [](const Operand& operand) { return contains(operand.shape, 0); };
  if (stage.region->outputs.size() == 1 && std::ranges::none_of(inputs, is_empty)) {
    stage.rule = op.tile_rule(inputs, stage.image.shape);
  }
  if (!stage.step && stage.rule.input_range) {
    // A backend's tile is a tensor of its own, in which a warp's positions would be wrong.
    stage.rule.input_range = nullptr;
    stage.rule.input_sources[0] = filled_dims(stage.image.shape.rank(), kNoAxis);
  }
  // The CPU takes no memory to go from one picture to another.
  const bool only_redraws = inputs[0].dtype == DType::kImage &&
                            stage.image.dtype == DType::kImage && stage.rule.input_sources.empty();
  if (stage.step && only_redraws) stage.rule = {};
}

/// Finds where the later operators expect the rows of each value.
RowAxes find_expected_axes(std::span<const TileStage> stages, size_t value_count) {
  RowAxes expected(value_count, kNoAxis);
  for (const TileStage& stage : stages | std::views::reverse) {
    const TileRule& rule = stage.rule;
    const int rows = rule.row_axis != kNoAxis ? rule.row_axis : expected[stage.result];
    if (!rule.allows(rows)) {
      int& input = expected[stage.reads[0].value];
      if (input == kNoAxis) input = rule.reduced_row_axis;
      continue;
    }
    for (size_t position = 0; position < stage.inputs().size(); ++position) {
      const int source = rule.source_axis(position, rows);
      if (source != kNoAxis) expected[stage.reads[position].value] = source;
    }
  }
  return expected;
}

/// Where no operator says which axes are a picture's, tiles along any two are right. Those along
/// the two that span the most are the smallest share of the value.
int widest_axes(const Shape& shape) {
  int best = kNoAxis;
  for (int axis = 0; axis + 1 < shape.rank(); ++axis) {
    if (best == kNoAxis || shape[axis] * shape[axis + 1] > shape[best] * shape[best + 1])
      best = axis;
  }
  return best;
}

/// The axis of the result's rows. It follows the largest input that arrives in tiles, if any does.
int choose_row_axis(const TileStage& stage, const RowAxes& arriving, const RowAxes& expected) {
  const TileRule& rule = stage.rule;
  if (rule.row_axis != kNoAxis) return rule.row_axis;
  int rows = expected[stage.result];
  int64_t largest = 0;
  const auto span_at = [&](int axis) {
    return stage.image.shape[axis] * stage.image.shape[axis + 1];
  };
  for (size_t position = 0; position < stage.inputs().size(); ++position) {
    const int source = arriving[stage.reads[position].value];
    const Shape& input = stage.operands[position].shape;
    const bool is_cut = position == 0 || position < rule.input_sources.size();
    if (!is_cut || source == kNoAxis || input.element_count() <= largest) continue;
    // A single row or column that is broadcast may have been cut along any axes.
    const int along = rule.result_axis(position, source);
    if (rule.allows(rows) && rule.allows(along) && span_at(along) < span_at(rows) &&
        input.element_count() < stage.image.shape.element_count()) {
      continue;
    }
    largest = input.element_count();
    rows = along;
  }
  return rows != kNoAxis ? rows : widest_axes(stage.image.shape);
}

/// Gives kWhole if the kernel cannot do what the operator's rule asks.
Kind kind_of(const TileStage& stage, int rows) {
  const int joined = stage.rule.joined_axis;
  if (joined != kNoAxis && (joined == rows || joined == rows + 1)) return Kind::kJoin;
  const KernelTraits& traits = *stage.traits;
  switch (stage.rule.kind) {
    case TileRule::Kind::kWindow:
      return traits.strided && stage.image.shape.rank() == 4 ? Kind::kWindow : Kind::kWhole;
    case TileRule::Kind::kNormalization:
      return traits.has_statistics ? Kind::kNormalize : Kind::kWhole;
    case TileRule::Kind::kCopy:
      return Kind::kCopy;
    default:
      return stage.image.dtype == DType::kImage ? Kind::kDraw : Kind::kPointwise;
  }
}

/// Planning walks every row, and no picture has more than this.
bool has_modest_sides(const Shape& shape, int rows) {
  constexpr int64_t kLongestSide = 1 << 17;
  return std::max(shape[rows], shape[rows + 1]) <= kLongestSide;
}

void cut(TileStage& stage, const RowAxes& arriving, const RowAxes& expected) {
  const int pooled = stage.rule.reduced_row_axis;
  const int source = arriving[stage.reads[0].value];
  // A stored picture gains nothing from being pooled in tiles.
  if (pooled != kNoAxis && source == kNoAxis && pooled == widest_axes(stage.operands[0].shape))
    return;
  if (pooled != kNoAxis && pooled == source) {
    if (!stage.traits->has_statistics) return;
    stage.reduced_shape = std::exchange(stage.image, stage.operands[0]).shape;
    stage.takes_window = true;
    stage.cut(Kind::kReduce, pooled);
    for (Read& read : stage.reads) read.axes = stage.reads[0].axes;
    return;
  }
  // A new shape for a stored value costs nothing.
  if (stage.node().op.def().keeps_bytes && source == kNoAxis) return;
  const int rows = choose_row_axis(stage, arriving, expected);
  const Kind kind = kind_of(stage, rows);
  if (kind == Kind::kWhole || !stage.rule.allows(rows) ||
      !has_modest_sides(stage.image.shape, rows)) {
    return;
  }
  stage.cut(kind, rows);
  for (size_t position = 0; position < stage.inputs().size(); ++position) {
    stage.reads[position].axes = {stage.rule.source_axis(position, rows),
                                  stage.rule.source_axis(position, rows + 1)};
  }
  stage.takes_window = stage.rule.input_range != nullptr ||
                       (stage.node().op.def().input_window != nullptr && rows == kHeight &&
                        stage.image.shape.rank() == 4 && stage.traits->strided);
}

}  // namespace

void cut_stages(std::span<TileStage> stages, size_t value_count) {
  for (TileStage& stage : stages) describe(stage);
  const RowAxes expected = find_expected_axes(stages, value_count);
  RowAxes arriving(value_count, kNoAxis);
  for (TileStage& stage : stages) {
    if (stage.rule.kind != TileRule::Kind::kNone) cut(stage, arriving, expected);
    if (!stage.is_sink()) arriving[stage.result] = stage.axis;
  }
}

}  // namespace lutra::tiling
