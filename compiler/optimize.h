// What becomes of a graph between any importer and the writer.
#pragma once

#include "compiler/ir/graph.h"
#include "compiler/options.h"

namespace lutra::compiler {

/// Every pass on floats, in order.
Graph optimize(Graph graph);

/// Attaches images and state, optimises and quantizes, as the options say.
Graph complete(Graph imported, const Options& options);

}  // namespace lutra::compiler
