#include "compiler/quantize/dynamic_layers.h"

#include "compiler/ir/trace.h"
#include "compiler/quantize/weight_rounding.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/dynamic.h"
#include "runtime/ops/quantize.h"

namespace lutra::compiler {

namespace int8 {

namespace {

/// Smaller layers gain little, and are often the most sensitive.
constexpr int64_t kLeastWeights = 2048;

std::vector<ValueId> store_in(Builder& graph, const RoundedWeight& weight) {
  return weight.store([&](const Tensor& part) { return graph.constant(part); });
}

std::optional<RoundedWeight> rounded_weight_of(const Builder& graph, ValueId weight,
                                               std::optional<WeightForm> form) {
  const Node* expansion = graph.producer(weight);
  if (expansion == nullptr) {
    if (!form || !is_finite_constant(graph.operand(weight))) return std::nullopt;
    return round_weight(graph.operand(weight), *form);
  }
  const auto parts = map_list(expansion->inputs, [&](ValueId id) { return graph.operand(id); });
  const std::optional<CompressedWeight> stored = ops::weight_expanded_by(expansion->op, parts);
  if (!stored || stored->form() == WeightForm::kHalves) return std::nullopt;
  return RoundedWeight::of(*stored);
}

}  // namespace

bool suits_dynamic_int8(const Method& method, const Node& node) {
  // Shorter rows often hold positions or other values of very different sizes.
  constexpr int64_t kLeastDepth = 32;
  constexpr int64_t kLeastOutputs = 16;
  if (!is_any<ops::Linear, ops::Conv2d>(node.op) ||
      method.values[node.outputs[0]].dtype != DType::kFloat32)
    return false;
  const Shape& weight = method.values[node.inputs[1]].shape;
  const int64_t depth = weight[weight.rank() - 1];
  if (const auto* conv = node.op.as<ops::Conv2d>()) {
    const Sliding& sliding = conv->sliding;
    if (conv->groups != 1 || weight[kHeight] != 1 || weight[kWidth] != 1 ||
        sliding.stride != Pair{1, 1} || sliding.pad_begin != Pair{0, 0} ||
        sliding.pad_end != Pair{0, 0}) {
      return false;
    }
  }
  return depth >= kLeastDepth && depth <= ops::kMaxDynamicDepth && weight[0] >= kLeastOutputs &&
         weight.element_count() >= kLeastWeights;
}

bool suits_nibbles(const Shape& weight) {
  // A layer with fewer input channels reads the picture itself, and all else builds on its result.
  constexpr int64_t kLeastChannels = 16;
  return weight[weight.rank() - 1] >= kLeastChannels &&
         weight.element_count() >= std::max(kLeastWeights, weight[0] * RoundedWeight::kBlock);
}

ValueId add_dynamic_linear(Builder& graph, ValueId x, const RoundedWeight& weight, ValueId bias,
                           std::span<const ValueId> bounds) {
  std::vector<ValueId> inputs = store_in(graph, weight);
  inputs.insert(inputs.begin(), x);
  inputs.push_back(bias);
  inputs.insert(inputs.end(), bounds.begin(), bounds.end());
  return graph.add(ops::DynamicLinear{weight.terms()}, std::move(inputs));
}

void add_rounded_layer(Rebuilder& graph, const Method& source, const Node& layer,
                       const RoundedWeight& weight) {
  std::vector<float> bias(weight.shape[0]);
  if (layer.inputs.size() > 2) bias = real_constant(graph, graph[layer.inputs[2]]).value();
  std::ranges::transform(weight.bias_change, bias, bias.begin(), std::plus());
  graph.name_nodes(layer.name);
  const ValueId x = graph[layer.inputs[0]];
  const ValueId biases = graph.floats(bias);
  if (suits_dynamic_int8(source, layer)) {
    graph[layer.outputs[0]] = add_dynamic_linear(graph, x, weight, biases);
    graph.tally("dynamic int8");
  } else {
    const ValueId expanded = graph.add(ops::DequantizeInt4{weight.shape}, store_in(graph, weight));
    graph[layer.outputs[0]] = graph.add(layer.op, {x, expanded, biases});
  }
}

}  // namespace int8

Graph use_dynamic_int8(const Graph& graph, std::optional<WeightForm> form) {
  using namespace int8;
  const Method& method = graph.method;
  const std::vector<Sensitivity> sensitivity = method.find_sensitivity();
  Rebuilder builder(graph);
  for (const Node& node : method.nodes) {
    const auto is_exact = [&] {
      return sensitivity[node.outputs[0]] != 0 && has_exact_filter(method.values[node.inputs[1]]);
    };
    const bool suits = suits_dynamic_int8(method, node) && !is_exact() &&
                       (node.inputs.size() < 3 || real_constant(builder, builder[node.inputs[2]]));
    if (const auto weight =
            suits ? rounded_weight_of(builder, builder[node.inputs[1]], form) : std::nullopt) {
      add_rounded_layer(builder, method, node, *weight);
    } else {
      builder.copy(node);
    }
  }
  return std::move(builder).finish_as(method);
}

}  // namespace lutra::compiler
