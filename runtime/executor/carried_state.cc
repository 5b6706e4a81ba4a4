#include "runtime/executor/carried_state.h"

#include "runtime/plan/shapes.h"

namespace lutra {

CarriedState::CarriedState(const StagedMethod& method)
    : method_(method),
      inputs_(method.stages[0].method.inputs.size()),
      buffers_(method.state.size()) {
  reset();
}

void CarriedState::reset() {
  std::ranges::transform(method_.state, values().begin(), &StateSlot::first);
}

Result<std::span<const Tensor>> CarriedState::after(std::span<const Tensor> inputs) {
  LUTRA_TRY(
      check_input_count(method_.stages[0].method, inputs_.size() - buffers_.size(), inputs.size()));
  std::ranges::copy(inputs, inputs_.begin());
  return std::span<const Tensor>(inputs_);
}

Status CarriedState::advance(std::span<const Tensor> next) {
  const auto copy = [&](size_t slot, const Tensor& value, const Buffer& target) {
    std::copy_n(static_cast<const std::byte*>(value.data), byte_size(value.dtype, value.shape),
                target.data());
    values()[slot] = {value.dtype, value.shape, target.data()};
  };
  for (size_t slot = 0; slot < next.size(); ++slot) {
    const auto& [first, shape, writer] = method_.state[slot];
    if (!may_equal(next[slot].shape, shape))
      return invalid(writer, ": it writes ", next[slot].shape, " to a state of ", shape);
    const size_t bytes = byte_size(next[slot].dtype, next[slot].shape);
    if (bytes <= buffers_[slot].size()) continue;
    // The old value moves too, since a later slot may still fail.
    LUTRA_ASSIGN(Buffer larger, Buffer::allocate(bytes));
    if (values()[slot].data == buffers_[slot].data()) copy(slot, values()[slot], larger);
    buffers_[slot] = std::move(larger);
  }
  for (size_t slot = 0; slot < next.size(); ++slot) copy(slot, next[slot], buffers_[slot]);
  return {};
}

}  // namespace lutra
