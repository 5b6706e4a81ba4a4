// Which resizes have an int8 form.
#pragma once

#include <optional>
#include <vector>

#include "runtime/ops/integer.h"
#include "runtime/ops/resize.h"

namespace lutra::compiler::int8 {

/// The upsampling that reads the same pixels with the same weights, if there is one.
std::optional<ops::IntUpsample> upsample_like(const ops::Resize& resize,
                                              std::vector<Operand> inputs);

}  // namespace lutra::compiler::int8
