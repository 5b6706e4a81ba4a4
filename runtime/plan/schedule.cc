#include "runtime/plan/schedule.h"

#include <algorithm>
#include <ranges>

#include "runtime/kernel/fused_pixels.h"
#include "runtime/ops/custom.h"
#include "runtime/plan/kernel_step.h"

namespace lutra {

namespace {

/// The step keeps the group alive.
[[maybe_unused]] std::shared_ptr<Step> make_fused_step(std::shared_ptr<const FusedPixels> group) {
  Region region{{&group->node}, group->node.inputs, group->node.outputs};
  region.nodes.insert(region.nodes.end(), group->members.begin(), group->members.end());
  auto step = std::make_shared<KernelStep>(FusedNodes{std::move(region), {}}, *group->kernel);
  step->owner = std::move(group);
  return step;
}

/// Leaves the nodes that still need a kernel of their own, and the counts of what steps read. Some
/// were read only for their shapes, or by nodes that `fused` now computes.
[[maybe_unused]] void drop_unread_nodes(const Method& method, const Steps& fused,
                                        std::vector<const Node*>& nodes, std::vector<int>& reads) {
  for (const Node*& node : nodes | std::views::reverse) {
    const Step* step = fused[method.index_of(*node)].get();
    const bool is_read =
        std::ranges::any_of(node->outputs, [&](ValueId id) { return reads[id] > 0; });
    if (step == nullptr && (is_read || is_any<ops::Custom>(node->op))) continue;
    for (const ValueId input : std::exchange(node, nullptr)->inputs) --reads[input];
    if (step == nullptr) continue;
    for (const ValueId input : step->region.inputs) ++reads[input];
  }
  std::erase(nodes, nullptr);
}

/// By node: whether it is one of `nodes`, and gives the same result on every run with these shapes.
std::vector<bool> find_invariant_nodes(const Method& method, std::span<const Node* const> nodes,
                                       Operands values) {
  std::vector<bool> is_invariant(method.nodes.size());
  std::vector<bool> is_fixed(values.size());
  const auto stays = [&](ValueId value) {
    return is_fixed[value] || values[value].data != nullptr;
  };
  for (const Node* node : nodes) {
    if (is_any<ops::Custom>(node->op) || !std::ranges::all_of(node->inputs, stays)) continue;
    is_invariant[method.index_of(*node)] = true;
    for (const ValueId output : node->outputs) is_fixed[output] = true;
  }
  return is_invariant;
}

}  // namespace

ShapeArithmetic find_shape_arithmetic(const Method& method) {
  ShapeArithmetic found{std::vector<bool>(method.nodes.size()),
                        std::vector<bool>(method.values.size())};
  for (size_t index = method.nodes.size(); index-- > 0;) {
    const Node& node = method.nodes[index];
    const OpDef& def = node.op.def();
    // A count is computed by a run, and its readers are planned afterwards.
    const bool needed = !def.counts && std::ranges::any_of(node.outputs, [&](ValueId id) {
      return found.values[id];
    });
    found.nodes[index] = needed || def.reads_only_shapes;
    if (def.reads_only_shapes) continue;
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      if (needed || has_input(def.shape_inputs, position))
        found.values[node.inputs[position]] = true;
    }
  }
  return found;
}

Schedule::Schedule(const Method& whole, CpuKernels& cpu, ShapeArithmetic sizes)
    : method(&whole), kernels(&cpu), arithmetic(std::move(sizes)) {
  for (const Node& node : whole.nodes) {
    if (!arithmetic.nodes[whole.index_of(node)]) units.push_back({&node});
  }
}

std::vector<const Node*> Schedule::cpu_nodes() const {
  std::vector<const Node*> nodes;
  for (const Unit& unit : units) {
    if (unit.node != nullptr) nodes.push_back(unit.node);
  }
  return nodes;
}

Status Schedule::make_kernels() const {
  std::vector<const Node*> nodes = cpu_nodes();
  for (const Node& node : method->nodes) {
    if (arithmetic.nodes[method->index_of(node)]) nodes.push_back(&node);
  }
  for (const Node* node : nodes) LUTRA_TRY(kernels->choose(*method, *node, method->values).error());
  return {};
}

Result<Steps> Schedule::make_steps(Operands values) const {
  std::vector<const Node*> nodes = cpu_nodes();
  // By node: the step, if it is no kernel's own.
  Steps fused(method->nodes.size());
  std::vector<int> reads = method->count_reads();
  if constexpr (kFusesPixels) {
    LUTRA_ASSIGN(const PixelGroups groups, kernels->fuse_pixels(*method, nodes, values));
    for (const auto& group : groups) {
      fused[method->index_of(*group->members.back())] = make_fused_step(group);
    }
  }
  if constexpr (kFusesPixels || kHasTiling) drop_unread_nodes(*method, fused, nodes, reads);
  const std::vector<bool> is_invariant =
      kHasPrologues ? find_invariant_nodes(*method, nodes, values) : std::vector<bool>();

  std::vector<const Kernel*> chosen(method->nodes.size());
  std::vector<bool> has_epilogue(method->nodes.size());
  for (const Node* node : nodes) {
    const size_t index = method->index_of(*node);
    LUTRA_ASSIGN(chosen[index], kernels->choose(*method, *node, values));
    // A residual could change from run to run.
    has_epilogue[index] =
        chosen[index]->traits().has_epilogue && !(kHasPrologues && is_invariant[index]);
  }
  std::vector<FusedNodes> groups = fuse_epilogues(*method, nodes, values, has_epilogue, reads);

  Steps steps;
  for (const auto& [node, shared] : units) {
    std::shared_ptr<Step> step = node != nullptr ? fused[method->index_of(*node)] : shared;
    if (!step) {
      FusedNodes& group = groups[method->index_of(*node)];
      if (group.region.nodes.empty()) continue;
      const size_t first = method->index_of(*group.region.nodes[0]);
      step = std::make_shared<KernelStep>(std::move(group), *chosen[first]);
      step->is_invariant = kHasPrologues && is_invariant[first];
    }
    if constexpr (kHasTiling) step->work = 1 + step->region.work(values);
    if (has_elements(step->region.outputs, values)) steps.push_back(std::move(step));
  }
  return steps;
}

void Schedule::list_placement(std::vector<NodePlacement>& placement) const {
  const size_t first = placement.size();
  for (const Node& node : method->nodes) {
    placement.push_back({std::string(node.op.name()), node.name, "cpu", {}});
  }
  if (!kHasBackends || reasons.empty()) return;
  for (size_t index = 0; index < reasons.size(); ++index) {
    placement[first + index].reason = reasons[index];
  }
  for (const Unit& unit : units) {
    if (!unit.step) continue;
    for (const Node* node : unit.step->region.nodes) {
      unit.step->describe(placement[first + method->index_of(*node)]);
    }
  }
}

}  // namespace lutra
