#include "compiler/passes/fold_affine.h"

#include <cmath>
#include <optional>

#include "compiler/ir/builder.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

/// Each has inputs (x, weight, optional bias), with output channels first in the weight.
bool has_constant_weights(const Builder& builder, const Node& node) {
  const Op& op = node.op;
  const bool is_layer = op.as<ops::Conv2d>() != nullptr ||
                        op.as<ops::ConvTranspose2d>() != nullptr || op.as<ops::Linear>() != nullptr;
  return is_layer && builder.is_constant(node.inputs[1]) && builder.is_constant(node.inputs.back());
}

/// Whether it holds one finite value for all channels of `shape`, or one for each.
bool is_per_channel(const Operand& operand, const Shape& shape) {
  const int rank = operand.shape.rank();
  if (operand.data == nullptr || rank > shape.rank()) return false;
  const int64_t count = operand.shape.element_count();
  const bool along_channels =
      count == 1 || (count == operand.shape[rank - 1] && count == shape[shape.rank() - 1]);
  return along_channels &&
         std::ranges::all_of(elements_of<float>(operand), [](float x) { return std::isfinite(x); });
}

/// The layer that computes `op(layer, factor)` in one step, if there is one.
std::optional<ValueId> try_fold(Builder& builder, const Op& op, ValueId product, ValueId factor) {
  const Node* producer = builder.producer(product);
  if (producer == nullptr || !has_constant_weights(builder, *producer) ||
      !is_per_channel(builder.operand(factor), builder.shape(product))) {
    return std::nullopt;
  }
  const Node layer = *producer;
  ValueId weight = layer.inputs[1];
  const ValueId bias = layer.inputs.size() > 2
                           ? layer.inputs[2]
                           : builder.floats(std::vector<float>(builder.shape(weight)[0]));
  const ValueId flat = builder.add(ops::Reshape{}, {factor, builder.integers({-1})});
  if (op.as<ops::Mul>() != nullptr) {
    weight =
        builder.add(op, {weight, builder.unsqueeze(flat, axis_range(1, builder.rank(weight)))});
  }
  builder.name_nodes(layer.name);
  return builder.add(layer.op, {layer.inputs[0], weight, builder.add(op, {bias, flat})});
}

}  // namespace

Graph fold_affine(const Graph& graph) {
  const Method& source = graph.method;
  // Even a reader of only the shape would keep the unfolded layer alive.
  std::vector<int> readers(source.values.size());
  for (const Node& node : source.nodes) {
    for (const ValueId input : node.inputs) ++readers[input];
  }
  for (const MethodOutput& output : source.outputs) ++readers[output.value];

  Rebuilder builder(graph);
  for (const Node& node : source.nodes) {
    const std::vector<ValueId> inputs = builder.replacements(node.inputs);
    const std::optional<BinaryKind> kind = node.op.def().binary;
    const bool commutes = kind == BinaryKind::kAdd || kind == BinaryKind::kMul;
    std::optional<ValueId> result;
    if (commutes || kind == BinaryKind::kSub) {
      const int side = commutes && builder.is_constant(inputs[0]) ? 1 : 0;
      if (readers[node.inputs[side]] == 1) {
        result = try_fold(builder, node.op, inputs[side], inputs[1 - side]);
      }
    }
    if (result) {
      builder[node.outputs[0]] = *result;
    } else {
      builder.copy(node);
    }
  }
  for (const auto& [name, value] : source.outputs) builder.output(name, builder[value]);
  return builder.finish();
}

}  // namespace lutra::compiler
