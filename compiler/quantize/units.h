// Which nodes of a float graph are worth making int8, and which of them go together.
#pragma once

#include <vector>

#include "compiler/quantize/roles.h"

namespace lutra::compiler::int8 {

/// Nodes that become one int8 node, such as a convolution and its ReLU, or a chain of activations.
/// Each but the first is the only reader of the one before. To a user it is a layer.
struct Unit {
  std::vector<const Node*> nodes;
  /// The role of the first node.
  Role role = Role::kFloat;

  const Node& head() const { return *nodes.front(); }
  ValueId output() const { return nodes.back()->outputs[0]; }
};

/// Whether each value depends on the elements of an input, rather than on sizes alone.
std::vector<bool> find_signals(const Method& method);

/// The units, in running order. Arithmetic that stands apart from every convolution and linear
/// layer is left out, unless the method has none, and so is arithmetic on sizes.
std::vector<Unit> find_units(const Method& method);

/// By unit: whether it is int8, and a chain of such units ties it to a layer. With no layer among
/// the units, no tie is needed.
std::vector<bool> find_tied_units(const Method& method, std::span<const Unit> units,
                                  std::vector<bool> is_int8);

/// By node. Samples may never reach a branch or a late iteration, so blocks stay in float32.
std::vector<bool> find_nodes_in_blocks(const Method& method);

}  // namespace lutra::compiler::int8
