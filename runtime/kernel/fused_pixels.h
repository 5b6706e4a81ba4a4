// A run of per-pixel nodes as one kernel, which holds only a few lines of the values between them.
#pragma once

#include <memory>
#include <vector>

#include "runtime/kernel/kernel_registry.h"
#include "runtime/program/graph.h"

namespace lutra {

struct FusedPixels {
  /// A `map_pixels` from the values that the members read to the last member's result.
  Node node;
  /// In running order. Another step may compute a member again, if it needs that result.
  std::vector<const Node*> members;
  std::unique_ptr<Kernel> kernel;
};

struct FusionRequest {
  const Method& method;
  /// The nodes that the CPU computes, in running order.
  std::span<const Node* const> nodes;
  /// The method's values, with their actual shapes.
  Operands values;
  const KernelRegistry& kernels;
  Isa isa;
};

}  // namespace lutra
