#include "runtime/tiling/budget/storing.h"

#include <algorithm>

namespace lutra::tiling {

namespace {

std::span<const ValueId> results_of(const TileStage& stage) {
  return stage.kind == TileStage::Kind::kWhole ? stage.region->outputs
                                               : std::span(&stage.result, 1);
}

/// Going backwards, a stored value comes alive where it is last read, and dies where it is made.
class Liveness {
 public:
  Liveness(const StageGraph& graph, const Stored& stored)
      : graph_(graph), stored_(stored), is_live_(stored.size()) {}

  uint64_t bytes() const { return bytes_; }

  /// Gives whether the value was dead until now.
  bool revive(ValueId value) {
    if (!stored_[value] || is_live_[value] || graph_.makers[value] == nullptr) return false;
    is_live_[value] = true;
    bytes_ += graph_.bytes[value];
    return true;
  }

  void end(ValueId value) { bytes_ -= is_live_[value] ? graph_.bytes[value] : 0; }

 private:
  const StageGraph& graph_;
  const Stored& stored_;
  std::vector<bool> is_live_;
  uint64_t bytes_ = 0;
};

}  // namespace

Estimate estimate(const StageGraph& graph, const Stored& stored) {
  const size_t count = graph.stages.size();
  Estimate result{0, 0, std::vector<uint64_t>(count), std::vector<std::optional<ValueId>>(count)};
  Liveness live(graph, stored);
  for (const ValueId output : graph.outputs) live.revive(output);
  std::vector<const TileStage*> loop;
  for (size_t index = count; index-- > 0;) {
    const TileStage& sink = graph.stages[index];
    if (!stored[sink.result]) continue;
    for (const ValueId value : results_of(sink)) live.revive(value);
    graph.list_loop(sink, stored, loop);
    result.work += kWorkPerStoredByte * static_cast<double>(graph.bytes[sink.result]);
    std::optional<ValueId>& overwritten = result.overwritten[index];
    for (const TileStage* stage : loop) {
      result.work += stage->work;
      for (const Read& read : stage->reads) {
        if (live.revive(read.value) && !overwritten && graph.may_overwrite(loop, read.value))
          overwritten = read.value;
      }
    }
    result.live_bytes[index] = live.bytes() - (overwritten ? graph.bytes[*overwritten] : 0);
    result.peak_bytes = std::max(result.peak_bytes, result.live_bytes[index]);
    for (const ValueId value : results_of(sink)) live.end(value);
  }
  return result;
}

void add_choice(std::vector<Stored>& choices, Stored stored) {
  if (std::ranges::count(choices, stored) == 0) choices.push_back(std::move(stored));
}

std::vector<Stored> choices_by_size(const StageGraph& graph) {
  uint64_t largest = 0;
  for (const TileStage& stage : graph.stages)
    largest = std::max(largest, graph.bytes[stage.result]);
  std::vector<Stored> choices{graph.must_store};
  for (const int shift : {8, 6, 4, 2, 0}) {
    Stored stored = graph.must_store;
    for (const TileStage& stage : graph.stages) {
      if (graph.bytes[stage.result] <= largest >> shift) stored[stage.result] = true;
    }
    add_choice(choices, std::move(stored));
  }
  return choices;
}

Stored store_greedily(const StageGraph& graph, uint64_t limit) {
  Stored stored = graph.must_store;
  double work = estimate(graph, stored).work;
  const auto saving_of = [&](ValueId value) {
    stored[value] = true;
    const Estimate trial = estimate(graph, stored);
    stored[value] = false;
    return trial.peak_bytes <= limit ? work - trial.work : 0;
  };
  // Storing one value can shorten another's life, and so make room for one that did not fit.
  constexpr int kSweeps = 4;
  double before = -1;
  for (int sweep = 0; sweep < kSweeps && std::exchange(before, work) != work; ++sweep) {
    std::vector<std::pair<double, ValueId>> offers;
    for (const TileStage& stage : graph.stages) {
      if (!stored[stage.result] && graph.bytes[stage.result] <= limit)
        offers.emplace_back(work, stage.result);
    }
    std::ranges::make_heap(offers);
    // A saving seldom grows, so only the best offer is ever brought up to date.
    while (!offers.empty()) {
      std::ranges::pop_heap(offers);
      const ValueId value = offers.back().second;
      offers.pop_back();
      const double saving = saving_of(value);
      if (saving <= 0) continue;
      if (offers.empty() || saving >= offers.front().first) {
        stored[value] = true;
        work -= saving;
      } else {
        offers.emplace_back(saving, value);
        std::ranges::push_heap(offers);
      }
    }
  }
  return stored;
}

}  // namespace lutra::tiling
