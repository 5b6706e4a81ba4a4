#include "compiler/ir/trace.h"

#include <cmath>
#include <set>

#include "runtime/ops/movement.h"
#include "runtime/ops/quantize.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

/// The input's axis behind each axis of the output. Nothing unless the node only moves axes.
std::optional<Dims> axis_sources(const Builder& graph, const Node& node) {
  if (const auto* transpose = node.op.as<ops::Transpose>()) return transpose->axes;
  if (const auto* squeeze = node.op.as<ops::Squeeze>()) {
    return other_axes(squeeze->axes, graph.rank(node.inputs[0]));
  }
  const auto* unsqueeze = node.op.as<ops::Unsqueeze>();
  if (unsqueeze == nullptr) return std::nullopt;
  Dims sources = filled_dims(graph.rank(node.outputs[0]), kUnknown);
  int64_t next = 0;
  for (const int64_t axis : other_axes(unsqueeze->axes, sources.rank())) sources[axis] = next++;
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

bool is_weight(const Builder& graph, ValueId value) {
  const auto is_constant = [&](ValueId input) { return graph.is_constant(input); };
  const Node* expansion = graph.producer(skip_layout(graph, {value, {}}).value);
  return expansion != nullptr && is_any<ops::Dequantize, ops::DequantizeInt4>(expansion->op)
             ? std::ranges::all_of(expansion->inputs, is_constant)
             : is_constant(value);
}

bool is_known_ahead(const Builder& graph, ValueId value) {
  constexpr int64_t kFewElements = 64;
  std::set<ValueId> seen;
  for (std::vector pending{value}; !pending.empty();) {
    const ValueId next = pending.back();
    pending.pop_back();
    if (graph.is_constant(next) || !seen.insert(next).second) continue;
    const Node* node = graph.producer(next);
    if (node != nullptr && (node->op.def().reads_only_shapes || node->op.def().counts)) continue;
    const Shape shape = graph.shape(next);
    if (!is_known(shape) || shape.element_count() > kFewElements) return false;
    if (node != nullptr) pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
  }
  return true;
}

std::optional<float> single_float(const Operand& operand) {
  const bool is_single = operand.data != nullptr && operand.dtype == DType::kFloat32 &&
                         operand.shape.element_count() == 1;
  return is_single ? std::optional(elements_of<float>(operand)[0]) : std::nullopt;
}

bool is_finite_constant(const Operand& operand) {
  return operand.data != nullptr && operand.dtype == DType::kFloat32 &&
         std::ranges::all_of(elements_of<float>(operand), [](float x) { return std::isfinite(x); });
}

bool fits_within(const Shape& inner, const Shape& outer) {
  const int skipped = outer.rank() - inner.rank();
  return skipped >= 0 &&
         std::ranges::equal(inner, sub_dims(outer, skipped, outer.rank()),
                            [](int64_t a, int64_t b) { return a == 1 || (a == b && is_known(a)); });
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
