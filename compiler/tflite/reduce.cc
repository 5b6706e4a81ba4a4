// Reductions, norms and searches along axes.
#include "runtime/ops/reduce.h"

#include "compiler/tflite/node.h"
#include "runtime/ops/search.h"

namespace lutra::compiler::tflite {

namespace {

auto reduce(std::string_view op) {
  return [op](const Node& node) {
    const ValueId x = node.input(0);
    Ints axes = node.constant_integers(1, "axes");
    // An axis may be listed twice.
    for (int64_t& axis : axes) axis = positive_axis(axis, node.graph().rank(x));
    std::ranges::sort(axes);
    axes.erase(std::ranges::unique(axes).begin(), axes.end());
    return node.onnx(op, {x, node.graph().integers(axes)},
                     {{"keepdims", int64_t{node.options<fb::Reducer>().keeps_axes}},
                      {"noop_with_empty_axes", int64_t{1}}});
  };
}

/// Quantizing keeps the order of numbers.
auto arg_extreme(std::string_view op) {
  return [op](const Node& node) {
    return node.onnx(op, {node.input(0)},
                     {{"axis", node.constant_integer(1, "the axis")}, {"keepdims", int64_t{0}}});
  };
}

Lowered top_k(const Node& node) {
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const ValueId values = graph.add(ops::TopK{positive_axis(-1, graph.rank(x))},
                                   {x, as_vector(graph, node.indices(1))});
  return {values, values + 1};
}

ValueId cumsum(const Node& node) {
  const auto options = node.options<fb::CumSum>();
  return node.onnx(
      "CumSum", {node.input(0), node.indices(1)},
      {{"exclusive", int64_t{options.is_exclusive}}, {"reverse", int64_t{options.is_reversed}}});
}

ValueId softmax(const Node& node) {
  const float beta = node.options<fb::Softmax>().beta;
  return node.onnx("Softmax", {beta == 1 ? node.input(0) : node.build(node.term(0) * beta)});
}

ValueId l2_norm(const Node& node) {
  constexpr double kLeastNorm = 1e-6;
  const ValueId x = node.input(0);
  const Op sum = ops::ReduceSum{{{positive_axis(-1, node.graph().rank(x))}}};
  const Formula norm = sqrt({sum, {Formula(x) * Formula(x)}});
  return node.activate(node.build(Formula(x) / max(norm, kLeastNorm)),
                       node.options<fb::L2Norm>().activation);
}

/// ONNX divides alpha by the window's size.
ValueId local_response_norm(const Node& node) {
  const auto options = node.options<fb::LocalResponseNorm>();
  const int64_t size = 2 * int64_t{options.radius} + 1;
  Builder& graph = node.graph();
  or_refuse(expect_rank("input", graph.operand(node.stored(0)), 4));
  return to_channels_last(graph, node.onnx("LRN", {to_channels_first(graph, node.input(0))},
                                           {{"size", size},
                                            {"alpha", options.alpha * static_cast<float>(size)},
                                            {"beta", options.beta},
                                            {"bias", options.bias}}));
}

}  // namespace

Lowerings reduce_lowerings() {
  return {
      {"ARG_MAX", arg_extreme("ArgMax"), kConstantAxes},
      {"ARG_MIN", arg_extreme("ArgMin"), kConstantAxes},
      {"CUMSUM", cumsum, kConstantAxes},
      {"L2_NORMALIZATION", l2_norm},
      {"LOCAL_RESPONSE_NORMALIZATION", local_response_norm},
      {"LOG_SOFTMAX", [](const Node& node) { return node.onnx("LogSoftmax", {node.input(0)}); }},
      {"MEAN", reduce("ReduceMean"), kConstantAxes},
      {"REDUCE_ALL", reduce("ReduceMin"), kConstantAxes},
      {"REDUCE_ANY", reduce("ReduceMax"), kConstantAxes},
      {"REDUCE_MAX", reduce("ReduceMax"), kConstantAxes},
      {"REDUCE_MIN", reduce("ReduceMin"), kConstantAxes},
      {"REDUCE_PROD", reduce("ReduceProd"), kConstantAxes},
      {"SOFTMAX", softmax},
      {"SUM", reduce("ReduceSum"), kConstantAxes},
      {"TOPK_V2", top_k},
  };
}

}  // namespace lutra::compiler::tflite
