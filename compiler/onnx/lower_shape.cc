// Constants, and operators that read or change a shape.
#include "compiler/onnx/lowerings.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

ValueId constant(OnnxNode& node) {
  Builder& graph = node.graph();
  if (const auto value = node.tensor("value")) return *value;
  if (const auto value = node.real("value_float")) return graph.scalar(*value);
  if (const auto values = node.reals("value_floats")) return graph.floats(*values);
  if (const auto value = node.integer("value_int"))
    return graph.constant({DType::kInt64, {}, &*value});
  if (const auto values = node.integers("value_ints")) return graph.integers(*values);
  refuse("only dense numeric constants are supported");
}

ValueId constant_of_shape(OnnxNode& node) {
  Builder& graph = node.graph();
  const std::optional<ValueId> given = node.tensor("value");
  const ValueId value =
      given ? graph.add(ops::Reshape{}, {*given, graph.integers({})}) : graph.scalar(0);
  return graph.add(ops::Expand{}, {value, node.input(0)});
}

ValueId shape(OnnxNode& node) {
  const int64_t start = node.integer("start").value_or(0);
  const int64_t end = node.integer("end").value_or(Shape::kMaxRank);
  const ValueId x = node.input(0);
  const int64_t rank = node.graph().rank(x);
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  return sizes_of(node.graph(), x, axis_range(clamped(start), clamped(end)));
}

ValueId size(OnnxNode& node) {
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  return graph.squeeze(count_elements(graph, x, axis_range(0, graph.rank(x))), {0});
}

ValueId reshape_to(OnnxNode& node) {
  const bool literal_zero = node.flag("allowzero");
  const ValueId x = node.input(0);
  return reshape(node.graph(), x, node.input(1), literal_zero);
}

ValueId flatten(OnnxNode& node) {
  const int64_t given = node.integer("axis").value_or(1);
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const int rank = graph.rank(x);
  const int64_t axis = given == rank ? rank : positive_axis(given, rank);
  return merge_axes(graph, flatten_from(graph, x, axis), {0, axis});
}

ValueId squeeze(OnnxNode& node) {
  const Ints given = axes_attribute_or_input(node).value_or(Ints());
  const ValueId x = node.input(0);
  const Shape input = node.graph().shape(x);
  Dims axes = positive_axes(given, input.rank());
  if (given.empty()) {
    if (!is_known(input)) refuse("without axes, the input's shape must be fixed; it is ", input);
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (input[axis] == 1) axes.push_back(axis);
    }
  }
  return node.graph().squeeze(x, axes);
}

ValueId unsqueeze(OnnxNode& node) {
  const Ints axes = OnnxNode::required("axes", axes_attribute_or_input(node));
  const ValueId x = node.input(0);
  const int rank = node.graph().rank(x) + static_cast<int>(axes.size());
  return node.graph().unsqueeze(x, positive_axes(axes, rank));
}

}  // namespace

Lowerings shape_lowerings() {
  return {
      {"Constant", constant, "Dense and numeric."},
      {"ConstantOfShape", constant_of_shape},
      {"Flatten", flatten},
      {"Reshape", reshape_to},
      {"Shape", shape},
      {"Size", size},
      {"Squeeze", squeeze, "Constant axes. Without axes, a fixed shape."},
      {"Unsqueeze", unsqueeze, kConstantAxes},
  };
}

}  // namespace lutra::compiler
