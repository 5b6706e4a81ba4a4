#include "runtime/tiling/budget/stage_graph.h"

#include "runtime/tiling/budget/cutting.h"

namespace lutra::tiling {

namespace {

/// A roll brings one edge of a picture to the other. A tile that computed that edge would have to
/// hold all that lies between.
void store_thin_parts(const TileStage& join, Stored& stored) {
  constexpr int64_t kThin = 4;
  const int64_t length = join.image.shape[join.rule.joined_axis];
  for (size_t read = 0; read < join.reads.size(); ++read) {
    const int64_t own = join.operands[read].shape[join.rule.joined_axis];
    if (own * kThin < length) stored[join.reads[read].value] = true;
  }
}

}  // namespace

StageGraph StageGraph::create(const Method& method, std::vector<TileStage> whole,
                              std::vector<Operand>& values) {
  StageGraph graph;
  cut_stages(whole, values.size());
  for (TileStage& stage : whole) {
    graph.plain_work += stage.work;
    if (stage.kind == TileStage::Kind::kNormalize) {
      graph.stages.push_back(stage.split_off_statistics(values));
    }
    graph.stages.push_back(std::move(stage));
  }
  for (const Operand& value : values) {
    const int64_t size = value.dtype == DType::kImage ? 0 : element_size(value.dtype);
    graph.bytes.push_back(round_up(value.shape.element_count() * size, kAlignment));
  }
  graph.makers.resize(values.size());
  graph.must_store.resize(values.size(), true);
  for (const TileStage& stage : graph.stages) {
    graph.makers[stage.result] = &stage;
    graph.must_store[stage.result] = stage.kind == TileStage::Kind::kWhole || stage.is_sink();
    graph.has_statistics |= stage.accumulates();
    for (const auto& [value, axes] : stage.reads) {
      const TileStage* maker = graph.makers[value];
      if (maker == nullptr || axes[kDown] != maker->axis || axes[kAcross] == kNoAxis) {
        graph.must_store[value] = true;
      }
    }
    if (stage.kind == TileStage::Kind::kJoin) store_thin_parts(stage, graph.must_store);
  }
  for (const MethodOutput& output : method.outputs) {
    graph.outputs.push_back(output.value);
    graph.must_store[output.value] = true;
  }
  return graph;
}

void StageGraph::list_loop(const TileStage& sink, const Stored& stored,
                           std::vector<const TileStage*>& loop) const {
  // The latest is taken first, so the repeats of a stage that several read are adjacent.
  loop.clear();
  for (std::vector<const TileStage*> pending{&sink}; !pending.empty();) {
    std::ranges::pop_heap(pending);
    const TileStage* stage = pending.back();
    pending.pop_back();
    if (!loop.empty() && loop.back() == stage) continue;
    loop.push_back(stage);
    for (const Read& read : stage->reads) {
      if (stored[read.value]) continue;
      pending.push_back(makers[read.value]);
      std::ranges::push_heap(pending);
    }
  }
  std::ranges::reverse(loop);
}

bool StageGraph::may_overwrite(std::span<const TileStage* const> loop, ValueId value) const {
  const TileStage& sink = *loop.back();
  const TileStage* maker = makers[value];
  if (!sink.keeps_positions() || maker == nullptr || maker->is_sink() ||
      maker->image.shape != sink.image.shape || maker->image.dtype != sink.image.dtype) {
    return false;
  }
  // All that follows from the value must stay in place, so that no tile reads what another has
  // written.
  std::vector<ValueId> followers{value};
  for (const TileStage* stage : loop) {
    const auto follows = [&](const Read& read) {
      return std::ranges::count(followers, read.value) > 0;
    };
    if (std::ranges::none_of(stage->reads, follows)) continue;
    if (!stage->keeps_positions() || !stage->node().op.def().in_place || stage->axis != sink.axis ||
        stage->image.shape != sink.image.shape) {
      return false;
    }
    // A kernel may write its output before it reads its residual.
    if (stage == &sink && sink.has_residual() && sink.region->inputs.back() == value) return false;
    followers.push_back(stage->result);
  }
  return true;
}

}  // namespace lutra::tiling
