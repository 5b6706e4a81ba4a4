// Folds a constant scale or shift of each channel into the convolution or linear layer before it.
// A batch norm arrives as one of each. It needs channels last, so it follows layout assignment.
#pragma once

#include "compiler/ir/graph.h"

namespace lutra::compiler {

Graph fold_affine(const Graph& graph);

}  // namespace lutra::compiler
