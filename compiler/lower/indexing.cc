// Gathers, scatters, and tensors that are made from positions.
#include "runtime/ops/indexing.h"

#include "compiler/lower/lowerings.h"

namespace lutra::compiler {

namespace {

template <class GatherOp>
ValueId gather(OnnxNode& node) {
  const int64_t axis = node.integer("axis").value_or(0);
  return node.apply(GatherOp{positive_axis(axis, node.graph().rank(node.input(0)))}, 2);
}

/// A single constant index is a crop, which needs no copy and works in any layout.
ValueId gather_or_pick(OnnxNode& node) {
  const int64_t given = node.integer("axis").value_or(0);
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const int64_t axis = positive_axis(given, graph.rank(x));
  const int64_t size = graph.shape(x)[axis];
  const Entries index = graph.entries(node.input(1));
  const bool is_inside = graph.rank(node.input(1)) == 0 && index.size() == 1 && index[0] &&
                         *index[0] >= -size && *index[0] < size;
  return is_inside ? pick(graph, x, axis, *index[0]) : gather<ops::Gather>(node);
}

ValueId gather_nd(OnnxNode& node) {
  return node.apply(ops::GatherNd{node.integer("batch_dims").value_or(0)}, 2);
}

ops::Update read_update(OnnxNode& node) {
  using enum ops::Update;
  return node.choice<ops::Update>(
      "reduction",
      {{"none", kReplace}, {"add", kAdd}, {"mul", kMul}, {"min", kMin}, {"max", kMax}});
}

ValueId scatter_elements(OnnxNode& node) {
  const int64_t axis = node.integer("axis").value_or(0);
  const ops::Update update = read_update(node);
  const int rank = node.graph().rank(node.input(0));
  return node.apply(ops::ScatterElements{positive_axis(axis, rank), update}, 3);
}

ValueId scatter_nd(OnnxNode& node) { return node.apply(ops::ScatterNd{read_update(node)}, 3); }

/// The diagonal that each element of the last two axes lies on: its column less its row.
Formula diagonals_of(Builder& graph, ValueId x) {
  const int rank = graph.rank(x);
  or_refuse(expect_between("the input's rank", rank, 2, Shape::kMaxRank));
  const Formula rows(positions_along(graph, x, rank - 2));
  return Formula(positions_along(graph, x, rank - 1)) - rows;
}

ValueId trilu(OnnxNode& node) {
  const bool upper = node.flag("upper", true);
  const Formula diagonals = diagonals_of(node.graph(), node.input(0));
  const Formula k = node.has_input(1) ? Formula(as_scalar(node.graph(), node.input(1))) : 0;
  return node.build(select(upper ? k <= diagonals : diagonals <= k, node.term(0), 0));
}

ValueId eye_like(OnnxNode& node) {
  const int64_t k = node.integer("k").value_or(0);
  const std::optional<DType> given = node.dtype("dtype");
  const DType dtype = given.value_or(node.declared_dtype(0));
  node.give(dtype);
  const Formula marks = equal(diagonals_of(node.graph(), node.input(0)), k);
  return node.build(cast(marks, dtype == DType::kFloat16 ? DType::kFloat32 : dtype));
}

ValueId one_hot(OnnxNode& node) {
  const int64_t given = node.integer("axis").value_or(-1);
  Builder& graph = node.graph();
  const int rank = graph.rank(node.input(0)) + 1;
  const int64_t axis = positive_axis(given, rank);
  const Formula index = cast(Formula(graph.unsqueeze(node.input(0), {axis})), DType::kInt64);
  const ValueId depth = graph.cast(as_vector(graph, node.input(1)), DType::kInt64);
  const Formula classes(along_axis(graph, count_up(graph, depth), axis, rank));
  or_refuse(expect_vector("values", graph.operand(node.input(2)), kAllTypes, 2));
  node.give(node.declared_dtype(2));
  const Formula off(pick(graph, node.input(2), 0, 0));
  const Formula on(pick(graph, node.input(2), 0, 1));
  return node.build(
      select(equal(select(index < 0, index + Formula(depth), index), classes), on, off));
}

ValueId range(OnnxNode& node) {
  node.ignore("stash_type");  // Half precision is always computed in float32.
  Builder& graph = node.graph();
  const DType dtype = graph.dtype(node.input(0));
  const Formula start(as_vector(graph, node.input(0)));
  const Formula span = Formula(as_vector(graph, node.input(1))) - start;
  const Formula step(as_vector(graph, node.input(2)));
  const Formula steps = contains(kFloatTypes, dtype) ? Formula(ops::Ceil{}, {span / step})
                                                     : (span + step - sign(step)) / step;
  const Formula positions(count_up(graph, node.build(max(cast(steps, DType::kInt64), 0))));
  return node.build(start + cast(positions, dtype) * step);
}

}  // namespace

Lowerings indexing_lowerings() {
  constexpr const char* kUntunedReductions =
      "A `reduction` uses the reference kernel, except `add` of float32 or int32.";
  return {
      {"EyeLike", eye_like},
      {"Gather", gather_or_pick},
      {"GatherElements", gather<ops::GatherElements>},
      {"GatherND", gather_nd},
      {"OneHot", one_hot},
      {"Range", range},
      {"Scatter", scatter_elements, kUntunedReductions},
      {"ScatterElements", scatter_elements, kUntunedReductions},
      {"ScatterND", scatter_nd, kUntunedReductions},
      {"Trilu", trilu},
  };
}

}  // namespace lutra::compiler
