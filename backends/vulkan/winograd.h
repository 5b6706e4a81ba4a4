// 3x3 convolutions by Winograd's F(4x4, 3x3), with a quarter of the multiplications.
#pragma once

#include "backends/vulkan/context.h"

namespace lutra::vulkan {

/// Whether the method would be faster for this conv2d, and could change nothing but its rounding.
bool has_winograd_filter(const Op& op, Operands inputs, const GpuTraits& gpu);
bool suits_winograd(const ShaderContext& at);
Status lower_winograd(const ShaderContext& at);

}  // namespace lutra::vulkan
