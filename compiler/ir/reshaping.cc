#include "compiler/ir/reshaping.h"

#include "runtime/ops/control.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

/// The length of a slice of a vector that is long enough, or kUnknown.
int64_t length_of_slice(const Builder& graph, const Node& node) {
  const auto bound = [&](size_t position) -> std::optional<int64_t> {
    if (position == node.inputs.size()) return 1;
    const Entries entries = graph.entries(node.inputs[position]);
    return entries.size() == 1 ? entries[0] : std::nullopt;
  };
  const int64_t start = bound(1).value_or(INT64_MAX);
  if (!bound(2) || bound(3) != 1 || start < -Shape::kMaxRank || start > Shape::kMaxRank)
    return kUnknown;
  const int64_t end = *bound(2);
  if (start < 0 && end >= INT32_MAX) return -start;
  const bool is_bounded =
      (start < 0) == (end < 0) && end >= start && end <= start + Shape::kMaxRank;
  return is_bounded ? end - start : kUnknown;
}

// NOLINTNEXTLINE(misc-no-recursion): `steps` bounds the search.
int64_t intended_length(const Builder& graph, ValueId vector, int& steps) {
  if (graph.rank(vector) != 1) return graph.rank(vector) == 0 ? 1 : kUnknown;
  const Node* node = graph.producer(vector);
  if (is_known(graph.shape(vector)) || node == nullptr || --steps < 0)
    return graph.shape(vector)[0];
  if (is_any<ops::Slice>(node->op)) return length_of_slice(graph, *node);
  const bool joins = is_any<ops::Concat>(node->op);
  if (!joins && !node->op.def().broadcasts && node->op.def().unary == nullptr &&
      !is_any<ops::Capture, ops::Cast>(node->op)) {
    return kUnknown;
  }
  int64_t length = 0;
  for (const ValueId input : node->inputs) {
    const int64_t own = intended_length(graph, input, steps);
    if (!is_known(own)) return kUnknown;
    length = joins ? length + own : std::max(length, own);
  }
  return length;
}

}  // namespace

ValueId with_fixed_length(Builder& graph, ValueId sizes) {
  if (graph.shape(sizes) != Shape{kUnknown}) return sizes;
  int steps = 64;
  const int64_t length = intended_length(graph, sizes, steps);
  if (!is_known(length)) return sizes;
  return graph.add(ops::Reshape{.literal_zero = true}, {sizes, graph.integers({length})});
}

ValueId sizes_of(Builder& graph, ValueId value, const Dims& axes) {
  return graph.add(ops::ShapeOf{axes}, {value});
}

ValueId shape_of(Builder& graph, ValueId value) {
  return sizes_of(graph, value, axis_range(0, graph.rank(value)));
}

ValueId count_elements(Builder& graph, ValueId value, const Dims& axes) {
  const ValueId sizes = sizes_of(graph, value, axes);
  return axes.rank() == 1 ? sizes : graph.add(ops::ReduceProd{{{0}}}, {sizes});
}

ValueId join(Builder& graph, std::vector<ValueId> vectors) {
  std::erase_if(vectors, [&](ValueId vector) { return graph.shape(vector) == Shape{0}; });
  if (vectors.empty()) return graph.integers({});
  return vectors.size() == 1 ? vectors[0] : graph.add(ops::Concat{}, std::move(vectors));
}

ValueId reshape(Builder& graph, ValueId value, ValueId shape, bool literal_zero) {
  ops::Reshape op{literal_zero};
  shape = with_fixed_length(graph, shape);
  if (graph.is_constant(shape) || graph.rank(shape) != 1) return graph.add(op, {value, shape});
  for (const std::optional<int64_t> entry : graph.entries(shape)) {
    op.expected.push_back(entry > 0 ? *entry : kUnknown);
  }
  // A single open size is whatever the others leave, and needs no arithmetic.
  if (std::ranges::count(op.expected, kUnknown) == 1 && !op.expected.too_long()) {
    return graph.add(ops::Reshape{},
                     {value, graph.integers({op.expected.begin(), op.expected.end()})});
  }
  return graph.add(op, {value, shape});
}

ValueId reshape_like(Builder& graph, ValueId value, ValueId model) {
  return reshape(graph, value, shape_of(graph, model));
}

ValueId merge_axes(Builder& graph, ValueId value, Range axes) {
  if (axes.empty()) return graph.unsqueeze(value, {axes.begin});
  if (axes.size() == 1) return value;
  if (axes.end == graph.rank(value)) {
    // Kept axes leave the merged size known, even when they are not.
    std::vector<int64_t> shape(axes.begin, 0);
    shape.push_back(-1);
    return graph.add(ops::Reshape{}, {value, graph.integers(shape)});
  }
  return reshape(graph, value,
                 join(graph, {sizes_of(graph, value, axis_range(0, axes.begin)),
                              count_elements(graph, value, axis_range(axes.begin, axes.end)),
                              sizes_of(graph, value, axis_range(axes.end, graph.rank(value)))}));
}

ValueId flatten_from(Builder& graph, ValueId value, int64_t axis) {
  return merge_axes(graph, value, {axis, graph.rank(value)});
}

ValueId as_vector(Builder& graph, ValueId value) {
  return graph.shape(value) == Shape{1} ? value : graph.unsqueeze(as_scalar(graph, value), {0});
}

ValueId as_scalar(Builder& graph, ValueId value) {
  return graph.squeeze(value, axis_range(0, graph.rank(value)));
}

ValueId along_axis(Builder& graph, ValueId vector, int64_t axis, int rank) {
  return graph.unsqueeze(vector, axis_range(1, rank - axis));
}

ValueId filled(Builder& graph, float number, ValueId shape, DType dtype) {
  return graph.add(ops::Expand{}, {graph.number(number, dtype), shape});
}

ValueId count_up(Builder& graph, ValueId count) {
  return graph.add(ops::CumSum{.exclusive = true},
                   {graph.add(ops::Expand{}, {graph.integers({1}), count})});
}

ValueId positions_along(Builder& graph, ValueId value, int64_t axis) {
  const ValueId positions = count_up(graph, sizes_of(graph, value, {axis}));
  return along_axis(graph, positions, axis, graph.rank(value));
}

ValueId entry_of(Builder& graph, ValueId vector, int64_t position) {
  return slice(graph, vector, 0, position, position + 1);
}

ValueId slice(Builder& graph, ValueId value, int64_t axis, int64_t start, int64_t end,
              int64_t step) {
  return graph.add(ops::Slice{{axis}},
                   {value, graph.integers({start}), graph.integers({end}), graph.integers({step})});
}

ValueId pick(Builder& graph, ValueId value, int64_t axis, int64_t position) {
  const int64_t end = position == -1 ? INT64_MAX : position + 1;
  return graph.squeeze(slice(graph, value, axis, position, end), {axis});
}

}  // namespace lutra::compiler
