// Tensors that an executor keeps from one run to the next. Each has a slot, which is its number
// within the method.
#pragma once

#include "runtime/ops/op.h"

namespace lutra::ops {

/// (first value): what the last successful run wrote to the slot, or else that constant.
struct ReadState {
  static constexpr std::string_view kName = "read_state";
  static constexpr Arity kArity{1, 1};

  int64_t slot = 0;
  /// The axes along which later values may have other sizes than the first.
  Dims open_axes{};

  static void fields(auto& self, auto& visit) {
    visit(1, "slot", self.slot);
    visit(2, "open_axes", self.open_axes);
  }
  Result<Operand> infer(Operands inputs) const {
    Operand state = inputs[0];
    LUTRA_TRY(expect_axes(open_axes, state.shape.rank()));
    for (const int64_t axis : open_axes) state.shape[axis] = kUnknown;
    return state;
  }
};

/// Gives its input, which the next run finds in the slot. The compiler keeps the node though
/// nothing reads its result.
struct WriteState {
  static constexpr std::string_view kName = "write_state";
  static constexpr Arity kArity{1, 1};

  int64_t slot = 0;

  static void fields(auto& self, auto& visit) { visit(1, "slot", self.slot); }
  static Result<Operand> infer(Operands inputs) { return inputs[0]; }
};

}  // namespace lutra::ops
