// Every operator that a program may use.
#pragma once

#include <span>
#include <string_view>

#include "runtime/ops/op.h"

namespace lutra {

std::span<const OpDef* const> all_op_defs();

/// Null if this runtime has no such operator.
const OpDef* find_op_def(std::string_view name);

}  // namespace lutra
