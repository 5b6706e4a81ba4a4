#include "runtime/tiling/budget/policy.h"

#include "runtime/tiling/budget/storing.h"
#include "runtime/tiling/budget/strips.h"
#include "runtime/tiling/tile_loop.h"

namespace lutra::tiling {

namespace {

struct TiledSteps {
  Steps steps;
  /// The arithmetic, over that of the plain plan.
  double work = 0;
  /// An estimate in multiply-adds, with what storing and small tiles cost.
  double time = 0;
  size_t arena_bytes = 0;
};

class BudgetPlanner {
 public:
  BudgetPlanner(const Method& method, const StageGraph& graph, const std::vector<Operand>& values,
                ThreadPool& threads)
      : graph_(graph), threads_(threads), trial_(method, {values, {}}, {}) {}

  TiledSteps fit(size_t limit);
  /// Stores nothing that it need not, and has the tiles that suit the cache.
  TiledSteps stream() { return build(graph_.must_store, kTooManyBytes); }

 private:
  TiledSteps build(const Stored& stored, size_t limit);
  TiledSteps leanest(size_t enough);

  const StageGraph& graph_;
  ThreadPool& threads_;
  /// A plan that only measures the arena of each try.
  Plan trial_;
};

TiledSteps BudgetPlanner::build(const Stored& stored, size_t limit) {
  const Estimate rough = estimate(graph_, stored);
  TiledSteps tiled;
  std::vector<const TileStage*> loop;
  for (size_t index = 0; index < graph_.stages.size(); ++index) {
    const TileStage& sink = graph_.stages[index];
    if (!stored[sink.result]) continue;
    if (sink.kind == TileStage::Kind::kWhole) {
      tiled.steps.push_back(sink.step);
      tiled.work += (1 + sink.work) / graph_.plain_work;
      continue;
    }
    graph_.list_loop(sink, stored, loop);
    const size_t room = limit - std::min<uint64_t>(limit, rough.live_bytes[index]);
    Strips strips = choose_strips(loop, room, threads_);
    tiled.work += (1 + strips.work) / graph_.plain_work;
    tiled.time += strips.time + kWorkPerStoredByte * static_cast<double>(graph_.bytes[sink.result]);
    tiled.steps.push_back(
        make_tile_loop("tiled_pass", loop, std::move(strips.tiling), rough.overwritten[index]));
    tiled.steps.back()->work += strips.work;
  }
  trial_.lay_out(tiled.steps, threads_);
  tiled.arena_bytes = trial_.memory_use().arena_bytes;
  return tiled;
}

TiledSteps BudgetPlanner::leanest(size_t enough) {
  std::optional<TiledSteps> best;
  for (const Stored& stored : choices_by_size(graph_)) {
    if (best && best->arena_bytes <= enough) break;
    if (best && estimate(graph_, stored).peak_bytes >= best->arena_bytes) continue;
    TiledSteps tiled = build(stored, 0);
    if (!best || tiled.arena_bytes < best->arena_bytes) best = std::move(tiled);
  }
  return *std::move(best);
}

TiledSteps BudgetPlanner::fit(size_t limit) {
  TiledSteps best = leanest(limit);
  if (best.arena_bytes > limit) return best;
  std::vector<Stored> choices = choices_by_size(graph_);
  // These choices leave ever more room for the loops' buffers.
  for (const size_t share : {64, 16, 4, 2})
    add_choice(choices, store_greedily(graph_, limit - limit / share));
  for (const Stored& stored : choices) {
    const uint64_t peak = estimate(graph_, stored).peak_bytes;
    // The arena may have gaps, for which each try leaves more.
    for (const uint64_t quarters : {4, 2, 1}) {
      if (peak > limit) break;
      TiledSteps tiled = build(stored, static_cast<size_t>(peak + (limit - peak) / 4 * quarters));
      if (tiled.time >= best.time) break;
      if (tiled.arena_bytes > limit) continue;
      best = std::move(tiled);
      break;
    }
  }
  return best;
}

/// Names the node that needs the largest tensor whole. Of several, one that only moves elements is
/// less likely to be the cause.
std::string find_bottleneck(const StageGraph& graph) {
  const TileStage* worst = nullptr;
  std::tuple<uint64_t, bool, bool> worst_need{};
  for (const TileStage& stage : graph.stages) {
    const bool is_output = std::ranges::count(graph.outputs, stage.result) > 0;
    uint64_t bytes = graph.must_store[stage.result] && !is_output ? graph.bytes[stage.result] : 0;
    const bool is_whole = stage.kind == TileStage::Kind::kWhole;
    bool reads_whole = is_whole;
    for (const auto& [value, axes] : stage.reads) {
      if (graph.makers[value] == nullptr || !graph.must_store[value] || graph.bytes[value] < bytes)
        continue;
      bytes = graph.bytes[value];
      reads_whole = is_whole || axes[kDown] == kNoAxis;
    }
    const OpDef& def = stage.node().op.def();
    const std::tuple need{bytes, reads_whole, def.view == nullptr && !def.keeps_bytes};
    if (bytes == 0 || need <= worst_need) continue;
    worst = &stage;
    worst_need = need;
  }
  if (worst == nullptr) return {};
  return join_text("; ", worst->node().label(), " needs a tensor of ", std::get<0>(worst_need),
                   " bytes whole");
}

}  // namespace

void tile_for_budget(const Method& method, const Steps& steps, Plan& plan, ThreadPool& threads,
                     const MemoryAllowance& allowance) {
  // From about here on, values would leave every cache, and long loops are faster than chains.
  constexpr size_t kLargeBytes = size_t{128} << 20;
  constexpr double kMostWork = 1.1;
  const bool fits = static_cast<bool>(plan.check_fit(allowance));
  if (fits && plan.memory_use().working_bytes < kLargeBytes) return;

  std::vector<TileStage> stages;
  stages.reserve(steps.size());
  for (const std::shared_ptr<Step>& step : steps) stages.emplace_back(step, plan.values());
  const StageGraph graph = StageGraph::create(method, std::move(stages), plan.values());
  // With nothing stored, each statistic would compute all the layers before it again.
  if (fits && graph.has_statistics) return;
  if (!fits) plan.set_bottleneck(find_bottleneck(graph));
  BudgetPlanner planner(method, graph, plan.values(), threads);
  TiledSteps tiled = fits ? planner.stream() : planner.fit(plan.arena_limit(allowance));
  if (tiled.arena_bytes >= plan.memory_use().arena_bytes || (fits && tiled.work > kMostWork))
    return;
  plan.lay_out(std::move(tiled.steps), threads);
  plan.set_relative_work(tiled.work);
}

}  // namespace lutra::tiling
