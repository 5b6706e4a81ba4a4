// Common subexpressions: equal constants become one, and so do nodes that compute the same thing.
#pragma once

#include "compiler/ir/graph.h"

namespace lutra::compiler {

Graph merge_duplicates(const Graph& graph);

}  // namespace lutra::compiler
