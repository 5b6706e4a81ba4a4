// Constants, and operators that read or change a shape.
#include "runtime/ops/shape.h"

#include "compiler/lower/lowerings.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/sizes.h"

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
  return graph.add(ops::Expand{}, {value, with_fixed_length(graph, node.input(0))});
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
  if (given.empty()) return squeeze_all(node.graph(), x, node.declared_rank());
  return node.graph().squeeze(x, positive_axes(given, node.graph().rank(x)));
}

ValueId unsqueeze(OnnxNode& node) {
  const Ints axes = OnnxNode::required("axes", axes_attribute_or_input(node));
  const ValueId x = node.input(0);
  const int rank = node.graph().rank(x) + static_cast<int>(axes.size());
  return node.graph().unsqueeze(x, positive_axes(axes, rank));
}

}  // namespace

ValueId squeeze_all(Builder& graph, ValueId x, std::optional<int> declared_rank) {
  const Shape shape = graph.shape(x);
  const int64_t kept = shape.rank() - std::ranges::count(shape, 1);
  int64_t surplus = kept - declared_rank.value_or(kept);
  Dims axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1 || (!is_known(shape[axis]) && surplus-- > 0)) axes.push_back(axis);
  }
  const std::string name = graph.node_name();
  for (const int64_t axis : other_axes(axes, shape.rank())) {
    if (is_known(shape[axis])) continue;
    graph.name_nodes(
        join_text(name, " keeps axis ", axis, ", so its size is not 1; --shape can fix it"));
    const Formula size(sizes_of(graph, x, {axis}));
    graph.add(ops::Require{}, {compare(size, ops::Relation::kNotEqual, 1).build(graph)});
  }
  graph.name_nodes(name);
  return graph.squeeze(x, axes);
}

Lowerings shape_lowerings() {
  return {
      {"Constant", constant, "Dense and numeric."},
      {"ConstantOfShape", constant_of_shape},
      {"Flatten", flatten},
      {"Reshape", reshape_to},
      {"Shape", shape},
      {"Size", size},
      {"Squeeze", squeeze, "Constant axes, or [none](onnx.md#shapes)."},
      {"Unsqueeze", unsqueeze, kConstantAxes},
  };
}

}  // namespace lutra::compiler
