// Spares linear layers the rows that a later slice would drop. A transformer that classifies by one
// token would otherwise compute its whole last block for all of them.
#pragma once

#include "compiler/ir/graph.h"

namespace lutra::compiler {

Graph narrow_rows(Graph graph);

}  // namespace lutra::compiler
