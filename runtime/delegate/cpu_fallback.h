// The CPU's way to run a backend's region. It costs nothing until it is needed.
#pragma once

#include "lutra/backend.h"
#include "runtime/delegate/context.h"
#include "runtime/plan/runner.h"

namespace lutra {

class CpuFallback {
 public:
  CpuFallback(Context& context, const Schedule& outer, const Region& region);

  /// The region as a method of its own.
  const Method& method() const { return method_; }
  /// The shapes of its values for these inputs.
  Result<Shapes> resolve(std::span<const Tensor> inputs) const {
    return resolve_shapes(runner_.schedule(), inputs);
  }

  Status prepare(std::span<const Tensor> inputs, MemoryAllowance allowance);
  /// Prepares first, if need be.
  Status run(const DelegateCall& call, const MemoryAllowance& allowance);
  /// Gives its arena back.
  void release();

 private:
  Context& context_;
  Method method_;
  Runner runner_;
  std::vector<MutableImage> frames_;
  RegionBytes bytes_{context_};
};

}  // namespace lutra
