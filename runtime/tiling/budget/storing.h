// Chooses which values to store, and which to compute again wherever they are needed.
#pragma once

#include "runtime/tiling/budget/stage_graph.h"

namespace lutra::tiling {

/// A CPU does about this many multiply-adds while a byte goes to memory and comes back.
inline constexpr double kWorkPerStoredByte = 4;

/// What a choice costs, apart from its loops' buffers and the columns that their strips repeat.
struct Estimate {
  double work = 0;
  uint64_t peak_bytes = 0;
  // `live_bytes` and `overwritten` are by stage, for those whose result is stored.
  std::vector<uint64_t> live_bytes;
  /// The stored value whose memory the result takes.
  std::vector<std::optional<ValueId>> overwritten;
};

Estimate estimate(const StageGraph& graph, const Stored& stored);

/// Appends a choice, unless it is there already.
void add_choice(std::vector<Stored>& choices, Stored stored);

/// The choices store only what they must, then ever larger values too, and then all.
std::vector<Stored> choices_by_size(const StageGraph& graph);

/// Adds whichever value saves the most work, for as long as one fits in `limit`.
Stored store_greedily(const StageGraph& graph, uint64_t limit);

}  // namespace lutra::tiling
