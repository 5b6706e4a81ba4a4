#include "compiler/quantize/units.h"

#include <set>

#include "compiler/quantize/islands.h"
#include "host/error.h"
#include "runtime/ops/elementwise.h"
#include "runtime/plan/staging.h"

namespace lutra::compiler::int8 {

namespace {

/// A step function stays in float, since rounding its input could cost a whole step.
bool is_staircase(const Op& op) { return is_any<ops::Floor, ops::Ceil, ops::Round>(op); }

bool can_absorb(Role head, Role next) {
  if (head == Role::kMaps || head == Role::kClamps) {
    return next == Role::kMaps || next == Role::kClamps;
  }
  return (head == Role::kLayer || head == Role::kRescales) && next == Role::kClamps;
}

}  // namespace

std::vector<bool> find_signals(const Method& method) {
  std::vector<bool> is_signal(method.values.size());
  for (const MethodInput& input : method.inputs) is_signal[input.value] = true;
  for (const Node& node : method.nodes) {
    const bool carries =
        !node.op.def().reads_only_shapes &&
        std::ranges::any_of(node.inputs, [&](ValueId id) { return is_signal[id]; });
    for (const ValueId output : node.outputs) is_signal[output] = carries;
  }
  return is_signal;
}

std::vector<bool> find_nodes_in_blocks(const Method& method) {
  const Staging staging = or_refuse(assign_stages(method));
  return map_list(method.nodes,
                  [&](const Node& node) { return staging.scope_of[node.outputs[0]] != 0; });
}

std::vector<Unit> find_units(const Method& method) {
  const std::vector<bool> is_in_block = find_nodes_in_blocks(method);
  const std::vector<bool> is_signal = find_signals(method);
  const std::vector<int> reads = method.count_reads();
  std::vector<Unit> units;
  std::vector<std::optional<size_t>> makers(method.values.size());
  for (const Node& node : method.nodes) {
    const Role role = role_of(method, node);
    if (role == Role::kFloat || is_staircase(node.op) || is_in_block[method.index_of(node)])
      continue;
    const ValueId output = node.outputs[0];
    const std::span inputs = data_inputs(method, node, role);
    const auto suits = [&](ValueId id) {
      return is_signal[id] || method.values[id].data != nullptr;
    };
    if (!std::ranges::all_of(inputs, suits)) continue;
    if (role == Role::kMoves) continue;
    const std::optional<size_t> maker = makers[inputs[0]];
    if (maker && reads[inputs[0]] == 1 && can_absorb(units[*maker].role, role)) {
      units[*maker].nodes.push_back(&node);
      makers[output] = maker;
    } else {
      makers[output] = units.size();
      units.push_back({{&node}, role});
    }
  }

  const std::vector<bool> is_tied = find_tied_units(method, units, std::vector(units.size(), true));
  std::vector<Unit> tied;
  for (size_t index = 0; index < units.size(); ++index) {
    if (is_tied[index]) tied.push_back(std::move(units[index]));
  }
  return tied;
}

std::vector<bool> find_tied_units(const Method& method, std::span<const Unit> units,
                                  std::vector<bool> is_int8) {
  if (std::ranges::count(units, Role::kLayer, &Unit::role) == 0) return is_int8;
  Islands islands(method.values.size());
  const auto connect = [&](const Node& node) {
    for (const ValueId input : data_inputs(method, node, role_of(method, node))) {
      if (method.values[input].data == nullptr) islands.connect(input, node.outputs[0]);
    }
  };
  for (const Node& node : method.nodes) {
    if (role_of(method, node) == Role::kMoves) connect(node);
  }
  for (size_t index = 0; index < units.size(); ++index) {
    if (!is_int8[index]) continue;
    for (const Node* node : units[index].nodes) connect(*node);
  }
  std::set<ValueId> with_layers;
  for (size_t index = 0; index < units.size(); ++index) {
    if (is_int8[index] && units[index].role == Role::kLayer)
      with_layers.insert(islands.of(units[index].output()));
  }
  for (size_t index = 0; index < units.size(); ++index) {
    is_int8[index] = is_int8[index] && with_layers.contains(islands.of(units[index].output()));
  }
  return is_int8;
}

}  // namespace lutra::compiler::int8
