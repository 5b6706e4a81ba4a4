#include "compiler/passes/attach_state.h"

#include <set>

#include "compiler/ir/editing.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/noise.h"
#include "runtime/ops/state.h"

namespace lutra::compiler {

namespace {

const std::string& name_of(const MethodInput& input) { return input.info.name; }
const std::string& name_of(const MethodOutput& output) { return output.name; }

/// Finds an input or an output under its new name or its old.
auto find_named(auto& ports, const std::string& name, const Options& options,
                std::string_view role) {
  const auto named = [](const auto& port) { return name_of(port); };
  const auto renamed = options.renames.find(name);
  auto found = std::ranges::find(ports, name, named);
  if (found == ports.end() && renamed != options.renames.end())
    found = std::ranges::find(ports, renamed->second, named);
  if (found == ports.end())
    refuse("there is no ", role, " '", name, "' to keep as state; there are ",
           join_list(ports, ", ", named));
  return found;
}

/// An open size starts as one, which broadcasts to any other.
ValueId add_first_value(Graph& graph, const StateOptions& state, const Operand& input) {
  Shape shape = input.shape;
  std::ranges::replace(shape, kUnknown, 1);
  const size_t bytes = byte_size(input.dtype, shape);
  if (state.first && state.first->size() != bytes)
    refuse("the first value of '", state.name, "' has another size");
  return append_constant(graph, input.dtype, shape,
                         state.first.value_or(std::vector<std::byte>(bytes)));
}

/// Gives each `noise` a count of the runs so far, which is kept in this slot.
void count_runs_for_noise(Graph& graph, int64_t slot) {
  const auto is_noise = [](const Node& node) { return is_any<ops::Noise>(node.op); };
  std::vector<Node>& nodes = graph.method.nodes;
  if (std::ranges::none_of(nodes, is_noise)) return;
  const auto number = [&](int64_t value) {
    return append_constant(graph, DType::kInt64, {1}, std::vector{value});
  };
  const std::string name = "runs";
  const ValueId runs = append_node(graph, ops::ReadState{slot}, name, {number(0)});
  std::rotate(nodes.begin(), nodes.end() - 1, nodes.end());
  for (Node& node : nodes) {
    if (is_noise(node)) node.inputs.push_back(runs);
  }
  append_node(graph, ops::WriteState{slot}, name,
              {append_node(graph, ops::Add{}, name, {runs, number(1)})});
}

}  // namespace

Graph expose_state(Graph graph, const Options& options) {
  Method& method = graph.method;
  std::vector<MethodOutput> added;
  std::set<ValueId> tied;
  for (const StateOptions& state : options.state) {
    const ValueId given = find_named(method.inputs, state.name, options, "input")->value;
    if (!tied.insert(given).second) refuse("input '", state.name, "' is tied to an output twice");
    const Operand& input = method.values[given];
    const auto output = find_named(method.outputs, state.output, options, "output");
    const Operand& next = method.values[output->value];
    if (next.dtype != input.dtype || !may_equal(next.shape, input.shape)) {
      refuse("output '", state.output, "' is ", next.dtype, " ", next.shape,
             ", so it cannot become input '", state.name, "', which is ", input.dtype, " ",
             input.shape);
    }
    added.push_back({"next " + state.name, output->value});
    if (!state.first) continue;
    if (options.calibration) {
      refuse("it changes '", state.name,
             "', which no sample can set; to calibrate it, make that an input and an output, tied "
             "by `state`");
    }
    method.outputs.erase(output);
  }
  std::ranges::move(added, std::back_inserter(method.outputs));
  return graph;
}

Graph attach_state(Graph graph, const Options& options) {
  count_runs_for_noise(graph, std::ssize(options.state));
  Method& method = graph.method;
  const size_t own_outputs = method.outputs.size() - options.state.size();
  for (int64_t slot = 0; slot < std::ssize(options.state); ++slot) {
    const StateOptions& state = options.state[slot];
    const auto input = find_named(method.inputs, state.name, options, "input");
    const Operand value = method.values[input->value];
    if (value.dtype == DType::kImage)
      refuse("input '", state.name, "' cannot be both an image and state");
    ops::ReadState read{slot};
    for (int axis = 0; axis < value.shape.rank(); ++axis) {
      if (!is_known(value.shape[axis])) read.open_axes.push_back(axis);
    }
    const ValueId first = add_first_value(graph, state, value);
    method.nodes.insert(method.nodes.begin(), {read, state.name, {first}, {input->value}});
    method.inputs.erase(input);
    append_node(graph, ops::WriteState{slot}, state.name,
                {method.outputs[own_outputs + slot].value});
  }
  method.outputs.resize(own_outputs);
  return compact(std::move(graph));
}

}  // namespace lutra::compiler
