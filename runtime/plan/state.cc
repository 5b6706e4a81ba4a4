#include "runtime/plan/state.h"

#include "runtime/ops/state.h"
#include "runtime/program/limits.h"
#include "runtime/program/region.h"

namespace lutra {

namespace {

/// The node that writes the slot of `reader`, or null.
Result<const Node*> writer_of(const Method& method, const Node& reader) {
  const int64_t slot = reader.op.get<ops::ReadState>().slot;
  const Operand& state = method.values[reader.outputs[0]];
  const Node* writer = nullptr;
  for (const Node& node : method.nodes) {
    const auto* write = node.op.as<ops::WriteState>();
    if (write == nullptr || write->slot != slot) continue;
    if (writer != nullptr) return invalid(node.label(), ": slot ", slot, " is written twice");
    const Operand& next = method.values[node.inputs[0]];
    if (next.dtype != state.dtype || !may_equal(next.shape, state.shape)) {
      return invalid(node.label(), ": it writes ", next.dtype, " ", next.shape, " to a state of ",
                     state.dtype, " ", state.shape);
    }
    writer = &node;
  }
  return writer;
}

}  // namespace

Result<std::vector<StateSlot>> extract_state(Method& method) {
  std::vector<StateSlot> slots;
  std::vector<const Node*> writers;
  std::vector<bool> is_idle(method.nodes.size());
  size_t readers = 0;
  for (Node& node : method.nodes) {
    if (node.op.as<ops::ReadState>() == nullptr) continue;
    LUTRA_TRY(check_limit("states", ++readers, kMaxPorts));
    LUTRA_ASSIGN(const Node* writer, writer_of(method, node));
    // Without open axes, the node is a plain copy.
    node.op = ops::ReadState{};
    if (writer == nullptr) continue;
    const Operand first = method.values[node.inputs[0]];
    const Operand state = method.values[node.outputs[0]];
    if (first.data == nullptr) return invalid(node.label(), ": its first value is no constant");
    slots.push_back({first, state.shape, writer->label()});
    writers.push_back(writer);
    // A run replaces the state, so an output must be a copy of it.
    const bool is_returned =
        std::ranges::count(method.outputs, node.outputs[0], &MethodOutput::value) > 0;
    is_idle[method.index_of(node)] = !is_returned;
    node.inputs[0] = is_returned ? static_cast<ValueId>(method.values.size()) : node.outputs[0];
    if (is_returned) method.values.push_back(state);
    method.inputs.push_back(
        {accepting(join_text(node.name, "#", slots.size()), state), node.inputs[0]});
  }
  std::vector<bool> is_read(method.values.size());
  for (const MethodOutput& output : method.outputs) is_read[output.value] = true;
  for (const Node& node : method.nodes) {
    for (const ValueId input : node.inputs) is_read[input] = true;
  }
  for (const Node* writer : writers) {
    const bool is_given =
        std::ranges::count(method.inputs, writer->inputs[0], &MethodInput::value) > 0;
    const bool copies = is_given || is_read[writer->outputs[0]];
    is_idle[method.index_of(*writer)] = !copies;
    method.outputs.push_back({writer->name, copies ? writer->outputs[0] : writer->inputs[0]});
  }
  std::vector<Node> working;
  for (Node& node : method.nodes) {
    if (!is_idle[method.index_of(node)]) working.push_back(std::move(node));
  }
  method.nodes = std::move(working);
  return slots;
}

}  // namespace lutra
