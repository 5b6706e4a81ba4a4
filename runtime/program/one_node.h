// Programs of a single operator, made on the device.
#pragma once

#include <memory>

#include "lutra/program.h"
#include "runtime/ops/op.h"

namespace lutra {

/// Operands with data become constants, which `owner` keeps alive. The others become the inputs.
/// A dimension of kUnknown takes any size.
Result<Program> one_node_program(const Op& op, Operands operands,
                                 std::shared_ptr<const void> owner = {},
                                 std::string name = "table");

}  // namespace lutra
