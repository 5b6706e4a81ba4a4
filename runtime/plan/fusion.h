// Folds elementwise nodes into the epilogue of the node before them.
#pragma once

#include <vector>

#include "runtime/kernel/kernel.h"
#include "runtime/program/region.h"

namespace lutra {

/// A node, and those that its epilogue takes over.
struct FusedNodes {
  /// The inputs are the first node's, and then the residual if there is one.
  Region region;
  /// The epilogue's `residual` is unset, since no value has an address yet.
  Epilogue epilogue;

  bool has_residual() const { return region.inputs.size() > region.nodes[0]->inputs.size(); }
};

/// Whether any of these values has elements. Nodes whose outputs have none need not run.
bool has_elements(std::span<const ValueId> ids, Operands values);

/// Fuses among `nodes`, which are in running order. `values` have their actual shapes, because an
/// add is a residual only if nothing broadcasts.
///
/// `reads` counts the readers of each value. `has_epilogue` and the result are by node of the
/// method. A group stands at its last node, by when its residual is sure to exist. The other
/// entries have no nodes.
std::vector<FusedNodes> fuse_epilogues(const Method& method, std::span<const Node* const> nodes,
                                       Operands values, const std::vector<bool>& has_epilogue,
                                       std::span<const int> reads);

}  // namespace lutra
