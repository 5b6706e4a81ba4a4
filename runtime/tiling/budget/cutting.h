// Decides along which axes each step is cut into tiles, from its operator's rule.
#pragma once

#include "runtime/tiling/tile_stage.h"

namespace lutra::tiling {

/// The stages start whole. Operators that are defined on pictures say where their rows are,
/// and the rules of the others carry that forwards and backwards through the graph.
void cut_stages(std::span<TileStage> stages, size_t value_count);

}  // namespace lutra::tiling
