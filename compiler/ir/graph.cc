#include "compiler/ir/graph.h"

#include <algorithm>
#include <ranges>

#include "runtime/ops/sizes.h"
#include "runtime/ops/state.h"

namespace lutra::compiler {

Graph compact(Graph graph) {
  Method& method = graph.method;
  std::vector<bool> needed(method.values.size());
  const auto is_needed = [&](const Node& node) {
    return is_any<ops::Require, ops::WriteState>(node.op) ||
           std::ranges::any_of(node.outputs, [&](ValueId id) { return needed[id]; });
  };
  for (const MethodOutput& output : method.outputs) needed[output.value] = true;
  for (const Node& node : method.nodes | std::views::reverse) {
    if (!is_needed(node)) continue;
    for (const ValueId input : node.inputs) needed[input] = true;
  }

  Graph result{{method.name, {}, method.inputs, {}, method.outputs}, {}, graph.budget, graph.tally};
  result.method.values.reserve(method.values.size());
  result.method.nodes.reserve(method.nodes.size());
  std::vector<ValueId> renumbered(method.values.size());
  const auto keep = [&](ValueId id) {
    renumbered[id] = static_cast<ValueId>(result.method.values.size());
    result.method.values.push_back(method.values[id]);
    result.storage.push_back(graph.storage[id]);
    return renumbered[id];
  };
  for (MethodInput& input : result.method.inputs) input.value = keep(input.value);
  std::vector<bool> kept(method.values.size());
  const auto keep_if_constant = [&](ValueId id) {
    if (graph.storage[id] && !kept[id]) keep(id);
    kept[id] = true;
  };
  for (const Node& node : method.nodes) {
    if (is_needed(node)) std::ranges::for_each(node.inputs, keep_if_constant);
  }
  std::ranges::for_each(method.outputs, keep_if_constant, &MethodOutput::value);
  for (Node& node : method.nodes) {
    if (!is_needed(node)) continue;
    for (ValueId& input : node.inputs) input = renumbered[input];
    for (ValueId& output : node.outputs) output = keep(output);
    result.method.nodes.push_back(std::move(node));
  }
  for (MethodOutput& output : result.method.outputs) output.value = renumbered[output.value];
  return result;
}

}  // namespace lutra::compiler
