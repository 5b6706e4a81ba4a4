#include "backends/vulkan/lowering.h"

#include "backends/claims.h"
#include "runtime/plan/precision.h"
#include "runtime/plan/step.h"

namespace lutra::vulkan {

namespace {

std::optional<ShaderRule> rule_for(const OpDef& op) {
  const ShaderRule* rule = rule_among(
      {dynamic_rules(), indexing_rules(), integer_rules(), layer_rules(), logic_rules(),
       movement_rules(), photo_rules(), product_rules(), resampling_rules(), statistics_rules()},
      op);
  return rule != nullptr ? *rule : elementwise_rule(op);
}

}  // namespace

Choices Choices::first(const Method& method, const GpuTraits& gpu, bool halves) {
  Choices choices{halves, true, {}, std::vector<uint8_t>(method.nodes.size())};
  for (const Node& node : method.nodes) {
    const auto judge = Lowering::rule_of(node).judge_constants;
    choices.has_apt_constants.push_back(
        judge != nullptr && judge(node.op, select_values(method.values, node.inputs), gpu));
  }
  return choices;
}

Status check_node(const Node& node, Operands values) {
  const std::optional<ShaderRule> rule = rule_for(node.op.def());
  LUTRA_TRY(expect(rule.has_value(), "it lacks this operator"));
  LUTRA_TRY(
      expect_types(node, values, rule->types | dtype_set(kCompressed), rule->types | kImageOnly));
  for (const ValueId input : data_inputs_of(node)) {
    const Operand& operand = values[input];
    LUTRA_TRY(expect(rule->packs_constants || operand.data == nullptr || fits_shaders(operand),
                     "a constant integer is too large for its shaders"));
  }
  return rule->check != nullptr ? rule->check(node.op, select_values(values, node.inputs))
                                : Status();
}

Status check_size(const Shape& shape) {
  constexpr int64_t kMaxElementCount = 1 << 28;
  int64_t count = 1;
  for (const int64_t dim : shape) count *= std::max<int64_t>(dim, 1);
  return count <= kMaxElementCount ? Status() : unsupported("a tensor of ", shape, " is too large");
}

ShaderRule Lowering::rule_of(const Node& node) { return *rule_for(node.op.def()); }

Lowering::Lowering(const Method& method, Operands values, const GpuTraits& gpu,
                   const Choices& choices)
    : table{values, std::vector<bool>(values.size()), std::vector<bool>(values.size()), {}},
      method_(method),
      gpu_(gpu),
      choices_(choices),
      is_magnified_(find_magnified_values(method)) {
  std::vector<const Node*> nodes;
  std::vector<bool> has_epilogue;
  std::vector<bool> is_half;
  for (const Node& node : method.nodes) {
    const ShaderRule rule = rule_of(node);
    nodes.push_back(&node);
    has_epilogue.push_back(rule.fuses && values[node.outputs[0]].dtype == DType::kFloat32);
    is_half.push_back(rule.halves && choices.halves);
  }
  is_half = choose_half_nodes(method, std::move(is_half));
  for (const Node& node : method.nodes) {
    table.in_halves[node.outputs[0]] = is_half[method.index_of(node)];
  }
  for (const MethodInput& input : method.inputs) table.crosses[input.value] = true;
  for (const MethodOutput& output : method.outputs) table.crosses[output.value] = true;
  for (const Operand& value : method.values) table.is_constant.push_back(value.data != nullptr);

  steps_ = fuse_epilogues(method, nodes, values, has_epilogue, method.count_reads());
  std::erase_if(steps_, [](const FusedNodes& step) { return step.region.nodes.empty(); });
  for (const FusedNodes& step : steps_) {
    descriptions.push_back(describe_step(step.region, {}, values[step.region.outputs[0]].shape));
  }
}

ShaderContext Lowering::context(DispatchList& list, size_t step, Operands inputs, const Tile& tile,
                                Place result) const {
  const FusedNodes& fused = steps_[step];
  const Node& node = *fused.region.nodes[0];
  ShaderTarget target{.place = result, .activation = fused.epilogue.activation};
  if (fused.has_residual()) {
    target.residual =
        tile.residual.exists() ? tile.residual : list.place_of(fused.region.inputs.back());
  }
  if (fused.epilogue.slopes != nullptr) {
    target.slopes = list.place_of(fused.region.nodes.back()->inputs[1]);
  }
  const ValueId value = node.outputs[0];
  const size_t index = method_.index_of(node);
  return {.list = list,
          .gpu = gpu_,
          .tuning = gpu_.tunings[choices_.tunings[index]],
          .node = node,
          .inputs = inputs,
          .shape = tile.result.shape,
          .tile = tile,
          .target = target,
          .is_half = table.in_halves[value],
          .has_apt_constants = choices_.has_apt_constants[index],
          // In halves, the transforms lose digits that a norm would magnify.
          .allows_winograd = choices_.winograd && !(table.in_halves[value] && is_magnified_[value]),
          .has_fixed_sizes = method_.values[value].shape == tile.result.shape};
}

Status Lowering::end_step(DispatchList& list, size_t step, const Status& status) {
  if (!status) return in_context(steps_[step].region.nodes[0]->label(), status);
  list.steps.emplace_back(step, list.dispatches.size());
  descriptions[step].kernel =
      join_text("vulkan_", code_of(list.dispatches.back().variant.shader).name);
  return {};
}

Status Lowering::lower(DispatchList& list, size_t step) {
  const Region& region = steps_[step].region;
  const Node& node = *region.nodes[0];
  if (node.op.def().keeps_bytes && list.try_alias(node.outputs[0], node.inputs[0])) return {};
  const std::vector<Operand> inputs = select_values(table.values, node.inputs);
  const Shape& shape = table.values[node.outputs[0]].shape;
  LUTRA_TRY(check_size(shape));
  for (const Operand& input : inputs) LUTRA_TRY(check_size(input.shape));
  const Tile all = Tile::whole(inputs, shape);
  const ShaderContext at = context(list, step, inputs, all, list.result_of(region.outputs[0]));
  return end_step(list, step, rule_of(node).lower(at));
}

}  // namespace lutra::vulkan
