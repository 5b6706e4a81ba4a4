// Computing at compile time: what is worth it, and how it is done.
#pragma once

#include <optional>
#include <vector>

#include "runtime/core/buffer.h"
#include "runtime/ops/op.h"

namespace lutra::compiler {

/// How many bytes of results may still be computed and kept. It starts small and grows with the
/// model's own constants, so that no small file can fold into a huge one.
class FoldingBudget {
 public:
  void credit(size_t constant_bytes) { bytes_ += kPerConstantByte * constant_bytes; }
  /// Whether to fold this node. If so, it is paid for.
  bool admit(const Op& op, Operands inputs, Operands outputs);

 private:
  /// A weight is widened, transposed and scaled, each time into a new copy.
  static constexpr size_t kPerConstantByte = 8;
  size_t bytes_ = size_t{4} << 20;
};

/// Whether an operator's result follows from its inputs alone, and means the same in every run.
bool can_evaluate(const Op& op);

/// Runs an operator, and points each output at its buffer. The bits are the same on every host.
std::vector<Buffer> evaluate(const Op& op, Operands inputs, std::span<Operand> outputs);

/// The elements of a short tensor of integers or bools, such as a shape. Those that only a run can
/// tell are absent.
using Entries = std::vector<std::optional<int64_t>>;

/// What the operand itself says. Empty if it is no such tensor.
Entries entries_of(const Operand& operand);

/// What follows for a node's output from `known`, the entries of its inputs. Empty if nothing does.
Entries follow_entries(const Op& op, Operands inputs, std::span<const Entries> known,
                       const Operand& output);

}  // namespace lutra::compiler
