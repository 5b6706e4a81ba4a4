#include "backends/coreml/offline/lowering.h"

#include "backends/claims.h"
#include "backends/coreml/offline/context.h"
#include "backends/coreml/offline/fold_axes.h"

namespace lutra::mil {

namespace {

const MilRule& find_rule(const Op& op) {
  const MilRule* rule = rule_among(
      {attention_rules(), elementwise_rules(), indexing_rules(), int8_rules(), layer_rules(),
       logic_rules(), movement_rules(), picture_rules(), resize_rules(), statistics_rules()},
      op.def());
  if (rule == nullptr) refuse("it lacks this operator");
  return *rule;
}

void check_operands(const Node& node, Operands values) {
  const DTypeSet allowed = find_rule(node.op).types;
  or_refuse(expect_types(node, values, allowed, allowed));
  for (const auto& ids : {data_inputs_of(node), node.outputs}) {
    for (const ValueId id : ids) {
      if (contains(values[id].shape, 0)) refuse("it has no empty tensors");
    }
  }
}

Dims order_at(const coreml::Port& port, const Shape& shape) {
  return port.is_planar || port.is_picture ? kPlanar : plain_order(shape);
}

/// Reshapes between a value and its array, which differ only at ranks that Core ML lacks.
Id refolded(Builder& build, Id id, const Shape& shape) {
  return build[id].shape.rank() == shape.rank() ? id : build.reshape(id, shape);
}

Id any_of(Builder& build, Values& values, std::span<const Id> alarms) {
  Id raised = values.cast(alarms[0], Type::kFloat32);
  for (const Id alarm : alarms.subspan(1)) {
    const Id other = values.cast(alarm, Type::kFloat32);
    raised = build.add("maximum", Type::kFloat32, {1}, {{"x", raised}, {"y", other}});
  }
  return raised;
}

bool is_read_only_in_halves(ValueId input, const Region& region, const Source& source) {
  return std::ranges::all_of(region.nodes, [&](const Node* node) {
    return source.in_halves[node->outputs[0]] || std::ranges::count(node->inputs, input) == 0;
  });
}

}  // namespace

std::vector<ValueId> data_inputs(const Region& region) {
  std::set<ValueId> read;
  for (const Node* node : region.nodes) {
    for (const ValueId id : data_inputs_of(*node)) read.insert(id);
  }
  std::vector<ValueId> inputs = region.inputs;
  std::erase_if(inputs, [&](ValueId id) { return !read.contains(id); });
  return inputs;
}

Model lower(const Region& region, Source source, const std::map<ValueId, std::string>& names) {
  Builder build;
  Constants constants(build, source);
  Values values(build, constants, source);
  const auto port_for = [&](ValueId id, bool in_halves) {
    // Core ML's pictures are float32 to the model.
    const bool is_picture = source.values[id].dtype == DType::kImage;
    return coreml::Port{
        build.claim_name(names.contains(id) ? names.at(id) : join_text("value_", id)),
        source.is_image[id], in_halves && !is_picture, is_picture};
  };
  Model model;
  for (const ValueId id : data_inputs(region)) {
    const auto& [dtype, shape, data] = source.values[id];
    const coreml::Port& port =
        model.inputs.emplace_back(port_for(id, is_read_only_in_halves(id, region, source)));
    source.set_half(port.in_halves);
    const Id array = build.add_input(port.name, source.type_for(dtype), port.feature_shape(shape));
    values.define(id,
                  {port.is_picture ? array : refolded(build, array, shape), order_at(port, shape)});
  }
  model.outputs =
      map_list(region.outputs, [&](ValueId id) { return port_for(id, source.in_halves[id]); });

  std::vector<Id> alarms;
  for (const Node* node : region.nodes) {
    build.set_stem(node->name);
    source.set_half(source.in_halves[node->outputs[0]]);
    const auto& [dtype, shape, data] = source.values[node->outputs[0]];
    values.define(node->outputs[0],
                  find_rule(node->op).lower({build, constants, values, alarms, source, *node,
                                             select_values(source.values, node->inputs), shape,
                                             source.type_for(dtype)}));
  }

  std::vector<Id> results;
  for (const coreml::Port& port : model.outputs) {
    const ValueId id = region.outputs[results.size()];
    const Shape& shape = source.values[id].shape;
    build.set_stem(port.name);
    source.set_half(port.in_halves);
    results.push_back(
        refolded(build, values.in_order(id, order_at(port, shape)), port.feature_shape(shape)));
  }
  if (!alarms.empty()) results.push_back(any_of(build, values, alarms));
  results = fold_axes(build, results);
  for (size_t at = 0; const coreml::Port& port : model.outputs)
    build.add_output(port.name, results[at++]);
  if (!alarms.empty())
    build.add_output(model.alarm = build.claim_name("needs_cpu"), results.back());
  model.function = std::move(build).finish();
  return model;
}

// Lowering the node alone is the test, so what is accepted and what is lowered cannot differ.
Status check_lowers(const Node& node, const Source& source) try {
  check_operands(node, source.values);
  Region region{{&node}, node.inputs, node.outputs};
  std::erase_if(region.inputs, [&](ValueId id) { return source.values[id].data != nullptr; });
  lower(region, source, {});
  return {};
} catch (const Refusal& refusal) {
  return unsupported(refusal.what());
}

}  // namespace lutra::mil
