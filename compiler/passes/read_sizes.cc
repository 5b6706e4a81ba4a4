#include "compiler/passes/read_sizes.h"

#include "compiler/ir/reshaping.h"
#include "runtime/ops/control.h"
#include "runtime/ops/sizes.h"

namespace lutra::compiler {

namespace {

/// The most that a plan computes with.
constexpr int64_t kMostElements = 4096;
constexpr int64_t kMostEntries = int64_t{2} * Shape::kMaxRank;

bool is_short_vector(const Operand& value) {
  return value.shape.rank() == 1 && value.shape[0] >= 1 && value.shape[0] <= kMostEntries;
}

/// Whether a value that decides a shape may be too large for a plan. An open vector is taken for a
/// list of sizes.
bool may_be_large(const Operand& value) {
  if (!is_known(value.shape)) return value.shape.rank() > 1 || contains(kFloatTypes, value.dtype);
  return value.data == nullptr && value.shape.element_count() > kMostElements;
}

/// The entries that are known stay constants, so that shapes keep what they know.
ValueId read_entries(Builder& graph, ValueId vector) {
  std::vector<ValueId> entries(graph.shape(vector)[0]);
  for (int64_t at = 0; at < std::ssize(entries); ++at)
    entries[at] = graph.add(ops::ReadNumber{}, {entry_of(graph, vector, at)});
  return join(graph, entries);
}

}  // namespace

Graph read_sizes_from_data(const Graph& graph) {
  const Method& source = graph.method;
  // By value: whether a plan would have to compute a large tensor to know it.
  std::vector<bool> is_late(source.values.size());
  for (const MethodInput& input : source.inputs)
    is_late[input.value] = may_be_large(source.values[input.value]);
  Rebuilder builder(graph);
  for (const Node& node : source.nodes) {
    const OpDef& def = node.op.def();
    builder.name_nodes(node.name);
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      const ValueId input = node.inputs[position];
      if (!is_late[input] || !has_input(def.shape_inputs, position) ||
          !is_short_vector(source.values[input]))
        continue;
      builder[input] = read_entries(builder, builder[input]);
      is_late[input] = false;
    }
    builder.copy(node);
    // After a count or a block's edge, a value is an input of a later stage.
    const bool starts_anew = def.reads_only_shapes || def.counts ||
                             is_any<ops::Capture, ops::Carry, ops::Leave>(node.op);
    const bool follows =
        !starts_anew && std::ranges::any_of(node.inputs, [&](ValueId id) { return is_late[id]; });
    for (const ValueId output : node.outputs)
      is_late[output] = follows || may_be_large(source.values[output]);
  }
  return std::move(builder).finish_as(source);
}

}  // namespace lutra::compiler
