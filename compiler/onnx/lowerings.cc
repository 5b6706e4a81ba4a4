#include "compiler/onnx/lowerings.h"

#include "runtime/ops/shape.h"

namespace lutra::compiler {

ValueId to_nhwc(Builder& graph, ValueId value) {
  const int rank = graph.rank(value);
  if (rank != 3 && rank != 4) {
    refuse("a tensor has rank ", rank, "; only one or two spatial axes are supported");
  }
  return graph.transpose(graph.unsqueeze(value, rank == 3 ? Dims{2} : Dims{}), {0, 2, 3, 1});
}

ValueId from_nhwc(Builder& graph, ValueId image, int rank) {
  return graph.squeeze(graph.transpose(image, {0, 3, 1, 2}), rank == 3 ? Dims{2} : Dims{});
}

ValueId sizes_of(Builder& graph, ValueId value, const Dims& axes) {
  return graph.add(ops::ShapeOf{axes}, {value});
}

ValueId reshape_like(Builder& graph, ValueId value, ValueId model) {
  const ValueId shape = sizes_of(graph, model, axis_range(0, graph.rank(model)));
  return graph.add(ops::Reshape{.literal_zero = true}, {value, shape});
}

ValueId flatten_from(Builder& graph, ValueId value, int64_t axis) {
  Ints shape(axis, 0);
  shape.push_back(-1);
  return graph.add(ops::Reshape{}, {value, graph.integers(shape)});
}

std::optional<Ints> axes_attribute_or_input(OnnxNode& node) {
  if (std::optional<Ints> axes = node.integers("axes")) return axes;
  if (!node.has_input(1)) return std::nullopt;
  // An empty input says all there is to say, even if it only arrives at run time.
  if (node.graph().shape(node.input(1)) == Shape{0}) return Ints();
  return node.constant_integers(1, "axes");
}

}  // namespace lutra::compiler
