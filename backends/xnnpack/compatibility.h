// The calls that differ between XNNPACK's interface of 2022, which has a function for each
// elementwise operator, and the unified one that followed in 2024. All others are the same in both.
#pragma once

#include <xnnpack.h>

#include <cmath>
#include <span>

#include "runtime/ops/function.h"

namespace lutra::xnnpack {

/// One of XNNPACK's values.
using Id = uint32_t;

/// Of a result, as real numbers.
struct Bounds {
  float min = -INFINITY;
  float max = INFINITY;
};

/// That of 2022 aborts on a half-precision network that has a hard swish, or reads its own output.
bool has_fragile_halves();

/// That of 2024 applies a fused clamp to the layer's padding too, as if those integers were floats.
/// Bounds around the denormals leave them as they are.
bool fuses_safely(Bounds clamp);

bool has_unary(UnaryKind kind);
xnn_status define_unary(xnn_subgraph_t graph, const UnaryFunction& function, Id input, Id output);

/// Any kind but kPow. PReLU takes an image, and a constant slope for each channel. Only sums and
/// differences take bounds.
xnn_status define_binary(xnn_subgraph_t graph, BinaryKind kind, Id a, Id b, Id output,
                         Bounds bounds = {});

/// Between floats and int8.
xnn_status define_convert(xnn_subgraph_t graph, Id input, Id output);

/// [N, H, W, C] -> [N, 1, 1, C].
xnn_status define_mean_of_pixels(xnn_subgraph_t graph, Id input, Id output);
xnn_status define_depth_to_space(xnn_subgraph_t graph, uint32_t block, Id input, Id output);

/// Plans a runtime's memory, and gives its inputs and outputs their addresses.
xnn_status set_up(xnn_runtime_t runtime, std::span<const xnn_external_value> externals);

}  // namespace lutra::xnnpack
