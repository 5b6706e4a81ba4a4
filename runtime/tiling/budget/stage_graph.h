// All of a plan's stages, and which values have to exist whole.
#pragma once

#include "runtime/tiling/tile_stage.h"

namespace lutra::tiling {

/// By value: whether it is kept whole. The others are computed anew for each loop that needs them.
using Stored = std::vector<bool>;

struct StageGraph {
  /// The stages come in running order.
  std::vector<TileStage> stages;
  /// `makers` and `bytes` are by value. An input or a constant has no maker.
  std::vector<const TileStage*> makers;
  std::vector<uint64_t> bytes;
  Stored must_store;
  std::vector<ValueId> outputs;
  /// The work of the plan with no tiles.
  double plain_work = 1;
  bool has_statistics = false;

  /// Cuts stages that are `whole`. The statistics of norms are appended to `values`.
  static StageGraph create(const Method& method, std::vector<TileStage> whole,
                           std::vector<Operand>& values);

  /// Fills `loop` with `sink` and all that it has to compute, in running order.
  void list_loop(const TileStage& sink, const Stored& stored,
                 std::vector<const TileStage*>& loop) const;
  /// Whether the last of `loop` may write over `value`, which they read.
  bool may_overwrite(std::span<const TileStage* const> loop, ValueId value) const;
};

}  // namespace lutra::tiling
