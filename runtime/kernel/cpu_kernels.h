// Chooses the CPU kernel of a node: one of the library's, or the app's own.
#pragma once

#include <memory>
#include <vector>

#include "lutra/executor.h"
#include "runtime/kernel/weight_store.h"

namespace lutra {

class CpuKernels {
 public:
  /// `program` and `options` must outlive it.
  CpuKernels(const ProgramData& program, const ExecutorOptions& options, Isa isa)
      : weights_(program), options_(options), isa_(isa) {}

  /// The best kernel for the shapes in `values`, which lasts at least as long as this object. It is
  /// null if the choice waits for a size that is still open.
  Result<const Kernel*> choose(const Method& method, const Node& node, Operands values);

  /// Finds the runs of per-pixel work among `nodes`, and makes a kernel for each at these shapes.
  Result<PixelGroups> fuse_pixels(const Method& method, std::span<const Node* const> nodes,
                                  Operands values) const;

  /// Whether the app asks for half precision, and the CPU has it.
  bool allows_halves() const { return kHasHalves && options_.fp16 && has(isa_, kHalfIsa); }
  /// Whether a kernel takes the node in half precision at any size, and halves hold its constants.
  Result<bool> takes_halves(const Method& method, const Node& node) const;

 private:
  Result<const Kernel*> choose_builtin(const Node& node, Operands inputs,
                                       const Shape& actual) const;
  Result<const Kernel*> find_custom(const Node& node, Operands inputs);

  WeightStore weights_;
  const ExecutorOptions& options_;
  Isa isa_;
  std::vector<std::pair<const Node*, std::unique_ptr<Kernel>>> custom_;
};

}  // namespace lutra
