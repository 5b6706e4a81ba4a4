// The GPU's policy for the runtime's tiling engine: which values to store, and how large a tile is.
#pragma once

#include "backends/vulkan/run_plan.h"

namespace lutra::vulkan {

/// Makes one round if that takes little memory. Otherwise it takes the tiles with the least work
/// that fit `budget` and the GPU.
Result<RunPlan> plan_run(Lowering& lowering, size_t budget);

}  // namespace lutra::vulkan
