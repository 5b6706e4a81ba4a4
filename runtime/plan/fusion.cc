#include "runtime/plan/fusion.h"

#include <algorithm>

#include "runtime/core/float16.h"

namespace lutra {

namespace {

bool fuse_residual(const Node& node, Operands values, FusedNodes& group) {
  if (node.op.def().binary != BinaryKind::kAdd) return false;
  const ValueId sum = group.region.outputs[0];
  const ValueId other = node.inputs[node.inputs[0] == sum ? 1 : 0];
  if (values[other].shape != values[sum].shape) return false;
  group.region.inputs.push_back(other);
  return true;
}

bool fuse_activation(const Node& node, Operands values, FusedNodes& group) {
  if (node.op.def().unary != nullptr) {
    group.epilogue.activation = node.op.unary();
    return true;
  }
  if (node.op.def().binary != BinaryKind::kPRelu) return false;
  const Operand& slope = values[node.inputs[1]];
  if (slope.data == nullptr) return false;
  const int64_t count = slope.shape.element_count();
  if (count == 1) {
    const float only = kHasHalves && slope.dtype == DType::kFloat16
                           ? static_cast<const Float16*>(slope.data)->to_float()
                           : *static_cast<const float*>(slope.data);
    group.epilogue.activation = {UnaryKind::kLeakyRelu, only, 0};
    return true;
  }
  if (slope.shape[slope.shape.rank() - 1] != count) return false;
  group.epilogue.slopes = slope.data;
  return true;
}

}  // namespace

bool has_elements(std::span<const ValueId> ids, Operands values) {
  return std::ranges::any_of(ids, [&](ValueId id) { return values[id].shape.element_count() > 0; });
}

std::vector<FusedNodes> fuse_epilogues(const Method& method, std::span<const Node* const> nodes,
                                       Operands values, const std::vector<bool>& has_epilogue,
                                       std::span<const int> reads) {
  std::vector<const Node*> only_reader(method.values.size());
  for (const Node* node : nodes) {
    for (const ValueId input : node->inputs)
      only_reader[input] = reads[input] == 1 ? node : nullptr;
  }
  std::vector<bool> is_absorbed(method.nodes.size());
  std::vector<FusedNodes> groups(method.nodes.size());
  for (const Node* node : nodes) {
    if (is_absorbed[method.index_of(*node)] || !has_elements(node->outputs, values)) continue;
    FusedNodes group{{{node}, node->inputs, node->outputs}, {}};
    for (const auto fuse : {fuse_residual, fuse_activation}) {
      const ValueId result = group.region.outputs[0];
      const Node* next = has_epilogue[method.index_of(*node)] ? only_reader[result] : nullptr;
      if (next == nullptr || is_absorbed[method.index_of(*next)] ||
          values[next->outputs[0]].shape != values[result].shape || !fuse(*next, values, group)) {
        continue;
      }
      is_absorbed[method.index_of(*next)] = true;
      group.region.nodes.push_back(next);
      group.region.outputs = next->outputs;
    }
    groups[method.index_of(*group.region.nodes.back())] = std::move(group);
  }
  return groups;
}

}  // namespace lutra
