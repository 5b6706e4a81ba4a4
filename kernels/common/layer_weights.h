// The constant weight and bias of a layer (x, weight, optional bias), however a file stores them.
#pragma once

#include <span>

#include "runtime/core/buffer.h"
#include "runtime/kernel/kernel_registry.h"
#include "runtime/ops/compressed_weight.h"

namespace lutra::kernels {

inline bool has_constant_weights(const KernelRequest& request) {
  return request.inputs[1].data != nullptr && request.inputs.back().data != nullptr;
}

/// The bias may be null.
inline const float* bias_of(const KernelRequest& request) {
  return request.inputs.size() > 2 ? static_cast<const float*>(request.inputs[2].data) : nullptr;
}

inline bool stays_compressed(const KernelRequest& request) {
  return CompressedWeight::stays_compressed(request.inputs[1]);
}

/// As `stays_compressed`, unless the kernel computes in the very halves that the weight has.
inline bool widens_while_running(const KernelRequest& request) {
  return stays_compressed(request) &&
         (request.precision != Precision::kFloat16 ||
          CompressedWeight::of(request.inputs[1])->form() != WeightForm::kHalves);
}

/// Gives a weight as floats, a few output channels at a time.
class FloatWeights {
 public:
  /// `taps` is [O, KH, KW, C / groups], and picks from the weight's dense elements.
  FloatWeights(const Operand& weight, const Layout& taps) : weight_(weight), taps_(taps) {}

  /// A view in which only these channels may be read, until the next call.
  Result<TensorView> of(Range channels);

 private:
  const Operand& weight_;
  Layout taps_;
  Buffer expanded_;
};

}  // namespace lutra::kernels
