// The table from ONNX's operator names to the functions that lower them.
#pragma once

#include <map>

#include "compiler/onnx/node.h"

namespace lutra::compiler {

/// The values of a node's outputs, from the first. Using a later one is refused.
struct Lowered : std::vector<ValueId> {
  Lowered() = default;
  Lowered(ValueId first, ValueId second) : vector{first, second} {}
  Lowered(ValueId only) { push_back(only); }  // NOLINT(google-explicit-constructor)
};

using Lowerings = std::map<std::string_view, std::function<Lowered(OnnxNode& node)>>;

Lowerings convolution_lowerings();
Lowerings elementwise_lowerings();
Lowerings lut_lowerings();
Lowerings matmul_lowerings();
Lowerings movement_lowerings();
Lowerings norm_lowerings();
Lowerings resize_lowerings();
Lowerings shape_lowerings();
Lowerings tile_lowerings();

/// ONNX puts channels second, and Lutra's image operators put them last. A sequence [N, C, L]
/// becomes an image one pixel high.
ValueId to_nhwc(Builder& graph, ValueId value);
ValueId from_nhwc(Builder& graph, ValueId image, int rank);

/// The sizes of some axes, as an int64 vector. It is a constant if they are known.
ValueId sizes_of(Builder& graph, ValueId value, const Dims& axes);
/// `value` in the shape of `model`.
ValueId reshape_like(Builder& graph, ValueId value, ValueId model);
/// Joins all axes from `axis` on into one.
ValueId flatten_from(Builder& graph, ValueId value, int64_t axis);

/// Axes that older opsets give as an attribute, and newer ones as input 1. It reads an input,
/// so call it after the other attributes are read.
std::optional<Ints> axes_attribute_or_input(OnnxNode& node);

}  // namespace lutra::compiler
