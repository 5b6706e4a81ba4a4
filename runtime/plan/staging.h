// Decides in which stage each node runs.
//
// A node that reads a count waits for the next stage, and a block has stages of its own, which an
// executor can skip or repeat. Otherwise each node goes as early as it can, which gives the fewest.
#pragma once

#include <vector>

#include "runtime/program/graph.h"

namespace lutra {

struct Staging {
  /// The method itself, which comes first, or one of its blocks.
  struct Scope {
    size_t parent = 0;
    const Node* block = nullptr;
    /// It is null unless the block is a loop.
    const Node* repeat = nullptr;
    /// Both stages are the scope's own, and those of its blocks lie between them.
    size_t first_stage = 0;
    size_t last_stage = 0;
  };

  std::vector<Scope> scopes;
  // Both vectors are by value.
  std::vector<size_t> scope_of;
  std::vector<size_t> stage_of;
};

/// Refuses blocks that do not nest, or whose values escape.
Result<Staging> assign_stages(const Method& method);

}  // namespace lutra
