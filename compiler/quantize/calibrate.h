// Static int8 for a float model: observe, choose what stays in float, and convert the rest.
#pragma once

#include "compiler/ir/graph.h"
#include "compiler/quantize/options.h"

namespace lutra::compiler {

Graph calibrate(const Graph& graph, const Calibration& calibration);

}  // namespace lutra::compiler
