// The compiler's graph: a Method that owns its constants.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/core/buffer.h"
#include "runtime/program/graph.h"

namespace lutra::compiler {

struct Graph {
  Method method;
  /// By value: a constant's bytes, or null. Graphs derived from one another share them.
  std::vector<std::shared_ptr<const Buffer>> storage;
};

/// The same graph without the nodes and constants that no output needs. Values are renumbered
/// as a file numbers them: inputs, constants, then each node's outputs.
Graph compact(const Graph& graph);

template <class T>
std::span<const T> elements_of(const Operand& constant) {
  return {static_cast<const T*>(constant.data),
          static_cast<size_t>(constant.shape.element_count())};
}

}  // namespace lutra::compiler
