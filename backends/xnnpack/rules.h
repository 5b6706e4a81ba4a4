// Which nodes XNNPACK takes, and what each becomes there.
#pragma once

#include "backends/xnnpack/network.h"

namespace lutra::xnnpack {

/// Between planes and pixels. XNNPACK of 2022 has no transpose, so the delegate does these itself.
bool changes_layout(const Node& node);

Status check_node(const Node& node, Operands values);

/// For a node that passed, and does not change the layout.
Status define_node(Network& network, const Node& node, Operands values);

}  // namespace lutra::xnnpack
