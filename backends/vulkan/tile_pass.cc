#include "backends/vulkan/tile_pass.h"

namespace lutra::vulkan {

namespace {

using tiling::kAcross;
using tiling::kDown;
using tiling::TileStage;
using tiling::TileWalk;
using StageKind = TileStage::Kind;

/// Tiles start on multiples of this, so that most have the same dispatches.
constexpr int64_t kTileUnit = 8;

Box box_of(const Shape& value, std::array<int, 2> axes, const Window& window) {
  Box box = Box::whole(value);
  if (axes[kDown] != kNoAxis) box = box.with(axes[kDown], window.rows);
  if (axes[kAcross] != kNoAxis) box = box.with(axes[kAcross], window.cols);
  return box;
}

Window needed_by(const TileStage& stage, size_t read, const Window& window) {
  return {stage.needs(read, kDown, window.rows), stage.needs(read, kAcross, window.cols)};
}

/// Binds only the elements that a layout spans, since a stored value may exceed any binding.
Strided narrowed(const Strided& all) {
  const Layout& layout = all.layout;
  int64_t last = layout.offset;
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    last += (layout.shape[axis] - 1) * layout.strides[axis];
  }
  constexpr auto kUnit = static_cast<int64_t>(kBindingAlignment);
  const int64_t first = layout.offset / kUnit * kUnit;
  return {{all.place.home, all.place.index, first, last + 1 - first},
          {layout.shape, layout.strides, layout.offset - first}};
}

/// Copies between layouts of one shape, in as many pieces as the GPU's bindings need.
Status copy_box(const ShaderContext& at, const Strided& from, const Strided& to) {
  const auto fits = [&](const Strided& part) {
    return at.list.storage_of(part.place).bytes() <= at.gpu.max_buffer_bytes;
  };
  for (std::vector pending{Box::whole(from.layout.shape)}; !pending.empty();) {
    const Box piece = pending.back();
    pending.pop_back();
    const Strided source = narrowed({from.place, piece.within(from.layout)});
    const Strided target = narrowed({to.place, piece.within(to.layout)});
    int axis = 0;
    while (axis < piece.shape.rank() && piece.shape[axis] == 1) ++axis;
    if ((fits(source) && fits(target)) || axis >= piece.shape.rank() - 1) {
      LUTRA_TRY(map(at, {target.place}, target.layout, source));
      continue;
    }
    const auto [begin, end] = piece.along(axis);
    pending.push_back(piece.with(axis, {(begin + end) / 2, end}));
    pending.push_back(piece.with(axis, {begin, (begin + end) / 2}));
  }
  return {};
}

}  // namespace

TilePass::TilePass(Lowering& lowering, std::vector<const TileStage*> stages, ValueId partials)
    : lowering_(&lowering), stages_(std::move(stages)), partials_(partials), walk_(stages_) {}

void TilePass::cut(int64_t side) {
  if (is_whole()) return;
  const int64_t cols = sink().size(kAcross);
  tiling_ = {.width = round_up(ceil_div(cols, ceil_div(cols, side)), kTileUnit),
             .bands = ceil_div(sink().size(kDown), round_up(side, kTileUnit)),
             .band_unit = kTileUnit};
}

int64_t TilePass::tiles() const { return is_whole() ? 1 : tiling_.bands * tiling_.strips(sink()); }

int64_t TilePass::middle_tile() const {
  if (is_whole()) return 0;
  const int64_t strips = tiling_.strips(sink());
  return (tiling_.bands - 1) / 2 * strips + (strips - 1) / 2;
}

int64_t TilePass::partial_size() const {
  const Shape& image = sink().image.shape;
  if (sink().kind == StageKind::kStatistics) return 4 * image[kBatch] * image[kChannels];
  return sink().kind == StageKind::kReduce ? sink().reduced_shape.element_count() : 0;
}

size_t TilePass::step_of(const TileStage& stage) const {
  const std::span steps = lowering_->steps();
  return std::ranges::find(steps, stage.region,
                           [](const FusedNodes& step) { return &step.region; }) -
         steps.begin();
}

/// Gives no place for a read that is not cut.
Result<TilePass::Part> TilePass::read(const ShaderContext& at, size_t index, size_t position,
                                      const Window& window) const {
  const TileStage& stage = *stages_[index];
  const auto& [value, axes] = stage.reads[position];
  const Shape& shape = stage.operands[position].shape;
  const Box box = box_of(shape, axes, needed_by(stage, position, window));
  if (axes == std::array{kNoAxis, kNoAxis}) return Part{{}, box};
  LUTRA_TRY(check_size(box.shape));
  if (contains(box.shape, 0)) return Part{at.list.temporary({}), box};

  const size_t source = walk_.cursors()[index].sources[position];
  if (source == TileWalk::kStored && lowering_->table.crosses[value]) {
    return Part{at.list.upload(value, box), box};
  }
  const Part all = source != TileWalk::kStored ? made_[source]
                                               : Part{at.list.place_of(value), Box::whole(shape)};
  // These kinds find their own way in a part that has more than they need.
  const bool takes_more = source != TileWalk::kStored && position == 0 &&
                          (stage.kind == StageKind::kWindow || stage.kind == StageKind::kCopy);
  if (all.box == box || takes_more) return all;
  const Place crop =
      at.list.temporary({box.shape.element_count(), at.list.storage_of(all.place).format});
  LUTRA_TRY(
      copy_box(at, {all.place, box.within(all.box.held(shape))}, {crop, Layout::dense(box.shape)}));
  return Part{crop, box};
}

Status TilePass::store(const ShaderContext& at, int64_t tile) const {
  const TileStage& stage = sink();
  if (stage.accumulates()) {
    const Layout share = Layout::dense({partial_size()});
    return copy_box(at, {at.target.place, share},
                    {at.list.place_of(partials_), {share.shape, {1}, tile * partial_size()}});
  }
  if (lowering_->table.crosses[stage.result]) return {};
  return copy_box(
      at, {at.target.place, Layout::dense(at.shape)},
      {at.list.place_of(stage.result), at.tile.result.within(Layout::dense(stage.image.shape))});
}

Status TilePass::lower_stage(DispatchList& list, size_t index, const Window& window, int64_t tile) {
  const TileStage& stage = *stages_[index];
  const size_t step = step_of(stage);
  const ValueTable& table = lowering_->table;
  const bool is_last = index + 1 == stages_.size();
  const Window computed = stage.kind == StageKind::kDraw ? needed_by(stage, 0, window) : window;
  Tile part = Tile::whole(stage.inputs(), table.values[stage.region->outputs[0]].shape);
  if (stage.kind != StageKind::kReduce) {
    part.result = box_of(stage.image.shape, {stage.axis, stage.axis + 1}, computed);
  }
  LUTRA_TRY(check_size(part.result.shape));

  // The residual's place is set first, so that no context binds all of it.
  part.residual = list.temporary({});
  std::vector inputs(stage.inputs().begin(), stage.inputs().end());
  const ShaderContext copies = lowering_->context(list, step, inputs, part, {});
  for (size_t position = 0; position < std::min(stage.reads.size(), stage.operands.size());
       ++position) {
    LUTRA_ASSIGN(const Part given, read(copies, index, position, window));
    if (position == inputs.size()) {
      part.residual = given.place;
      continue;
    }
    if (position == 0) part.source = given.box;
    if (given.place.exists()) inputs[position] = {inputs[position].dtype, given.box.shape};
    part.places.push_back(given.place);
  }
  if (stage.kind == StageKind::kNormalize)
    part.statistics = list.place_of(stage.reads.back().value);

  Place result;
  if (stage.accumulates()) {
    result = list.temporary({partial_size()});
  } else if (is_last && table.crosses[stage.result]) {
    result = list.download(stage.result, part.result, window);
  } else {
    result = list.temporary(table.storage_of(stage.result, part.result.shape));
  }
  made_[index] = {result, part.result};
  const ShaderContext at = lowering_->context(list, step, inputs, part, result);
  const ShaderRule rule = Lowering::rule_of(stage.node());
  const auto lower = stage.accumulates() ? rule.accumulate : rule.lower;
  LUTRA_TRY(lowering_->end_step(list, step, lower(at)));
  if (!is_last) return {};
  LUTRA_TRY(store(at, tile));
  list.steps.back().second = list.dispatches.size();
  return {};
}

Result<DispatchList> TilePass::lower_tile(int64_t tile) {
  DispatchList list(lowering_->table);
  Status status;
  if (is_whole()) {
    status = lowering_->lower(list, step_of(sink()));
  } else {
    const int64_t strips = tiling_.strips(sink());
    made_.assign(stages_.size(), {});
    walk_.start_strip(tiling_.strip(sink(), tile % strips));
    walk_.walk(tiling_.band(sink(), tile / strips), TileWalk::kWholeBand,
               [&](size_t index, Range rows) {
                 const Range cols = walk_.cursors()[index].wanted[kAcross];
                 if (!cols.empty()) status = lower_stage(list, index, {rows, cols}, tile);
                 return static_cast<bool>(status);
               });
  }
  LUTRA_TRY(status);
  LUTRA_TRY(list.finish(lowering_->gpu()));
  return list;
}

Result<DispatchList> TilePass::lower_merge() {
  DispatchList list(lowering_->table);
  const TileStage& stage = sink();
  const size_t step = step_of(stage);
  Tile all = Tile::whole(stage.inputs(), lowering_->table.values[stage.region->outputs[0]].shape);
  all.residual = list.temporary({});
  const ShaderContext at =
      lowering_->context(list, step, stage.inputs(), all, list.result_of(stage.result));
  Lowering::rule_of(stage.node()).merge(at, list.place_of(partials_), tiles());
  LUTRA_TRY(lowering_->end_step(list, step, {}));
  LUTRA_TRY(list.finish(lowering_->gpu()));
  return list;
}

}  // namespace lutra::vulkan
