#include "kernels/reference/reference.h"

#include "kernels/families.h"

namespace lutra::kernels {

namespace reference {

namespace {

class FunctionKernel final : public Kernel {
 public:
  FunctionKernel(Op op, Function function, Strides strides, ScratchBytes scratch)
      : Kernel({.name = "reference", .strided = strides == Strides::kAny}),
        op_(std::move(op)),
        function_(function),
        scratch_(scratch) {}

  size_t scratch_bytes(const KernelCall& call) const override { return scratch_(op_, call); }
  Status run(const KernelCall& call) const override { return function_(op_, call); }

 private:
  Op op_;
  Function function_;
  ScratchBytes scratch_;
};

}  // namespace

KernelResult make_kernel(const Op& op, Function function, Strides strides, ScratchBytes scratch) {
  return std::make_unique<FunctionKernel>(op, function, strides, scratch);
}

}  // namespace reference

void add_reference_kernels(KernelRegistry& registry) {
  reference::add_cast(registry);
  reference::add_elementwise(registry);
  reference::add_images(registry);
  reference::add_indexing(registry);
  reference::add_integers(registry);
  reference::add_logic(registry);
  reference::add_lookups(registry);
  reference::add_movement(registry);
  reference::add_products(registry);
  reference::add_recurrent(registry);
  reference::add_resampling(registry);
  reference::add_search(registry);
  reference::add_sizes(registry);
  reference::add_statistics(registry);
  reference::add_warps(registry);
}

}  // namespace lutra::kernels
