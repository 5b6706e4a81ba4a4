// Joins narrow convolutions of one image, such as a detector's heads, into one whose channels are
// then sliced. Apart, each would read the whole image to fill a part of a vector.
#pragma once

#include "compiler/ir/graph.h"

namespace lutra::compiler {

Graph merge_siblings(Graph graph);

}  // namespace lutra::compiler
