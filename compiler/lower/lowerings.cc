#include "compiler/lower/lowerings.h"

#include "runtime/ops/quantize.h"

namespace lutra::compiler {

Lowered lower_with(Builder& graph, const Lowering& lowering, const GivenInputs& inputs,
                   Attributes attributes, int output_count) {
  // The version of ONNX whose operators the other importers write.
  constexpr int64_t kOpset = 21;
  NodeDescription description{kOpset, {}, output_count, std::move(attributes)};
  for (const std::optional<ValueId>& input : inputs) {
    description.inputs.emplace_back();
    if (input) description.inputs.back() = [value = *input] { return Imported{value}; };
  }
  OnnxNode node(graph, std::move(description));
  Lowered outputs = lowering.lower(node);
  if (const auto unread = node.unread_attributes(); !unread.empty()) {
    refuse(lowering.name, " has no attribute ", join_list(unread));
  }
  for (int position = node.inputs_read(); position < node.input_count(); ++position) {
    if (node.has_input(position)) refuse(lowering.name, " has no input ", position);
  }
  if (std::ssize(outputs) < output_count) refuse("output ", outputs.size(), " is not supported");
  outputs.resize(output_count);
  return outputs;
}

ValueId add_onnx(Builder& graph, std::string_view op, const GivenInputs& inputs,
                 Attributes attributes) {
  return lower_with(graph, *find_lowering(op), inputs, std::move(attributes), 1)[0];
}

ValueId lower_as(const OnnxNode& node, std::string_view op,
                 std::vector<NodeDescription::Tensor> inputs) {
  OnnxNode plain = node.with_inputs(std::move(inputs), node.opset());
  return find_lowering(op)->lower(plain)[0];
}

ValueId to_nhwc(Builder& graph, ValueId value) {
  const int rank = graph.rank(value);
  if (rank != 3 && rank != 4) {
    refuse("a tensor has rank ", rank, "; only one or two spatial axes are supported");
  }
  return to_channels_last(graph, graph.unsqueeze(value, rank == 3 ? Dims{2} : Dims{}));
}

ValueId from_nhwc(Builder& graph, ValueId image, int rank) {
  return graph.squeeze(to_channels_first(graph, image), rank == 3 ? Dims{2} : Dims{});
}

ValueId to_channels_last(Builder& graph, ValueId value) {
  return graph.transpose(value, join_dims({{0}, axis_range(2, graph.rank(value)), {1}}));
}

ValueId to_channels_first(Builder& graph, ValueId value) {
  const int last = graph.rank(value) - 1;
  return graph.transpose(value, join_dims({{0, last}, axis_range(1, last)}));
}

DType floats_for(DType dtype) {
  return element_size(dtype) < 4 || dtype == DType::kFloat32 ? DType::kFloat32 : DType::kFloat64;
}

ValueId bytes_to_floats(Builder& graph, ValueId value) {
  const DType dtype = graph.dtype(value);
  if (!contains(ops::kByteTypes, dtype)) return value;
  return graph.add(ops::Dequantize{}, {value, graph.scalar(1), graph.number(0, dtype)});
}

ValueId floats_to_bytes(Builder& graph, ValueId value, DType dtype) {
  if (!contains(ops::kByteTypes, dtype)) return value;
  return graph.add(ops::Quantize{}, {value, graph.scalar(1), graph.number(0, dtype)});
}

std::optional<Ints> axes_attribute_or_input(OnnxNode& node) {
  if (std::optional<Ints> axes = node.integers("axes")) return axes;
  if (!node.has_input(1)) return std::nullopt;
  return node.constant_integers(1, "axes");
}

}  // namespace lutra::compiler
