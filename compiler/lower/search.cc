// Operators that look for elements.
#include "runtime/ops/search.h"

#include <cmath>

#include "compiler/lower/lowerings.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/movement.h"

namespace lutra::compiler {

namespace {

Lowered top_k(OnnxNode& node) {
  const int64_t axis = node.integer("axis").value_or(-1);
  const bool smallest = !node.flag("largest", true);
  node.ignore("sorted");  // Any order will do, and this one is sorted.
  Builder& graph = node.graph();
  const ValueId k = node.opset() < 10 ? graph.integers({OnnxNode::required("k", node.integer("k"))})
                                      : as_vector(graph, node.input(1));
  const ValueId x = node.input(0);
  const ValueId values = graph.add(ops::TopK{positive_axis(axis, graph.rank(x)), smallest}, {x, k});
  return {values, values + 1};
}

/// The index of the first element in `op`'s order. The result keeps the axis.
ValueId index_of_first(Builder& graph, ValueId x, const ops::TopK& op) {
  return graph.add(op, {x, graph.integers({1})}) + 1;
}

template <bool kSmallest>
ValueId arg_extreme(OnnxNode& node) {
  const int64_t given = node.integer("axis").value_or(0);
  const bool keeps_axis = node.flag("keepdims", true);
  const bool takes_last = node.flag("select_last_index");
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const ops::TopK op{positive_axis(given, graph.rank(x)), kSmallest};
  Formula index(
      index_of_first(graph, takes_last ? slice(graph, x, op.axis, -1, INT64_MIN, -1) : x, op));
  if (takes_last) index = Formula(sizes_of(graph, x, {op.axis})) - 1 - index;
  return graph.squeeze(node.build(index), keeps_axis ? Dims{} : Dims{op.axis});
}

/// Hardmax spans every axis from `axis` on, before opset 13.
ValueId hardmax(OnnxNode& node) {
  const bool spans_rest = node.opset() < 13;
  const int64_t given = node.integer("axis").value_or(spans_rest ? 1 : -1);
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const int64_t axis = positive_axis(given, graph.rank(x));
  const ValueId lines = spans_rest ? flatten_from(graph, x, axis) : x;
  const Formula best(index_of_first(graph, lines, {axis}));
  const ValueId marks =
      node.build(cast(equal(best, Formula(positions_along(graph, lines, axis))), graph.dtype(x)));
  return lines == x ? marks : reshape_like(graph, marks, x);
}

/// Cuts the first output of an operator that counts down to what it found.
ValueId found(Builder& graph, ValueId room, int64_t axis) {
  return graph.add(ops::Slice{{axis}}, {room, graph.integers({0}), room + 1});
}

ValueId positions_of_true(Builder& graph, ValueId x) {
  return found(graph, graph.add(ops::NonZero{}, {graph.cast(x, DType::kBool)}), 1);
}

ValueId non_zero(OnnxNode& node) { return positions_of_true(node.graph(), node.input(0)); }

ValueId compress(OnnxNode& node) {
  const std::optional<int64_t> axis = node.integer("axis");
  Builder& graph = node.graph();
  const ValueId x = axis ? node.input(0) : flatten_from(graph, node.input(0), 0);
  or_refuse(expect_rank("the condition", graph.operand(node.input(1)), 1));
  return graph.add(ops::Gather{positive_axis(axis.value_or(0), graph.rank(x))},
                   {x, graph.squeeze(positions_of_true(graph, node.input(1)), {0})});
}

ValueId non_max_suppression(OnnxNode& node) {
  const ops::NonMaxSuppression op{node.flag("center_point_box")};
  Builder& graph = node.graph();
  const auto setting = [&](int position, ValueId usual) {
    return node.has_input(position) ? as_vector(graph, node.input(position)) : usual;
  };
  const ValueId room =
      graph.add(op, {node.input(0), node.input(1), setting(2, graph.integers({0})),
                     setting(3, graph.floats({0})), setting(4, graph.floats({-INFINITY}))});
  return found(graph, room, 0);
}

}  // namespace

Lowerings search_lowerings() {
  constexpr std::string_view kCounts = "Reference kernel. The result's size depends on data.";
  return {
      {"ArgMax", arg_extreme<false>},
      {"ArgMin", arg_extreme<true>},
      {"Compress", compress, kCounts},
      {"Hardmax", hardmax},
      {"NonMaxSuppression", non_max_suppression, "The result's size depends on data."},
      {"NonZero", non_zero, kCounts},
      {"TopK", top_k},
  };
}

}  // namespace lutra::compiler
