#include "compiler/passes/layout.h"

#include <map>

#include "compiler/ir/builder.h"
#include "runtime/ops/movement.h"

namespace lutra::compiler {

namespace {

/// transpose(base, axes), not yet computed.
struct Pending {
  ValueId base = 0;
  Dims axes;

  Pending then(const Dims& next) const { return {base, select_dims(axes, next)}; }
};

/// The inputs that have the output's axes. The others, such as a slice's bounds, are parameters.
size_t count_data_inputs(const Node& node) {
  return node.op.def().binary || node.op.as<ops::Concat>() != nullptr ? node.inputs.size() : 1;
}

class TransposeSinker {
 public:
  explicit TransposeSinker(const Graph& graph) : source_(graph.method), builder_(graph) {
    for (ValueId id = 0; id < source_.values.size(); ++id) {
      pending_.push_back({builder_[id], axis_range(0, source_.values[id].shape.rank())});
    }
  }

  Graph run() && {
    for (const Node& node : source_.nodes) {
      builder_.name_nodes(node.name);
      if (const auto* transpose = node.op.as<ops::Transpose>()) {
        pending_[node.outputs[0]] = pending_[node.inputs[0]].then(transpose->axes);
      } else {
        add(node);
      }
    }
    for (const auto& [name, value] : source_.outputs) {
      builder_.name_nodes(name);
      builder_.output(name, compute(pending_[value]));
    }
    return builder_.finish();
  }

 private:
  ValueId compute(const Pending& value) {
    const auto [entry, is_new] =
        computed_.try_emplace({value.base, {value.axes.begin(), value.axes.end()}});
    if (is_new) entry->second = builder_.transpose(value.base, value.axes);
    return entry->second;
  }

  /// The largest input keeps its layout. Between equals, one that is already transposed does,
  /// since the next image operator will want that layout again.
  Dims choose_axes(const Node& node, int rank) const {
    const Dims identity = axis_range(0, rank);
    Dims best = identity;
    std::pair<double, bool> best_claim{-1, false};
    for (const ValueId input : std::span(node.inputs).first(count_data_inputs(node))) {
      const Operand& operand = source_.values[input];
      if (operand.shape.rank() != rank || operand.data != nullptr) continue;
      constexpr double kTypicalSize = 256;
      double size = 1;
      for (const int64_t dim : operand.shape) {
        size *= is_known(dim) ? static_cast<double>(dim) : kTypicalSize;
      }
      // A concatenation's parts differ in size, but its whole is larger than any of them.
      const std::pair claim{node.op.def().binary ? size : 0, pending_[input].axes != identity};
      if (claim > best_claim) std::tie(best_claim, best) = std::pair(claim, pending_[input].axes);
    }
    return best;
  }

  /// The value that `axes` would transpose into `input`.
  ValueId before_transpose(ValueId input, const Dims& axes) {
    Pending value = pending_[input];
    if (const int missing = axes.rank() - value.axes.rank(); missing > 0) {
      value = {builder_.unsqueeze(compute(value), axis_range(0, missing)),
               axis_range(0, axes.rank())};
    }
    return compute(value.then(inverse_permutation(axes)));
  }

  void add(const Node& node) {
    const OpDef& def = node.op.def();
    const int rank =
        source_.values[def.reads_only_shapes ? node.inputs[0] : node.outputs[0]].shape.rank();
    const Dims identity = axis_range(0, rank);
    const Dims axes = def.permute_axes != nullptr ? choose_axes(node, rank) : identity;
    const size_t permuted = axes == identity ? 0 : count_data_inputs(node);
    std::vector<ValueId> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) {
      inputs.push_back(inputs.size() < permuted ? before_transpose(input, axes)
                                                : compute(pending_[input]));
    }
    const ValueId first =
        builder_.add(permuted > 0 ? node.op.with_permuted_axes(axes) : node.op, std::move(inputs));
    for (ValueId index = 0; index < node.outputs.size(); ++index) {
      pending_[node.outputs[index]].base = first + index;
    }
    if (!def.reads_only_shapes) pending_[node.outputs[0]].axes = axes;
  }

  const Method& source_;
  Rebuilder builder_;
  /// By value of the source.
  std::vector<Pending> pending_;
  std::map<std::pair<ValueId, std::vector<int64_t>>, ValueId> computed_;
};

}  // namespace

Graph sink_transposes(const Graph& graph) { return TransposeSinker(graph).run(); }

}  // namespace lutra::compiler
