#include "runtime/delegate/cpu_fallback.h"

#include "runtime/tiling/planner.h"

namespace lutra {

namespace {

/// A region has no shape arithmetic of its own, and is given the results of the method's.
ShapeArithmetic inherit_arithmetic(const Schedule& outer, const Region& region,
                                   const Method& part) {
  ShapeArithmetic arithmetic{std::vector<bool>(part.nodes.size()),
                             std::vector<bool>(part.values.size())};
  for (size_t index = 0; index < region.inputs.size(); ++index) {
    arithmetic.values[part.inputs[index].value] = outer.arithmetic.values[region.inputs[index]];
  }
  return arithmetic;
}

}  // namespace

CpuFallback::CpuFallback(Context& context, const Schedule& outer, const Region& region)
    : context_(context),
      method_(region.extract(*outer.method)),
      runner_({method_, context.kernels, inherit_arithmetic(outer, region, method_)},
              tiling::make_plan) {}

Status CpuFallback::prepare(std::span<const Tensor> inputs, MemoryAllowance allowance) {
  bytes_.set(0);
  allowance.taken += context_.region_bytes;
  Status status = no_throw([&] { return runner_.prepare(inputs, context_.threads, allowance); });
  bytes_.set(runner_.memory_use().arena_bytes);
  return status;
}

Status CpuFallback::run(const DelegateCall& call, const MemoryAllowance& allowance) {
  frames_.clear();
  for (const MutableTensor& output : call.outputs) {
    if (output.dtype == DType::kImage) frames_.push_back(*static_cast<MutableImage*>(output.data));
  }
  for (bool is_done = false; !is_done;) {
    LUTRA_TRY(prepare(call.inputs, allowance));
    LUTRA_TRY(runner_.bind_inputs(call.inputs));
    LUTRA_TRY(runner_.bind_frames(frames_));
    LUTRA_ASSIGN(is_done, runner_.run(context_.threads, call.profile));
  }
  for (size_t index = 0; index < call.outputs.size(); ++index) {
    const auto& [dtype, shape, data] = runner_.plan()->outputs()[index];
    if (dtype == DType::kImage) continue;
    std::copy_n(static_cast<const std::byte*>(data), byte_size(dtype, shape),
                static_cast<std::byte*>(call.outputs[index].data));
  }
  return {};
}

void CpuFallback::release() {
  bytes_.set(0);
  runner_.release_memory();
}

}  // namespace lutra
