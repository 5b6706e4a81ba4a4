// Makes a method keep some of its results, and read them again in its next run.
//
// Until the last pass, each state is a plain input and an output after the model's own.
#pragma once

#include "compiler/ir/graph.h"
#include "compiler/options.h"

namespace lutra::compiler {

/// Checks `options.state`, and appends an output for each.
Graph expose_state(Graph graph, const Options& options);
/// Replaces those outputs and their inputs with nodes that write and read the state.
Graph attach_state(Graph graph, const Options& options);

}  // namespace lutra::compiler
