// The delegate interface: how an accelerator takes over parts of a graph.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "runtime/executor/kernel.h"
#include "runtime/program/graph.h"

namespace lutra {

/// Nodes that run as one step, and the values that cross its edge.
struct Region {
  /// In running order.
  std::vector<const Node*> nodes;
  /// Values made elsewhere. Constants are not listed: read them from the method.
  std::vector<ValueId> inputs;
  /// Values that are read elsewhere, or that the method returns.
  std::vector<ValueId> outputs;
};

/// A backend sees the portable graph, before any fusion that only the CPU kernels have.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual std::string_view name() const = 0;

  /// Success if the backend can run the node. An error's message is reported as the reason.
  virtual Status supports(const Method& method, const Node& node) const = 0;

  /// Builds the kernel for a region of supported nodes. Its calls receive the region's inputs
  /// and outputs in order. It belongs to one executor, and `method` outlives it.
  /// On failure the region runs on the CPU.
  virtual Result<std::unique_ptr<Kernel>> compile(const Method& method, const Region& region) = 0;
};

}  // namespace lutra
