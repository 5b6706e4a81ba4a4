// Whether a model is a filter, whose result lies pixel for pixel on its input.
#pragma once

#include "compiler/ir/graph.h"

namespace lutra::compiler {

/// Whether `value` has the height and width of the picture in input `position`. Each of
/// `input_axes` and `value_axes` starts with those two. Open sizes are tried at a few lengths, both
/// odd and even.
bool keeps_size(const Graph& graph, size_t position, const Dims& input_axes, ValueId value,
                const Dims& value_axes);

}  // namespace lutra::compiler
