// Layers whose activations stay floats, with dynamic int8 products or with int4 weights.
#pragma once

#include "compiler/quantize/options.h"
#include "compiler/quantize/rounded_weight.h"

namespace lutra::compiler {

/// Gives every layer that suits them dynamic int8 products, with no samples. Float weights are
/// rounded to `form`, or with none stay floats. Compressed ones keep their codes.
Graph use_dynamic_int8(const Graph& graph, std::optional<WeightForm> form);

namespace int8 {

/// Whether a node is a linear layer or a 1x1 convolution, and large enough to gain.
bool suits_dynamic_int8(const Method& method, const Node& node);
/// Whether a weight has enough terms to fill its blocks, and is large enough to matter.
bool suits_nibbles(const Shape& weight);

/// `bounds` is empty, or the low and the high that every row's range must reach.
ValueId add_dynamic_linear(Builder& graph, ValueId x, const RoundedWeight& weight, ValueId bias,
                           std::span<const ValueId> bounds = {});

/// Adds a layer of the source with a rounded weight. Its products are int8 if it suits them, and
/// otherwise the weight must be nibbles. Its bias must be constant.
void add_rounded_layer(Rebuilder& graph, const Method& source, const Node& layer,
                       const RoundedWeight& weight);

}  // namespace int8

}  // namespace lutra::compiler
