// Keeps a large picture's rows and columns apart, so that it can run in tiles.
//
// Models flatten pixels into a sequence, or cut them into windows, and later make a picture of them
// again. This pass follows each reshape and transpose as a view of the picture. It does the work
// between on the picture itself, whose pixels are the windows.
#pragma once

#include "compiler/ir/graph.h"

namespace lutra::compiler {

/// Nothing if the graph takes no large picture, or would gain nothing.
std::optional<Graph> unflatten_pixels(const Graph& graph);

}  // namespace lutra::compiler
