// Chooses each step's Tuning by timing them all. Only a run that is one round is timed.
#pragma once

#include "backends/vulkan/gpu.h"
#include "backends/vulkan/lowering.h"

namespace lutra::vulkan {

/// Adds to the GPU's timings, unless they have every step already.
Status time_tunings(const std::shared_ptr<const Gpu>& gpu, const Method& method, Operands values,
                    Choices choices, size_t budget);

/// Gives each node the Tuning that the GPU's timings have for it, or else the first.
void recall_tunings(const Gpu& gpu, const Method& method, Operands values, Choices& choices);

}  // namespace lutra::vulkan
