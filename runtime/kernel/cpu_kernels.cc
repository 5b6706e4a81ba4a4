#include "runtime/kernel/cpu_kernels.h"

#include "runtime/kernel/dense_call.h"
#include "runtime/kernel/fused_pixels.h"
#include "runtime/ops/custom.h"

namespace lutra {

namespace {

/// Unlike the library's kernels, it belongs to one executor.
class CustomKernel final : public Kernel {
 public:
  CustomKernel(const CustomOperator& supplied, std::span<const std::string> attributes,
               Operands inputs)
      : Kernel({.name = supplied.name}),
        supplied_(supplied),
        inputs_(inputs.size() - attributes.size()) {
    for (const std::string& name : attributes) {
      attributes_.push_back({name, inputs[inputs_.size() + attributes_.size()]});
    }
  }

  Status run(const KernelCall& call) const override {
    std::ranges::transform(call.inputs.first(inputs_.size()), inputs_.begin(), tensor_of);
    const TensorView& output = call.outputs[0];
    return supplied_.run(
        {inputs_, attributes_, {output.dtype, output.shape, output.address(output.offset)}});
  }

 private:
  const CustomOperator& supplied_;
  std::vector<CustomAttribute> attributes_;
  mutable std::vector<Tensor> inputs_;
};

}  // namespace

Result<const Kernel*> CpuKernels::choose(const Method& method, const Node& node, Operands values) {
  const std::vector<Operand> inputs = select_values(method.values, node.inputs);
  const Result<const Kernel*> kernel =
      node.op.as<ops::Custom>() != nullptr
          ? find_custom(node, inputs)
          : choose_builtin(node, inputs, values[node.inputs[0]].shape);
  return kernel ? kernel : in_context(node.label(), kernel.error());
}

Result<PixelGroups> CpuKernels::fuse_pixels(const Method& method,
                                            std::span<const Node* const> nodes,
                                            Operands values) const {
  const KernelRegistry& registry = options_.kernels();
  if (registry.pixel_fuser == nullptr || isa_ == Isa::kReference) return PixelGroups();
  return registry.pixel_fuser({method, nodes, values, registry, isa_});
}

Result<bool> CpuKernels::takes_halves(const Method& method, const Node& node) const {
  const std::vector<Operand> inputs = select_values(method.values, node.inputs);
  const KernelRequest request{node.op, inputs, isa_, node.sensitivity, Precision::kFloat16};
  const auto always_takes = [&](const KernelCandidate& candidate) {
    return candidate.suits == nullptr && candidate.takes(request, inputs[0].shape);
  };
  if (std::ranges::none_of(options_.kernels().candidates(), always_takes)) return false;
  return weights_.fit_in_halves(node, inputs);
}

Result<const Kernel*> CpuKernels::choose_builtin(const Node& node, Operands inputs,
                                                 const Shape& actual) const {
  const KernelRequest request{node.op, inputs, isa_, node.sensitivity, node.precision};
  for (const KernelCandidate& candidate : options_.kernels().candidates()) {
    if (!candidate.takes(request, actual)) continue;
    if (candidate.suits != nullptr && !is_known(actual)) return nullptr;
    Result<const Kernel*> kernel = weights_.kernel_for(node, candidate, request);
    if (!kernel || *kernel != nullptr) return kernel;
  }
  return no_kernel_for(request);
}

Result<const Kernel*> CpuKernels::find_custom(const Node& node, Operands inputs) {
  for (const auto& [owner, kernel] : custom_) {
    if (owner == node.identity()) return kernel.get();
  }
  const std::vector<std::string> names = node.op.get<ops::Custom>().split_names();
  const auto supplied = std::ranges::find(options_.operators, names[0], &CustomOperator::name);
  if (supplied == options_.operators.end() || !supplied->run) {
    return unsupported("the app must supply the operator ", names[0]);
  }
  auto kernel = std::make_unique<CustomKernel>(*supplied, std::span(names).subspan(1), inputs);
  return custom_.emplace_back(node.identity(), std::move(kernel)).second.get();
}

}  // namespace lutra
