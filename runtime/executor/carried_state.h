// The tensors that an executor carries from one run to the next.
#pragma once

#include "runtime/core/buffer.h"
#include "runtime/plan/stages.h"

namespace lutra {

class CarriedState {
 public:
  /// `method` must outlive it.
  explicit CarriedState(const StagedMethod& method);

  /// Returns every slot to its first value. The memory stays, so that no run need allocate.
  void reset();
  /// The caller's inputs, and then the slots' values. The result lasts until the next call.
  Result<std::span<const Tensor>> after(std::span<const Tensor> inputs);
  /// Copies the slots' next values, all or none. It allocates only for one that has grown.
  Status advance(std::span<const Tensor> next);

 private:
  std::span<Tensor> values() { return std::span(inputs_).last(buffers_.size()); }

  const StagedMethod& method_;
  std::vector<Tensor> inputs_;
  std::vector<Buffer> buffers_;
};

}  // namespace lutra
