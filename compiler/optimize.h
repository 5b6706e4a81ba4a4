// What becomes of a graph between any importer and the writer.
#pragma once

#include "compiler/ir/graph.h"
#include "compiler/options.h"

namespace lutra::compiler {

/// Every pass, in order.
Graph optimize(Graph graph);

/// Attaches images and optimises, as the options say.
Graph complete(Graph imported, const Options& options);

}  // namespace lutra::compiler
