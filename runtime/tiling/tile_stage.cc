#include "runtime/tiling/tile_stage.h"

#include "runtime/kernel/dense_call.h"

namespace lutra::tiling {

TileStage::TileStage(const Region& nodes, const KernelTraits* abilities, Operands values)
    : region(&nodes),
      traits(abilities),
      operands(select_values(values, nodes.inputs)),
      result(nodes.outputs[0]),
      image(values[result]) {
  for (const ValueId value : nodes.inputs) reads.push_back({value});
}

TileStage::TileStage(const std::shared_ptr<Step>& whole, Operands values)
    : TileStage(whole->region, nullptr, values) {
  step = whole;
  if (whole->op != nullptr) traits = &kernel().traits();
}

void TileStage::cut(Kind how, int rows) {
  kind = how;
  axis = rows;
  reads[0].axes = {rows, rows + 1};
  if (has_residual()) reads.back().axes = {rows, rows + 1};
}

TileStage TileStage::split_off_statistics(std::vector<Operand>& values) {
  const std::vector<TensorView> views = dense_views(operands);
  ThreadPool one_thread;
  // A backend keeps statistics in a form of its own.
  const size_t bytes = step ? step->scratch_bytes({views, {}, operands, {}, {}, &one_thread}) : 0;
  values.push_back(
      {DType::kUint8, {image.shape[kBatch], static_cast<int64_t>(aligned_size(bytes))}});

  TileStage statistics = *this;
  statistics.kind = Kind::kStatistics;
  statistics.reads.resize(node().inputs.size(), {0});
  statistics.result = static_cast<ValueId>(values.size() - 1);
  statistics.work /= 2;
  reads.push_back({statistics.result});
  return statistics;
}

Range TileStage::share_of(size_t read) const {
  Range share;
  for (const Operand& input : std::span(operands).first(read + 1)) {
    share = {share.end, share.end + input.shape[rule.joined_axis]};
  }
  return share;
}

Range TileStage::needs(size_t read, Direction direction, Range part) const {
  if (part.empty()) return part;
  // A drawn tile may start one pixel early, so as not to split pixels that share their colour.
  if (kind == Kind::kDraw) part.begin = std::max<int64_t>(part.begin - 1, 0);
  if (kHasTiling && rule.input_range) return rule.input_range(read, direction, part);
  if (kHasTiling && kind == Kind::kJoin && axis + direction == rule.joined_axis) {
    const Range share = share_of(read);
    const Range inside = part.clipped_to(share);
    return {inside.begin - share.begin, inside.end - share.begin};
  }
  if (read > 0) return part;
  if (kind == Kind::kWindow) {
    const Window window = direction == kDown ? Window{part, {0, 1}} : Window{{0, 1}, part};
    const Window needed = node().op.input_window(inputs(), traits->widened(window, image.shape));
    return direction == kDown ? needed.rows : needed.cols;
  }
  if (kHasTiling && kind == Kind::kCopy) return rule.maps[axis + direction].inputs_for(part);
  return part;
}

}  // namespace lutra::tiling
