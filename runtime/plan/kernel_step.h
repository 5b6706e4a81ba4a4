// The usual step: one CPU kernel, with the elementwise nodes that its epilogue takes over.
#pragma once

#include "runtime/plan/fusion.h"
#include "runtime/plan/step.h"

namespace lutra {

class KernelStep final : public Step {
 public:
  KernelStep(FusedNodes fused, const Kernel& chosen);

  /// The same step, or null if it is of another kind.
  static const KernelStep* of(const Step& step) {
    return step.op != nullptr ? static_cast<const KernelStep*>(&step) : nullptr;
  }

  const Node& node() const { return *region.nodes[0]; }
  bool has_residual() const { return region.inputs.size() > node().inputs.size(); }
  /// The kernel's own call, from one whose inputs end with the residual, if there is one.
  KernelCall with_epilogue(KernelCall call) const;

  size_t scratch_bytes(const KernelCall& call) const override {
    return kernel.scratch_bytes(with_epilogue(call));
  }
  Status run(const KernelCall& call, Profile* profile) override;

  const Kernel& kernel;
  /// What holds the node and the kernel, if they were made for this plan.
  std::shared_ptr<const void> owner;

 private:
  Epilogue epilogue_;
};

}  // namespace lutra
