#include "compiler/quantize/roles.h"

#include <ranges>

#include "compiler/ir/trace.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/pool.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/resize.h"

namespace lutra::compiler::int8 {

namespace {

/// Whether this input of a binary operator is a number that leaves the other's shape as it is.
bool is_number(const Method& method, const Node& node, int position) {
  const Operand& operand = method.values[node.inputs[position]];
  return single_float(operand) &&
         operand.shape.rank() <= method.values[node.inputs[1 - position]].shape.rank();
}

Role elementwise_role(const Method& method, const Node& node) {
  const Op& op = node.op;
  if (op.def().unary != nullptr) {
    const UnaryFunction function = op.unary();
    const bool clamps = function.kind == UnaryKind::kClamp && function.alpha <= function.beta;
    return clamps ? Role::kClamps : Role::kMaps;
  }
  if (is_any<ops::Trigonometric>(op) ||
      (op.def().binary && (is_number(method, node, 0) || is_number(method, node, 1)))) {
    return Role::kMaps;
  }
  return is_any<ops::Add, ops::Sub, ops::Mul, ops::PRelu>(op) ? Role::kRescales : Role::kFloat;
}

}  // namespace

bool only_rearranges(const Op& op) {
  return op.def().view != nullptr || op.def().keeps_bytes ||
         is_any<ops::DepthToSpace, ops::SpaceToDepth>(op);
}

Role role_of(const Method& method, const Node& node) {
  using namespace ops;
  const Op& op = node.op;
  if (method.values[node.outputs[0]].dtype != DType::kFloat32) return Role::kFloat;
  if (op.def().has_weight) return Role::kLayer;
  if (is_any<AvgPool2d, ReduceMean>(op)) return Role::kRescales;
  if (is_any<MaxPool2d, DepthToSpace, SpaceToDepth>(op)) return Role::kSelects;
  if (is_any<Concat>(op)) return Role::kJoins;
  if (only_rearranges(op)) return Role::kMoves;
  if (is_any<Pad>(op)) {
    const bool adds_zeros =
        node.inputs.size() < 3 || single_float(method.values[node.inputs[2]]) == 0;
    return adds_zeros ? Role::kSelects : Role::kFloat;
  }
  if (const auto* resize = op.as<Resize>()) {
    return resize->sampling.filter == ResizeFilter::kNearest ? Role::kSelects : Role::kInterpolates;
  }
  return elementwise_role(method, node);
}

std::span<const ValueId> data_inputs(const Method& method, const Node& node, Role role) {
  const std::span inputs(node.inputs);
  if (role == Role::kMaps && node.op.def().binary) {
    return inputs.subspan(is_number(method, node, 1) ? 0 : 1, 1);
  }
  return is_any<ops::Concat, ops::Add, ops::Sub, ops::Mul>(node.op) ? inputs : inputs.first(1);
}

std::vector<bool> find_results(const Method& method) {
  std::vector<bool> is_result(method.values.size(), true);
  for (const Node& node : method.nodes | std::views::reverse) {
    if (role_of(method, node) != Role::kLayer && is_result[node.outputs[0]]) continue;
    for (const ValueId input : node.inputs) is_result[input] = false;
  }
  return is_result;
}

}  // namespace lutra::compiler::int8
