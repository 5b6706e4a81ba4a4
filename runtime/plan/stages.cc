#include "runtime/plan/stages.h"

#include <map>
#include <numeric>

#include "runtime/ops/control.h"
#include "runtime/plan/staging.h"
#include "runtime/program/region.h"

namespace lutra {

namespace {

class Splitter {
 public:
  Splitter(const Method& whole, Staging staging)
      : whole_(whole),
        staging_(std::move(staging)),
        made_in_(staging_.stage_of),
        origins_(whole.values.size()),
        sources_(whole.values.size()),
        local_(staging_.scopes[0].last_stage + 1) {
    std::iota(origins_.begin(), origins_.end(), 0);
    result_.stages.resize(local_.size());
    for (Stage& stage : result_.stages) stage.method.name = whole_.name;
  }

  Result<StagedMethod> run() && {
    for (const auto& [info, value] : whole_.inputs) {
      sources_[value] = {std::nullopt, result_.stages[0].inputs.size()};
      LUTRA_TRY(add_input(0, value, info).error());
    }
    for (const Node& node : whole_.nodes) {
      if (is_any<ops::Block, ops::Capture, ops::Repeat>(node.op)) {
        origins_[node.outputs[0]] = origins_[node.inputs[0]];
      } else if (is_any<ops::Carry, ops::Leave>(node.op)) {
        LUTRA_TRY(add_choice(node));
      } else {
        LUTRA_TRY(add_node(node));
      }
    }
    if constexpr (kHasBlocks) LUTRA_TRY(add_blocks());
    for (const auto& [name, value] : whole_.outputs) LUTRA_TRY(add_output(name, value));
    return std::move(result_);
  }

 private:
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
    value = origins_[value];
    std::optional<Source>& source = sources_[value];
    if (source) return *source;
    if (whole_.values[value].data != nullptr) add_constant(made_in_[value], value);
    return source.emplace(publish(name_of(value), value));
  }

  ValueId add_value(size_t stage, const Operand& operand) {
    std::vector<Operand>& values = result_.stages[stage].method.values;
    values.push_back(operand);
    return static_cast<ValueId>(values.size() - 1);
  }

  ValueId add_constant(size_t stage, ValueId value) {
    return local_[stage][value] = add_value(stage, whole_.values[value]);
  }

  /// What `value` is called in a stage. It is brought there if need be.
  Result<ValueId> bring(size_t stage, ValueId value) {
    value = origins_[value];
    if (const auto found = local_[stage].find(value); found != local_[stage].end()) {
      return found->second;
    }
    const Operand& operand = whole_.values[value];
    if (operand.data != nullptr) return add_constant(stage, value);
    return add_input(stage, value, accepting(name_of(value), operand));
  }

  /// Adds a `carry` or a `leave` that only copies, from a new input of the stage.
  Result<ValueId> add_copy(size_t stage, const Node& node, Source source) {
    static constexpr bool kHolds = true;
    Method& method = result_.stages[stage].method;
    const Operand& result = whole_.values[node.outputs[0]];
    result_.stages[stage].inputs.push_back(source);
    LUTRA_ASSIGN(
        const ValueId given,
        method.add_input(accepting(join_text(node.name, "#", method.inputs.size()), result)));
    std::vector inputs(node.inputs.size(), given);
    inputs[1] = add_value(stage, {DType::kBool, {1}, &kHolds});
    // The copy's sizes are its input's, so it has no open axes.
    return method.add_node(is_any<ops::Carry>(node.op) ? ops::Carry{} : node.op, node.name,
                           std::move(inputs));
  }

  Status add_choice(const Node& node) {
    const ValueId output = node.outputs[0];
    const size_t stage = made_in_[output];
    Stage& own = result_.stages[stage];
    if (is_any<ops::Leave>(node.op)) {
      own.alternatives.push_back(
          {own.inputs.size(), block_of(node.inputs[1]), 1, source_of(node.inputs[0])});
    } else {
      carries_.emplace_back(&node, own.inputs.size());
    }
    const ValueId usual = is_any<ops::Leave>(node.op) ? node.inputs[2] : node.inputs[0];
    LUTRA_ASSIGN(local_[stage][output], add_copy(stage, node, source_of(usual)));
    return {};
  }

  size_t block_of(ValueId value) const { return staging_.scope_of[value] - 1; }

  /// Ties a `carry`, which is this input of its stage, to its next value.
  Status close_cycle(const Node& carry, size_t input) {
    const Staging::Scope& loop = staging_.scopes[staging_.scope_of[carry.outputs[0]]];
    if (loop.repeat == nullptr) return {};
    const std::span slots = std::span(loop.repeat->inputs).subspan(ops::Repeat::kFirstSlot);
    const int64_t slot = carry.op.get<ops::Carry>().slot;
    LUTRA_TRY(expect_between("a loop's slot", slot, 0, std::ssize(slots) - 1));
    Source next = source_of(slots[slot]);
    // No stage may read its own last result.
    if (next.stage == loop.first_stage) {
      LUTRA_ASSIGN(const ValueId copy, add_copy(loop.last_stage, carry, next));
      std::vector<MethodOutput>& outputs = result_.stages[loop.last_stage].method.outputs;
      next = {loop.last_stage, outputs.size()};
      outputs.push_back({carry.name, copy});
    }
    result_.stages[loop.first_stage].alternatives.push_back(
        {input, block_of(carry.outputs[0]), 2, next});
    return {};
  }

  Status add_blocks() {
    for (const Staging::Scope& scope : std::span(staging_.scopes).subspan(1)) {
      result_.stages[scope.first_stage].opens = result_.blocks.size();
      result_.stages[scope.last_stage].closes = result_.blocks.size();
      result_.blocks.push_back({scope.block->name, scope.first_stage, scope.last_stage,
                                source_of(scope.block->inputs[0]), std::nullopt});
      if (scope.repeat != nullptr) result_.blocks.back().again = source_of(scope.repeat->inputs[0]);
    }
    for (const auto& [carry, input] : carries_) LUTRA_TRY(close_cycle(*carry, input));
    return {};
  }

  Status add_node(const Node& node) {
    const size_t stage = made_in_[node.outputs[0]];
    Method& method = result_.stages[stage].method;
    Node added = node;
    for (ValueId& input : added.inputs) {
      LUTRA_ASSIGN(input, bring(stage, input));
    }
    for (ValueId& output : added.outputs) {
      output = local_[stage][output] = add_value(stage, whole_.values[output]);
    }
    method.nodes.push_back(std::move(added));
    return {};
  }

  Status add_output(const std::string& name, ValueId value) {
    if (origins_[value] != value) return invalid("output '", name, "' is captured by no block");
    LUTRA_TRY(bring(made_in_[value], value).error());
    result_.outputs.push_back(publish(name, value));
    if (whole_.values[value].dtype == DType::kImage) {
      result_.stages[made_in_[value]].frames.push_back(result_.frame_count++);
    }
    return {};
  }

  const Method& whole_;
  const Staging staging_;
  StagedMethod result_;
  // The next three vectors are by value of the whole method. An origin is what a capture reads.
  const std::vector<size_t>& made_in_;
  std::vector<ValueId> origins_;
  std::vector<std::optional<Source>> sources_;
  /// By stage: from the whole method's values to its own.
  std::vector<std::map<ValueId, ValueId>> local_;
  /// Each with its position among its stage's inputs.
  std::vector<std::pair<const Node*, size_t>> carries_;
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
    LUTRA_ASSIGN(Staging staging, assign_stages(method));
    LUTRA_ASSIGN(staged, Splitter(method, std::move(staging)).run());
  } else {
    staged = as_one_stage(std::move(method));
  }
  staged.state = std::move(state);
  staged.weights = std::move(weights);
  staged.has_precision_plan = has_precision_plan;
  return staged;
}

}  // namespace lutra
