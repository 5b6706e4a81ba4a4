#include "backends/vulkan/tile_planner.h"

#include "backends/vulkan/submissions.h"
#include "backends/vulkan/tile_pass.h"
#include "runtime/tiling/budget/storing.h"

namespace lutra::vulkan {

namespace {

using tiling::StageGraph;
using tiling::Stored;

/// Larger tiles would save little work, and a phone has little memory to spare.
constexpr size_t kMostRoundBytes = size_t{256} << 20;
/// Each round has commands and descriptors, which the budget cannot count.
constexpr int64_t kMostRounds = 4096;
constexpr int64_t kLeastSide = 16;
/// What a round's submission and the wait for it cost, in multiply-adds.
constexpr double kRoundWork = 3e7;

double work_of(const DispatchList& list) {
  double work = kRoundWork;
  for (const Dispatch& each : list.dispatches) {
    work += static_cast<double>(each.threads() * (kLeastThreadWork + each.thread_work));
  }
  return work;
}

/// The passes for one choice of stored values.
struct Passes {
  std::vector<TilePass> each{};
  std::map<ValueId, Storage> stored{};
  RunPlan plan{};
  /// The most that one round was allowed.
  size_t room = 0;
  double work = 0;
};

class TilePlanner {
 public:
  TilePlanner(Lowering& lowering, size_t budget)
      : lowering_(lowering),
        budget_(std::min(budget, kMostAllocationBytes)),
        values_(lowering.table.values.begin(), lowering.table.values.end()),
        graph_(make_graph()),
        partials_(static_cast<ValueId>(values_.size())) {}
  TilePlanner(const TilePlanner&) = delete;
  TilePlanner& operator=(const TilePlanner&) = delete;
  ~TilePlanner() { lowering_.table.stored.clear(); }

  /// Sizes the tiles of each choice from one of them, and gives the choice with the least work.
  Result<Passes> choose();
  Result<RunPlan> build(Passes passes);

 private:
  StageGraph make_graph();
  void add_stored(const TilePass& pass, std::map<ValueId, Storage>& stored) const;
  Result<Passes> list_passes(const Stored& stored);
  Status size_tiles(Passes& passes, size_t room);
  Result<RunPlan> lower_all(Passes& passes);

  Lowering& lowering_;
  size_t budget_;
  /// The method's values, and then the statistics of its norms.
  std::vector<Operand> values_;
  StageGraph graph_;
  ValueId partials_;
};

StageGraph TilePlanner::make_graph() {
  static constexpr KernelTraits kPlain{.name = {}, .strided = true};
  static constexpr KernelTraits kAccumulating{.name = {}, .strided = true, .has_statistics = true};
  std::vector<tiling::TileStage> stages;
  for (const FusedNodes& step : lowering_.steps()) {
    const bool accumulates = Lowering::rule_of(*step.region.nodes[0]).accumulate != nullptr;
    stages.emplace_back(step.region, accumulates ? &kAccumulating : &kPlain, values_);
  }
  StageGraph graph = StageGraph::create(lowering_.method(), std::move(stages), values_);
  // Outputs go to the host tile by tile.
  for (const ValueId output : graph.outputs) graph.bytes[output] = 0;
  return graph;
}

void TilePlanner::add_stored(const TilePass& pass, std::map<ValueId, Storage>& stored) const {
  const tiling::TileStage& sink = pass.sink();
  if (sink.kind == tiling::TileStage::Kind::kStatistics) {
    stored[sink.result] = {pass.partial_size()};
    return;
  }
  for (const ValueId value : sink.region->outputs) {
    if (lowering_.table.crosses[value]) continue;
    const Shape& shape = values_[value].shape;
    // Every tile must write whole quads, or else the value is floats.
    const int last = shape.rank() - 1;
    const bool has_quads =
        !pass.is_whole() && !sink.accumulates() && sink.axis + 1 < last && shape[last] % 4 == 0;
    stored[value] =
        has_quads ? lowering_.table.storage_of(value, shape) : Storage{shape.element_count()};
  }
}

Result<Passes> TilePlanner::list_passes(const Stored& stored) {
  Passes passes;
  std::map<ValueId, Block> lives;
  for (const tiling::TileStage& sink : graph_.stages) {
    if (!stored[sink.result]) continue;
    std::vector<const tiling::TileStage*> loop;
    graph_.list_loop(sink, stored, loop);
    const size_t now = passes.each.size();
    for (const tiling::TileStage* stage : loop) {
      for (const tiling::Read& read : stage->reads) {
        if (lives.contains(read.value)) lives[read.value].last_step = now;
      }
    }
    std::map<ValueId, Storage> made;
    add_stored(passes.each.emplace_back(lowering_, std::move(loop), partials_), made);
    for (const auto& [value, storage] : made) lives[value] = {storage.bytes(), now, now};
    passes.stored.merge(made);
  }
  std::vector<Block> blocks;
  blocks.reserve(lives.size());
  for (const auto& [value, block] : lives) blocks.push_back(block);
  passes.plan.stored_bytes = place_blocks(blocks).arena_bytes;
  for (auto block = blocks.begin(); const auto& [value, life] : lives) {
    passes.plan.stored_offsets[value] = block++->offset;
  }
  LUTRA_TRY(check_memory(passes.plan.bytes(), budget_));
  return passes;
}

Status TilePlanner::size_tiles(Passes& passes, size_t room) {
  lowering_.table.stored = passes.stored;
  Storage& partials = lowering_.table.stored[partials_];
  passes.room = room;
  passes.work = 0;
  int64_t rounds = 0;
  for (TilePass& pass : passes.each) {
    const tiling::TileStage& sink = pass.sink();
    int64_t side =
        pass.is_whole() ? 0 : std::max(sink.size(tiling::kDown), sink.size(tiling::kAcross));
    for (Status status;; side = side * 7 / 8) {
      pass.cut(side);
      if (rounds + pass.tiles() > kMostRounds) {
        return status ? unsupported("it would need over ", kMostRounds, " tiles") : status;
      }
      partials.elements = std::max(partials.elements, pass.tiles() * pass.partial_size());
      const Result<DispatchList> list = pass.lower_tile(pass.middle_tile());
      status =
          list ? check_memory(saturated_size(uint64_t{list->arena_bytes} + list->slot_bytes), room)
               : list.error();
      if (status) {
        passes.work += static_cast<double>(pass.tiles()) * work_of(*list);
        break;
      }
      if (side <= kLeastSide) return status;
    }
    rounds += pass.tiles();
  }
  passes.stored[partials_] = partials;
  return {};
}

Result<Passes> TilePlanner::choose() {
  std::vector<Stored> choices = tiling::choices_by_size(graph_);
  for (const size_t quarters : {3, 2}) {
    tiling::add_choice(choices, tiling::store_greedily(graph_, budget_ / 4 * quarters));
  }
  std::optional<Passes> best;
  Status first_failure;
  for (const Stored& stored : choices) {
    Result<Passes> passes = list_passes(stored);
    const Status status =
        passes ? size_tiles(*passes, std::min(budget_ - passes->plan.bytes(), kMostRoundBytes))
               : passes.error();
    if (first_failure) first_failure = status;
    if (status && (!best || passes->work < best->work)) best = *std::move(passes);
  }
  if (!best) return first_failure;
  return *std::move(best);
}

Result<RunPlan> TilePlanner::lower_all(Passes& passes) {
  lowering_.table.stored = passes.stored;
  RunPlan plan = passes.plan;
  plan.stored_offsets[partials_] = plan.stored_bytes;
  plan.stored_bytes += passes.stored[partials_].bytes();
  for (TilePass& pass : passes.each) {
    for (int64_t tile = 0; tile < pass.tiles(); ++tile) {
      LUTRA_ASSIGN(DispatchList list, pass.lower_tile(tile));
      plan.add(std::move(list));
    }
    if (!pass.sink().accumulates()) continue;
    LUTRA_ASSIGN(DispatchList list, pass.lower_merge());
    plan.add(std::move(list));
  }
  LUTRA_TRY(check_memory(plan.bytes(), budget_));
  plan.steps = lowering_.descriptions;
  return plan;
}

Result<RunPlan> TilePlanner::build(Passes passes) {
  // Another tile may take a little more than the one that was measured.
  constexpr int kRetries = 5;
  Result<RunPlan> plan = lower_all(passes);
  for (int retry = 0; !plan && retry < kRetries; ++retry) {
    LUTRA_TRY(size_tiles(passes, passes.room / 4 * 3));
    plan = lower_all(passes);
  }
  return plan;
}

}  // namespace

Result<RunPlan> plan_run(Lowering& lowering, size_t budget) {
  constexpr double kMostExtraWork = 1.25;
  Result<RunPlan> whole = plan_whole(lowering, budget);
  if constexpr (kHasTiling) {
    if (whole && whole->bytes() <= kMostRoundBytes) return whole;
    TilePlanner planner(lowering, budget);
    Result<Passes> passes = planner.choose();
    if (whole && (!passes || passes->work > kMostExtraWork * work_of(whole->lists[0])))
      return whole;
    if (!passes) return passes.error();
    Result<RunPlan> tiled = planner.build(*std::move(passes));
    if (!whole || (tiled && tiled->bytes() < whole->bytes())) return tiled;
  }
  return whole;
}

}  // namespace lutra::vulkan
