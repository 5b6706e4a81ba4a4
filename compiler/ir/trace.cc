#include "compiler/ir/trace.h"

#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

Dims axes_other_than(const Dims& listed, int rank) {
  Dims others;
  for (int axis = 0; axis < rank; ++axis) {
    if (!contains(listed, axis)) others.push_back(axis);
  }
  return others;
}

/// By axis of the output: the input's axis that it is. Nothing for other kinds of node.
std::optional<Dims> axis_sources(const Builder& graph, const Node& node) {
  if (const auto* transpose = node.op.as<ops::Transpose>()) return transpose->axes;
  if (const auto* squeeze = node.op.as<ops::Squeeze>()) {
    return axes_other_than(squeeze->axes, graph.rank(node.inputs[0]));
  }
  const auto* unsqueeze = node.op.as<ops::Unsqueeze>();
  if (unsqueeze == nullptr) return std::nullopt;
  Dims sources = filled_dims(graph.rank(node.outputs[0]), kUnknown);
  int64_t next = 0;
  for (const int64_t axis : axes_other_than(unsqueeze->axes, sources.rank()))
    sources[axis] = next++;
  return sources;
}

}  // namespace

Traced skip_layout(const Builder& graph, Traced traced) {
  while (const Node* node = graph.producer(traced.value)) {
    const std::optional<Dims> sources = axis_sources(graph, *node);
    if (!sources) break;
    for (int64_t& axis : traced.axes) axis = is_known(axis) ? (*sources)[axis] : kUnknown;
    traced.value = node->inputs[0];
  }
  return traced;
}

std::vector<std::optional<int64_t>> known_entries(const Builder& graph, ValueId vector) {
  std::vector<std::optional<int64_t>> entries;
  for (std::vector pending{vector}; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    const Operand part = graph.operand(value);
    if (!is_known(part.shape) || part.shape.element_count() > 2 * Shape::kMaxRank) return {};
    if (const auto concat = made_by<ops::Concat>(graph, value); concat && part.shape[0] > 0) {
      pending.insert(pending.end(), concat->inputs.rbegin(), concat->inputs.rend());
      continue;
    }
    for (int64_t at = 0; at < part.shape[0]; ++at) {
      entries.push_back(part.data != nullptr ? std::optional(index_at(part, at)) : std::nullopt);
    }
  }
  return entries;
}

std::optional<Triple> per_channel(const Operand& constant, int64_t channel_axis, int rank) {
  if (constant.data == nullptr || constant.dtype != DType::kFloat32) return std::nullopt;
  const std::span values = elements_of<float>(constant);
  if (values.size() == 1) return Triple{values[0], values[0], values[0]};
  const int64_t axis = channel_axis - (rank - constant.shape.rank());
  if (values.size() != 3 || axis < 0 || constant.shape[axis] != 3) return std::nullopt;
  return Triple{values[0], values[1], values[2]};
}

}  // namespace lutra::compiler
