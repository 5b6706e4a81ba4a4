// A colour table as a 3D texture, whose filter interpolates in hardware.
#pragma once

#include "backends/vulkan/dispatch_list.h"

namespace lutra::vulkan {

/// Whether the filter keeps a `grade_image` within one level of the exact result.
bool suits_filter(const Op& op, Operands inputs, const GpuTraits& gpu);

/// The table is a constant [1, 3, D, D, D].
Place keep_cube(DispatchList& list, const Operand& table);
/// The same table as quads of floats in a buffer, for pictures that need more than the filter
/// gives.
Place keep_corners(DispatchList& list, const Operand& table);

}  // namespace lutra::vulkan
