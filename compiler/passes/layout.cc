#include "compiler/passes/layout.h"

#include <map>

#include "compiler/ir/builder.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

/// Axis i of a value is axis axes[i] of its base, which has `rank` axes. Any others have size one.
struct Arrangement {
  Dims axes;
  int rank = 0;

  static Arrangement plain(int rank) { return {axis_range(0, rank), rank}; }
  bool is_plain() const { return axes == axis_range(0, rank); }
  Dims dropped() const { return other_axes(axes, rank); }
};

/// A rearranged value, not yet computed.
struct Pending {
  ValueId base = 0;
  Arrangement arrangement;

  /// Transposes it, or drops axes.
  Pending keeping(const Dims& axes) const {
    return {base, {select_dims(arrangement.axes, axes), arrangement.rank}};
  }
};

/// The inputs that have the output's axes. The others, such as a slice's bounds, are parameters.
size_t count_data_inputs(const Node& node) {
  return node.op.def().broadcasts || node.op.as<ops::Concat>() != nullptr ? node.inputs.size() : 1;
}

int count_transposes(const Graph& graph) {
  return static_cast<int>(std::ranges::count_if(
      graph.method.nodes, [](const Node& node) { return node.op.as<ops::Transpose>(); }));
}

class TransposeSinker {
 public:
  explicit TransposeSinker(const Graph& graph)
      : source_(graph.method), builder_(graph), names_(source_.values.size()) {
    for (ValueId id = 0; id < source_.values.size(); ++id) {
      pending_.push_back({builder_[id], Arrangement::plain(source_.values[id].shape.rank())});
    }
  }

  Graph run() && {
    for (const Node& node : source_.nodes) {
      builder_.name_nodes(node.name);
      for (const ValueId output : node.outputs) names_[output] = node.name;
      if (!try_defer(node)) refusing_at(node.label(), [&] { add(node); });
    }
    for (const auto& [name, value] : source_.outputs) {
      builder_.name_nodes(std::string(names_[value]));
      builder_.output(name, compute(pending_[value]));
    }
    return builder_.finish();
  }

 private:
  bool try_defer(const Node& node) {
    const Pending input = pending_[node.inputs[0]];
    const Shape& shape = source_.values[node.inputs[0]].shape;
    Pending& output = pending_[node.outputs[0]];
    if (const auto* transpose = node.op.as<ops::Transpose>()) {
      output = input.keeping(transpose->axes);
    } else if (const auto* unsqueeze = node.op.as<ops::Unsqueeze>()) {
      output = with_new_axes(input, unsqueeze->axes);
    } else if (const auto* squeeze = node.op.as<ops::Squeeze>();
               // A size that is open has yet to be checked.
               squeeze != nullptr && is_known(select_dims(shape, squeeze->axes))) {
      output = input.keeping(other_axes(squeeze->axes, shape.rank()));
    } else {
      return false;
    }
    return true;
  }

  /// New axes bring back dropped ones where they can, which is how a squeeze cancels.
  Pending with_new_axes(Pending value, const Dims& added) {
    Arrangement& now = value.arrangement;
    const int rank = now.axes.rank() + added.rank();
    if (const int lacking = rank - now.rank; lacking > 0) {
      if (std::ranges::is_sorted(now.axes)) {
        return {builder_.unsqueeze(compute(value), added), Arrangement::plain(rank)};
      }
      value.base = builder_.unsqueeze(value.base, axis_range(0, lacking));
      now.rank = rank;
      for (int64_t& axis : now.axes) axis += lacking;
    }
    const Dims dropped = now.dropped();
    const int64_t* next_dropped = dropped.begin();
    const int64_t* next_kept = now.axes.begin();
    Dims axes;
    for (int axis = 0; axis < rank; ++axis) {
      axes.push_back(contains(added, axis) ? *next_dropped++ : *next_kept++);
    }
    return {value.base, {axes, now.rank}};
  }

  ValueId compute(const Pending& value) {
    const auto& [axes, rank] = value.arrangement;
    const auto [entry, is_new] = computed_.try_emplace({value.base, {axes.begin(), axes.end()}});
    if (is_new) {
      const Dims dropped = value.arrangement.dropped();
      const Dims kept = other_axes(dropped, rank);
      Dims order;
      for (const int64_t axis : axes) order.push_back(position_in(kept, axis));
      entry->second = builder_.transpose(builder_.squeeze(value.base, dropped), order);
    }
    return entry->second;
  }

  /// The largest input keeps its layout. Between equals, one that is already rearranged does,
  /// since the next image operator will want that layout again.
  Arrangement choose_arrangement(const Node& node, int rank) const {
    Arrangement best = Arrangement::plain(rank);
    if (node.op.def().permute_axes == nullptr) return best;
    std::pair<double, bool> best_claim{-1, false};
    for (const ValueId input : std::span(node.inputs).first(count_data_inputs(node))) {
      const Operand& operand = source_.values[input];
      if (operand.shape.rank() != rank || operand.data != nullptr) continue;
      constexpr double kTypicalSize = 256;
      double size = 1;
      for (const int64_t dim : operand.shape) {
        size *= is_known(dim) ? static_cast<double>(dim) : kTypicalSize;
      }
      const Arrangement& arrangement = pending_[input].arrangement;
      // A concatenation's parts differ in size, but its whole is larger than any of them.
      const std::pair claim{node.op.def().broadcasts ? size : 0, !arrangement.is_plain()};
      if (claim > best_claim) std::tie(best_claim, best) = std::pair(claim, arrangement);
    }
    return best;
  }

  /// The base that `wanted` would rearrange into `input`, which may have fewer axes.
  ValueId base_for(ValueId input, const Arrangement& wanted) {
    const Pending value = pending_[input];
    if (value.arrangement.rank == 0) return value.base;  // A scalar suits any layout.
    const int rank = wanted.axes.rank();
    const Dims added = join_dims(
        {axis_range(0, rank - value.arrangement.axes.rank()), axis_range(rank, wanted.rank)});
    return compute(with_new_axes(value, added)
                       .keeping(inverse_permutation(join_dims({wanted.axes, wanted.dropped()}))));
  }

  void add(const Node& node) {
    const bool reads_shape = node.op.def().reads_only_shapes;
    const Arrangement arrangement = choose_arrangement(
        node, source_.values[reads_shape ? node.inputs[0] : node.outputs[0]].shape.rank());
    const size_t rearranged = arrangement.is_plain() ? 0 : count_data_inputs(node);
    std::vector<ValueId> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) {
      inputs.push_back(inputs.size() < rearranged ? base_for(input, arrangement)
                                                  : compute(pending_[input]));
    }
    ValueId next = builder_.add(
        rearranged > 0 ? node.op.with_permuted_axes(arrangement.axes) : node.op, std::move(inputs));
    for (const ValueId output : node.outputs) {
      pending_[output].base = next++;
      if (rearranged > 0 && !reads_shape) pending_[output].arrangement = arrangement;
    }
  }

  const Method& source_;
  Rebuilder builder_;
  // These two are by value of the source. A name is that of the node that makes it.
  std::vector<std::string_view> names_;
  std::vector<Pending> pending_;
  std::map<std::pair<ValueId, std::vector<int64_t>>, ValueId> computed_;
};

}  // namespace

Graph sink_transposes(const Graph& graph) {
  Graph result = TransposeSinker(graph).run();
  if (const int fewer = count_transposes(graph) - count_transposes(result); fewer > 0) {
    result.tally["transposes cancelled"] += fewer;
  }
  return result;
}

}  // namespace lutra::compiler
