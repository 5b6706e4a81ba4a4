// Finds the warps that move each pixel only a little, so that they can run in tiles.
//
// Such a grid is the identity, plus a flow that has gone through tanh, a sigmoid or a clamp. This
// pass gives its `grid_sample` the largest length of that flow, which may depend on sizes.
#pragma once

#include "compiler/ir/graph.h"

namespace lutra::compiler {

Graph bound_warps(Graph graph);

}  // namespace lutra::compiler
