// Finds every value's shape from the inputs' shapes.
#pragma once

#include <span>
#include <vector>

#include "runtime/core/buffer.h"
#include "runtime/plan/schedule.h"

namespace lutra {

struct Shapes {
  /// Every dimension of these is known. Constants and shape arithmetic have data.
  std::vector<Operand> values;
  /// Owns the results of shape arithmetic, and copies of the inputs that it read.
  std::vector<Buffer> buffers;

  /// Whether these inputs would give the same shapes. Allocates nothing.
  bool hold_for(const Method& method, std::span<const Tensor> inputs) const;
};

/// Checks the inputs against the method, and each node against its actual shapes.
Result<Shapes> resolve_shapes(const Schedule& schedule, std::span<const Tensor> inputs);

Status check_input_count(const Method& method, size_t expected, size_t given);

/// Whether an input's elements can be read: its pointer is set and aligned.
Status check_input_data(const InputInfo& info, const Tensor& input);

}  // namespace lutra
