#include "runtime/plan/stages.h"

#include <map>
#include <ranges>

#include "runtime/ops/image.h"
#include "runtime/program/limits.h"
#include "runtime/program/region.h"

namespace lutra {

namespace {

class Splitter {
 public:
  explicit Splitter(const Method& whole)
      : whole_(whole), made_in_(whole.values.size()), sources_(whole.values.size()) {}

  Result<StagedMethod> run() && {
    assign_stages();
    LUTRA_TRY(check_limit("steps at which sizes depend on data", local_.size() - 1, kMaxStages));
    for (const auto& [info, value] : whole_.inputs) {
      sources_[value] = {std::nullopt, result_.stages[0].inputs.size()};
      LUTRA_TRY(add_input(0, value, info).error());
    }
    for (const Node& node : whole_.nodes) LUTRA_TRY(add_node(node));
    for (const auto& [name, value] : whole_.outputs) LUTRA_TRY(add_output(name, value));
    return std::move(result_);
  }

 private:
  /// Each node goes as early as it can, which gives the fewest stages.
  void assign_stages() {
    std::vector<size_t> readable_in(whole_.values.size());
    size_t last = 0;
    for (const Node& node : whole_.nodes) {
      size_t stage = 0;
      for (const ValueId input : node.inputs) stage = std::max(stage, readable_in[input]);
      for (const ValueId output : node.outputs) {
        made_in_[output] = stage;
        readable_in[output] = node.op.def().counts ? stage + 1 : stage;
      }
      last = std::max(last, stage);
    }
    if (kFusesPixels && last > 0) delay_pictures(last);
    result_.stages.resize(last + 1);
    for (Stage& stage : result_.stages) stage.method.name = whole_.name;
    local_.resize(last + 1);
  }

  /// Cheap work on a picture waits for its first reader instead. A stage could hand it on only
  /// whole.
  void delay_pictures(size_t last) {
    std::vector<bool> is_picture(whole_.values.size());
    for (const Node& node : whole_.nodes) {
      const OpDef& def = node.op.def();
      const auto* read = node.op.as<ops::ReadImage>();
      const bool follows =
          (def.in_place || def.broadcasts || def.view != nullptr) &&
          std::ranges::any_of(node.inputs, [&](ValueId id) { return is_picture[id]; });
      is_picture[node.outputs[0]] = follows || (read != nullptr && !read->resizes());
    }
    std::vector<size_t> first_read(whole_.values.size(), last);
    for (const MethodOutput& output : whole_.outputs)
      first_read[output.value] = made_in_[output.value];
    for (const Node& node : whole_.nodes | std::views::reverse) {
      size_t& stage = made_in_[node.outputs[0]];
      if (is_picture[node.outputs[0]]) stage = first_read[node.outputs[0]];
      for (const ValueId input : node.inputs)
        first_read[input] = std::min(first_read[input], stage);
    }
  }

  Result<ValueId> add_input(size_t stage, ValueId value, InputInfo info) {
    result_.stages[stage].inputs.push_back(source_of(value));
    LUTRA_ASSIGN(local_[stage][value], result_.stages[stage].method.add_input(std::move(info)));
    return local_[stage][value];
  }

  Source publish(std::string name, ValueId value) {
    const size_t stage = made_in_[value];
    std::vector<MethodOutput>& outputs = result_.stages[stage].method.outputs;
    outputs.push_back({std::move(name), local_[stage][value]});
    return {stage, outputs.size() - 1};
  }

  static std::string name_of(ValueId value) { return join_text("%", value); }

  Source source_of(ValueId value) {
    std::optional<Source>& source = sources_[value];
    if (!source) source = publish(name_of(value), value);
    return *source;
  }

  /// What `value` is called in a stage. It is brought there if need be.
  Result<ValueId> bring(size_t stage, ValueId value) {
    if (const auto found = local_[stage].find(value); found != local_[stage].end()) {
      return found->second;
    }
    const Operand& operand = whole_.values[value];
    if (operand.data == nullptr) return add_input(stage, value, accepting(name_of(value), operand));
    std::vector<Operand>& values = result_.stages[stage].method.values;
    values.push_back(operand);
    return local_[stage][value] = static_cast<ValueId>(values.size() - 1);
  }

  Status add_node(const Node& node) {
    const size_t stage = made_in_[node.outputs[0]];
    Method& method = result_.stages[stage].method;
    Node added = node;
    for (ValueId& input : added.inputs) {
      LUTRA_ASSIGN(input, bring(stage, input));
    }
    for (ValueId& output : added.outputs) {
      method.values.push_back(whole_.values[output]);
      output = local_[stage][output] = static_cast<ValueId>(method.values.size() - 1);
    }
    method.nodes.push_back(std::move(added));
    return {};
  }

  Status add_output(const std::string& name, ValueId value) {
    LUTRA_TRY(bring(made_in_[value], value).error());
    result_.outputs.push_back(publish(name, value));
    if (whole_.values[value].dtype == DType::kImage) {
      result_.stages[made_in_[value]].frames.push_back(result_.frame_count++);
    }
    return {};
  }

  const Method& whole_;
  StagedMethod result_;
  // `made_in_` and `sources_` are by value of the whole method.
  std::vector<size_t> made_in_;
  std::vector<std::optional<Source>> sources_;
  /// By stage: from the whole method's values to its own.
  std::vector<std::map<ValueId, ValueId>> local_;
};

[[maybe_unused]] StagedMethod as_one_stage(Method method) {
  StagedMethod staged;
  Stage& stage = staged.stages.emplace_back();
  for (const MethodOutput& output : method.outputs) {
    staged.outputs.push_back({0, staged.outputs.size()});
    if (method.values[output.value].dtype == DType::kImage)
      stage.frames.push_back(staged.frame_count++);
  }
  stage.method = std::move(method);
  return staged;
}

}  // namespace

Result<StagedMethod> make_stages(Method method, const KernelRegistry& kernels) {
  LUTRA_ASSIGN(Expansion weights, expand_weights(method, kernels, LayerWeights::kKeepCompressed));
  std::vector<StateSlot> state;
  if constexpr (kHasState) {
    LUTRA_ASSIGN(state, extract_state(method));
  }
  const bool has_precision_plan = method.has_precision_plan();
  // With no plan, an app that asks for half precision gets it wherever it is safe.
  for (Node& node : method.nodes) node.holds_in_halves |= !has_precision_plan;
  if constexpr (kHeedsSensitivity) {
    const std::vector<Sensitivity> sensitivity = method.find_sensitivity();
    for (Node& node : method.nodes) node.sensitivity = sensitivity[node.outputs[0]];
  }
  StagedMethod staged;
  if constexpr (kHasCounts) {
    LUTRA_ASSIGN(staged, Splitter(method).run());
  } else {
    staged = as_one_stage(std::move(method));
  }
  staged.state = std::move(state);
  staged.weights = std::move(weights);
  staged.has_precision_plan = has_precision_plan;
  return staged;
}

}  // namespace lutra
