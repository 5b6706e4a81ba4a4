// Branches and loops. A method stays one list of nodes, in which a *block* is all that depends on a
// `block` node, up to the `leave` nodes that take its results out. So passes, kernels and backends
// treat its nodes as any others, and only runtime/plan/staging.h knows what runs when.
//
//   if (c) a else b     leave(a, block(c), b), where b lies in a block(!c)
//   while (c) x = f(x)  leave(next, repeat(c', block(c), next), x), where next = f(carry(x, block))
#pragma once

#include "runtime/ops/op.h"

namespace lutra::ops {

inline Status expect_flag(std::string_view role, const Operand& flag) {
  return expect_vector(role, flag, dtype_set(DType::kBool), 1);
}

/// (condition [1], the block around it if any): opens a block that runs only if the condition
/// holds.
struct Block {
  static constexpr std::string_view kName = "block";
  static constexpr Arity kArity{1, 2};
  static constexpr bool kCounts = true;
  /// Keeps two blocks with the same condition apart.
  int64_t number = 0;

  static void fields(auto& self, auto& visit) { visit(1, "number", self.number); }
  static Result<Operand> infer(Operands inputs) {
    for (const Operand& input : inputs) LUTRA_TRY(expect_flag("the condition", input));
    return Operand{DType::kBool, {1}};
  }
};

/// (x, block): x, as the block's nodes read it. Nothing is copied.
struct Capture {
  static constexpr std::string_view kName = "capture";
  static constexpr Arity kArity{2, 2};

  static Result<Operand> infer(Operands inputs) {
    LUTRA_TRY(expect_flag("the block", inputs[1]));
    return Operand{inputs[0].dtype, inputs[0].shape};
  }
};

/// (first value, block): that value in a loop's first iteration, and afterwards what its `repeat`
/// was given for the slot.
struct Carry {
  static constexpr std::string_view kName = "carry";
  static constexpr Arity kArity{2, 2};
  int64_t slot = 0;
  /// The axes along which later values may have other sizes than the first.
  Dims open_axes{};

  static void fields(auto& self, auto& visit) {
    visit(1, "slot", self.slot);
    visit(2, "open_axes", self.open_axes);
  }
  Result<Operand> infer(Operands inputs) const {
    LUTRA_ASSIGN(Operand carried, Capture::infer(inputs));
    LUTRA_TRY(expect_axes(open_axes, carried.shape.rank()));
    for (const int64_t axis : open_axes) carried.shape[axis] = kUnknown;
    return carried;
  }
};

/// (again [1], block, the next value of each slot): runs the block once more if `again` holds. The
/// result stands for the block.
struct Repeat {
  static constexpr std::string_view kName = "repeat";
  static constexpr Arity kArity{2, kMaxStep};
  static constexpr size_t kFirstSlot = 2;

  static Result<Operand> infer(Operands inputs) { return Block::infer(inputs.first(kFirstSlot)); }
  /// One backward sweep cannot see what the next iteration does with a value.
  static Sensitivity sensitivity(Operands /*inputs*/, size_t /*position*/, Sensitivity /*result*/) {
    return kDecisive;
  }
};

/// (x, block, otherwise): the last value of x if the block has run. `otherwise` may lie in another
/// block, which must then have run.
struct Leave {
  static constexpr std::string_view kName = "leave";
  static constexpr Arity kArity{3, 3};

  static Result<Operand> infer(Operands inputs) {
    LUTRA_ASSIGN(Operand result, Capture::infer(inputs));
    LUTRA_TRY(expect_dtype("the other result", inputs[2], dtype_set(result.dtype)));
    LUTRA_TRY(expect_rank("the other result", inputs[2], result.shape.rank()));
    for (int axis = 0; axis < result.shape.rank(); ++axis) {
      if (result.shape[axis] != inputs[2].shape[axis]) result.shape[axis] = kUnknown;
    }
    return result;
  }
};

}  // namespace lutra::ops
