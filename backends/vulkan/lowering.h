// From nodes to dispatches.
#pragma once

#include "backends/vulkan/recipe.h"

namespace lutra::vulkan {

Status check_node(const Node& node, Operands values);

/// For a method whose nodes have all passed. With `halves`, layers multiply in half precision.
Result<Recipe> lower(const Method& method, Operands values, bool halves);

}  // namespace lutra::vulkan
