// Turns dequantize, operators, quantize into int8 operators, for a model that arrives quantized.
#pragma once

#include "compiler/ir/graph.h"

namespace lutra::compiler {

/// What cannot fold keeps computing in float, between its dequantize and its quantize.
Graph fold_quantize_pairs(const Graph& graph);

}  // namespace lutra::compiler
