// Lets a shape depend on a large tensor's elements, as when boxes that a network found crop a
// picture.
#pragma once

#include "compiler/ir/graph.h"

namespace lutra::compiler {

/// A plan computes shapes before it runs, and only from small tensors. So each number of a shape
/// that comes of a large one is read in one stage, and used in the next.
Graph read_sizes_from_data(const Graph& graph);

}  // namespace lutra::compiler
