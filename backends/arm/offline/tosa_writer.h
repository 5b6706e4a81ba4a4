// Turns a TOSA graph into the bytes of a .tosa file.
#pragma once

#include "backends/arm/offline/tosa_graph.h"

namespace lutra::tosa {

/// Inputs are named input_0, input_1 and so on, and outputs likewise. The same graph always gives
/// the same bytes.
std::vector<std::byte> write_file(const Graph& graph);

}  // namespace lutra::tosa
