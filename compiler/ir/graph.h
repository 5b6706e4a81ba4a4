// The compiler's graph: a Method that owns its constants.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "compiler/ir/folding.h"
#include "runtime/core/buffer.h"
#include "runtime/program/graph.h"

namespace lutra::compiler {

/// How often each rewrite has fired, by name.
using Tally = std::map<std::string_view, int>;

struct Graph {
  Method method;
  /// The bytes of each value that is a constant, or null. Derived graphs share them.
  std::vector<std::shared_ptr<const Buffer>> storage;
  // The budget and the tally pass from each graph to those derived from it.
  FoldingBudget budget{};
  Tally tally{};
};

/// Removes the nodes and constants that no output, state or `require` needs. Values are renumbered
/// as a file numbers them: inputs, constants in the order of their first use, then each node's
/// outputs.
Graph compact(Graph graph);

template <class T>
std::span<const T> elements_of(const Operand& constant) {
  return {static_cast<const T*>(constant.data),
          static_cast<size_t>(constant.shape.element_count())};
}

}  // namespace lutra::compiler
