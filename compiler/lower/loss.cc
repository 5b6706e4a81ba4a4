// The losses that stay in a model which scores its own result against labels.
#include "compiler/lower/lowerings.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/reduce.h"

namespace lutra::compiler {

namespace {

enum class Reduction : uint8_t { kMean, kSum, kNone };

/// (scores [N, C, ...], labels [N, ...], optional weights [C]) -> the loss, and the log of each
/// class's probability.
template <bool kTakesLogits>
Lowered loss(OnnxNode& node) {
  using enum Reduction;
  const auto reduction =
      node.choice<Reduction>("reduction", {{"mean", kMean}, {"sum", kSum}, {"none", kNone}});
  const std::optional<int64_t> ignored = node.integer("ignore_index");
  Builder& graph = node.graph();
  const ValueId logs = kTakesLogits ? node.apply(ops::Softmax{1, true}) : node.input(0);
  const Formula labels = cast(node.term(1), DType::kInt64);
  // No label is this far out.
  const Formula is_ignored = equal(labels, ignored.value_or(-kMaxElements));
  const ValueId classes = node.build(select(is_ignored, 0, labels));
  const Formula picked(
      graph.squeeze(graph.add(ops::GatherElements{1}, {logs, graph.unsqueeze(classes, {1})}), {1}));
  const Formula weight(node.has_input(2) ? graph.add(ops::Gather{}, {node.input(2), classes})
                                         : graph.number(1, graph.dtype(logs)));
  const Formula losses = select(is_ignored, 0, -picked * weight);
  if (reduction == kNone) return {node.build(losses), logs};
  const Op sum = ops::ReduceSum{{axis_range(0, graph.rank(classes))}};
  const Formula total(sum, {losses});
  const Formula result =
      reduction == kSum ? total : total / Formula(sum, {select(is_ignored, 0, weight)});
  return {as_scalar(graph, node.build(result)), logs};
}

}  // namespace

Lowerings loss_lowerings() {
  return {{"NegativeLogLikelihoodLoss", loss<false>}, {"SoftmaxCrossEntropyLoss", loss<true>}};
}

}  // namespace lutra::compiler
