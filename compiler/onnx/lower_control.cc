// Branches, and operators that only pass a value on.
#include "compiler/onnx/lowerings.h"
#include "runtime/ops/movement.h"

namespace lutra::compiler {

namespace {

std::optional<bool> constant_truth(Builder& graph, ValueId condition) {
  const Entries entries =
      graph.entries(graph.cast(graph.cast(condition, DType::kBool), DType::kInt64));
  if (entries.size() != 1 || !entries[0]) return std::nullopt;
  return *entries[0] != 0;
}

Lowered branch(OnnxNode& node) {
  node.ignore("then_branch");
  node.ignore("else_branch");
  Builder& graph = node.graph();
  const ValueId condition = as_scalar(graph, node.input(0));
  const auto take = [&](bool which) { return node.branch(which ? "then_branch" : "else_branch"); };
  Lowered outputs;
  if (const std::optional<bool> truth = constant_truth(graph, condition)) {
    std::ranges::copy(take(*truth), std::back_inserter(outputs));
    return outputs;
  }
  const std::vector<ValueId> if_true = take(true);
  const std::vector<ValueId> if_false = take(false);
  for (size_t index = 0; index < if_true.size(); ++index) {
    outputs.push_back(choose(graph, Formula(condition), if_true[index], if_false[index]));
  }
  return outputs;
}

Lowered dropout(OnnxNode& node) {
  node.ignore("ratio");
  node.ignore("seed");
  Builder& graph = node.graph();
  if (node.has_input(2) && constant_truth(graph, node.input(2)) != false) {
    refuse("training mode is not supported");
  }
  const ValueId x = node.input(0);
  if (node.output_count() < 2 || node.opset() < 10) return x;
  return {x, graph.add(ops::Expand{}, {graph.number(1, DType::kBool), shape_of(graph, x)})};
}

}  // namespace

ValueId choose(Builder& graph, const Formula& condition, ValueId a, ValueId b) {
  if (graph.rank(a) != graph.rank(b)) {
    refuse("the condition is not constant, and the branches give ", graph.shape(a), " and ",
           graph.shape(b), ", which differ in rank");
  }
  if (is_known(graph.shape(a)) && graph.shape(a) == graph.shape(b)) {
    return select(condition, Formula(a), Formula(b)).build(graph);
  }
  const Dims axes = axis_range(0, graph.rank(a));
  const Formula middle(count_elements(graph, a, axes));
  const Formula end = middle + Formula(count_elements(graph, b, axes));
  const Formula both(
      graph.add(ops::Concat{}, {flatten_from(graph, a, 0), flatten_from(graph, b, 0)}));
  const ValueId chosen =
      Formula(ops::Slice{{0}}, {both, select(condition, 0, middle), select(condition, middle, end)})
          .build(graph);
  std::vector<ValueId> sizes;
  for (const int64_t axis : axes) {
    const Formula of_a(sizes_of(graph, a, {axis}));
    const Formula of_b(sizes_of(graph, b, {axis}));
    const bool agree =
        is_known(graph.shape(a)[axis]) && graph.shape(a)[axis] == graph.shape(b)[axis];
    sizes.push_back((agree ? of_a : select(condition, of_a, of_b)).build(graph));
  }
  return reshape(graph, chosen, join(graph, sizes));
}

Lowerings control_lowerings() {
  return {
      {"Dropout", dropout, "Inference only."},
      {"Identity", [](OnnxNode& node) { return node.input(0); }},
      {"If", branch,
       "Unless the condition is a constant, both branches run, so both must succeed and give "
       "the same ranks."},
  };
}

}  // namespace lutra::compiler
