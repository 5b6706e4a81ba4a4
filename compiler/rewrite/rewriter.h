// Applies rules to a graph until none fits.
#pragma once

#include "compiler/ir/graph.h"
#include "compiler/rewrite/rules.h"

namespace lutra::compiler::rewrite {

/// Returns whether any rule fired. The graph's tally says which.
bool apply_rules(const Rules& rules, Graph& graph);

}  // namespace lutra::compiler::rewrite
