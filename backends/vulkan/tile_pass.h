// The dispatches for one tile of a loop. The runtime's tiling engine gives the geometry. Unlike on
// the CPU, no rows are kept from one tile to the next, so each computes its own margins.
#pragma once

#include "backends/vulkan/lowering.h"
#include "runtime/tiling/tiling.h"

namespace lutra::vulkan {

/// Computes one stored value, or one output, from others.
class TilePass {
 public:
  /// `partials` is the stored value in which a loop that accumulates keeps each tile's share.
  TilePass(Lowering& lowering, std::vector<const tiling::TileStage*> stages, ValueId partials);

  const tiling::TileStage& sink() const { return *stages_.back(); }
  bool is_whole() const { return sink().kind == tiling::TileStage::Kind::kWhole; }
  /// Takes equal tiles of about this many pixels a side.
  void cut(int64_t side);
  int64_t tiles() const;
  /// A tile that has a margin on every side, if any has.
  int64_t middle_tile() const;
  /// The floats of one tile's share, if the loop accumulates.
  int64_t partial_size() const;

  // Both give a finished list. A loop that accumulates ends by merging its tiles' shares.
  Result<DispatchList> lower_tile(int64_t tile);
  Result<DispatchList> lower_merge();

 private:
  /// A part of a value, which a place holds densely.
  struct Part {
    Place place;
    Box box;
  };

  size_t step_of(const tiling::TileStage& stage) const;
  Result<Part> read(const ShaderContext& at, size_t index, size_t position,
                    const Window& window) const;
  Status lower_stage(DispatchList& list, size_t index, const Window& window, int64_t tile);
  Status store(const ShaderContext& at, int64_t tile) const;

  Lowering* lowering_;
  std::vector<const tiling::TileStage*> stages_;
  ValueId partials_;
  tiling::TileWalk walk_;
  tiling::Tiling tiling_;
  /// What each stage has made for the current tile.
  std::vector<Part> made_;
};

}  // namespace lutra::vulkan
