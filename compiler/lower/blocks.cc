#include "compiler/lower/blocks.h"

#include <numeric>

#include "compiler/ir/formula.h"
#include "compiler/ir/reshaping.h"
#include "compiler/ir/trace.h"
#include "runtime/ops/control.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/sizes.h"

namespace lutra::compiler {

namespace {

/// Calls `undo` when it goes, also when a refusal passes.
class Undo {
 public:
  explicit Undo(std::function<void()> undo) : undo_(std::move(undo)) {}
  Undo(const Undo&) = delete;
  Undo& operator=(const Undo&) = delete;
  ~Undo() { undo_(); }

 private:
  std::function<void()> undo_;
};

ValueId next_value(const Builder& graph) { return static_cast<ValueId>(graph.value_count()); }

ValueId as_flag(Builder& graph, ValueId condition) {
  return as_vector(graph, graph.cast(condition, DType::kBool));
}

/// The value with the types that the model gives `like`.
Imported typed_as(const Imported& like, ValueId value) {
  return {value, like.is_half, like.narrow};
}

void expect_tensors(const Results& results) {
  if (std::ranges::none_of(results, [](const Imported& each) { return each.sequence != nullptr; }))
    return;
  refuse("the length of a sequence must be fixed, and this one depends on a run");
}

void expect_as_many(const Results& results, const Results& others) {
  if (results.size() != others.size())
    refuse("it gives ", results.size(), " values, expected ", others.size());
}

/// One side of a branch. Its nodes make the values from `block` up to `end`.
struct Side {
  ValueId block;
  ValueId end;
  Results results;
};

Side add_side(Builder& graph, ValueId flag, const std::function<Results()>& add) {
  const ValueId block = graph.open_block(flag);
  const Undo close([&] { graph.close_block(); });
  Results results = add();
  expect_tensors(results);
  return {block, next_value(graph), std::move(results)};
}

/// Whether a node cannot fail, and costs less than a stage would. Arithmetic on sizes is such.
bool is_trivial(const Builder& graph, const Node& node) {
  constexpr int64_t kFewElements = 64;
  const OpDef& def = node.op.def();
  if (def.reads_only_shapes || is_any<ops::Capture>(node.op)) return true;
  const auto is_small = [&](ValueId value) {
    return is_known(graph.shape(value)) && graph.shape(value).element_count() <= kFewElements;
  };
  const bool only_moves = def.view != nullptr || def.keeps_bytes;
  const bool may_divide = is_any<ops::Div, ops::Remainder, ops::Pow>(node.op) &&
                          !contains(kFloatTypes, graph.dtype(node.inputs[0]));
  const bool computes = (def.broadcasts && !may_divide) || def.unary != nullptr ||
                        is_any<ops::Cast, ops::Concat>(node.op);
  const auto is_constant = [&](ValueId value) { return graph.is_constant(value); };
  return (computes ||
          (only_moves && std::ranges::all_of(std::span(node.inputs).subspan(1), is_constant))) &&
         std::ranges::all_of(node.inputs, is_small) && is_small(node.outputs[0]);
}

bool is_trivial(const Builder& graph, const Side& side) {
  for (ValueId value = side.block + 1; value < side.end; ++value) {
    const Node* node = graph.producer(value);
    if (node != nullptr && !is_trivial(graph, *node)) return false;
  }
  return true;
}

/// Adds a trivial side again, outside its block.
std::vector<ValueId> hoist(Builder& graph, const Side& side) {
  std::vector<ValueId> copies(side.end - side.block);
  std::iota(copies.begin(), copies.end(), side.block);
  const auto copy_of = [&](ValueId id) { return id < side.block ? id : copies[id - side.block]; };
  for (ValueId value = side.block + 1; value < side.end; ++value) {
    if (graph.producer(value) == nullptr) continue;
    const Node node = *graph.producer(value);
    copies[value - side.block] = is_any<ops::Capture>(node.op)
                                     ? node.inputs[0]
                                     : graph.add(node.op, map_list(node.inputs, copy_of));
  }
  return map_list(side.results, [&](const Imported& result) { return copy_of(result.value); });
}

/// Whether to keep the true side, if some results differ in rank.
std::optional<bool> side_by_rank(const Builder& graph, const Results& a, const Results& b,
                                 std::optional<int> declared) {
  for (size_t index = 0; index < a.size(); ++index) {
    const int if_true = graph.rank(a[index].value);
    const int if_false = graph.rank(b[index].value);
    if (if_true == if_false) continue;
    const bool is_declared = index == 0 && (declared == if_true || declared == if_false);
    return is_declared ? declared == if_true : if_true < if_false;
  }
  return std::nullopt;
}

Results keep_one_side(Builder& graph, ValueId flag, const std::function<Results()>& add) {
  const std::string name = graph.node_name();
  graph.name_nodes(join_text(name, " takes the branch whose rank was compiled"));
  graph.add(ops::Require{}, {flag});
  graph.name_nodes(name);
  return add();
}

class LoopBuilder {
 public:
  LoopBuilder(Builder& graph, const Loop& loop) : graph_(graph), loop_(loop) {
    if (loop.count) count_ = graph.cast(as_vector(graph, *loop.count), DType::kInt64);
  }

  /// Gives nothing if a run decides the number of iterations, or if that is zero or large.
  std::optional<Results> unroll() {
    // Unrolled, a body's nodes can fuse with those around it, and shapes stay known.
    const bool has_sequence = std::ranges::any_of(
        loop_.first, [](const Imported& each) { return each.sequence != nullptr; });
    const int64_t most_iterations = has_sequence ? 1024 : 32;
    const size_t most_values = graph_.value_count() + (has_sequence ? 200'000 : 20'000);
    const std::optional<int64_t> count = count_ ? graph_.entries(*count_)[0] : INT64_MAX;
    if (!count || (count_ && *count > most_iterations && *count < INT32_MAX)) return std::nullopt;

    Iteration last{loop_.condition, loop_.first};
    std::vector<Results> collected;
    for (int64_t index = 0; index < *count; ++index) {
      const std::optional<bool> goes_on = last.again ? constant_truth(graph_, *last.again) : true;
      if (goes_on == false) break;
      if (!goes_on || index == most_iterations || graph_.value_count() > most_values)
        return std::nullopt;
      last = iterate(graph_.integers({index}), last.carried);
      collected.push_back(last.collected);
    }
    // Only a body tells what an empty loop collects.
    if (collected.empty()) return has_sequence ? std::optional(loop_.first) : std::nullopt;
    for (size_t position = 0; position < last.collected.size(); ++position) {
      const auto parts = map_list(collected, [&](const Results& results) {
        return graph_.unsqueeze(results[position].value, {0});
      });
      last.carried.push_back(typed_as(last.collected[position], graph_.add(ops::Concat{}, parts)));
    }
    return last.carried;
  }

  /// A carried value keeps each size that the body is seen to keep.
  Results add_block() {
    expect_tensors(loop_.first);
    const ValueId zero = graph_.integers({0});
    const ValueId runs = may_run(zero, loop_.condition);
    open_axes_.resize(loop_.first.size());
    while (true) {
      const ValueId start = next_value(graph_);
      const std::optional<ValueId> repeat = try_block(runs, zero);
      if (!repeat) {
        graph_.drop_checks(start);
        continue;
      }
      return map_list(slots_, [&](const Slot& slot) {
        return typed_as(slot.next,
                        graph_.add(ops::Leave{}, {slot.next.value, *repeat, slot.first}));
      });
    }
  }

 private:
  struct Slot {
    ValueId first;
    Imported next;
  };

  Iteration iterate(ValueId index, const Results& carried) {
    graph_.iterations.push_back(index);
    const Undo forget([&] { graph_.iterations.pop_back(); });
    Iteration iteration = loop_.body(as_scalar(graph_, index), carried);
    expect_as_many(iteration.carried, carried);
    expect_tensors(iteration.collected);
    return iteration;
  }

  ValueId may_run(ValueId index, std::optional<ValueId> condition) {
    const Formula holds(as_flag(graph_, condition.value_or(graph_.number(1, DType::kBool))));
    return (count_ ? select(Formula(index) < Formula(*count_), holds, 0) : holds).build(graph_);
  }

  /// Gives the `repeat`, or nothing if more axes have had to be opened.
  std::optional<ValueId> try_block(ValueId runs, ValueId zero) {
    const ValueId block = graph_.open_block(runs);
    const Undo close([&] { graph_.close_block(); });
    // The index has the first slot, and the results follow it.
    const ValueId index = graph_.add(ops::Carry{}, {zero, block});
    Results carried;
    for (const Imported& first : loop_.first) {
      const ops::Carry carry{std::ssize(carried) + 1, open_axes_[carried.size()]};
      carried.push_back(typed_as(first, graph_.add(carry, {first.value, block})));
    }
    const Iteration iteration = iterate(index, carried);
    expect_tensors(iteration.carried);
    if (open_changed_axes(carried, iteration.carried)) return std::nullopt;

    slots_.clear();
    for (const Imported& next : iteration.carried)
      slots_.push_back({loop_.first[slots_.size()].value, next});
    for (const Imported& part : iteration.collected) collect(part, index, block);
    const ValueId following = (Formula(index) + 1).build(graph_);
    std::vector inputs{may_run(following, iteration.again), block, following};
    for (const Slot& slot : slots_) inputs.push_back(slot.next.value);
    return graph_.add(ops::Repeat{}, std::move(inputs));
  }

  bool open_changed_axes(const Results& carried, const Results& next) {
    bool has_opened = false;
    for (size_t slot = 0; slot < carried.size(); ++slot) {
      const Operand before = graph_.operand(carried[slot].value);
      const Operand after = graph_.operand(next[slot].value);
      if (before.dtype != after.dtype || before.shape.rank() != after.shape.rank()) {
        refuse("an iteration turns ", before.dtype, " ", before.shape, " into ", after.dtype, " ",
               after.shape, ", and must keep the dtype and the rank");
      }
      for (int axis = 0; axis < before.shape.rank(); ++axis) {
        if (!is_known(before.shape[axis]) || before.shape[axis] == after.shape[axis]) continue;
        open_axes_[slot].push_back(axis);
        has_opened = true;
      }
    }
    return has_opened;
  }

  /// Adds a slot that grows by `part` in each iteration.
  void collect(const Imported& part, ValueId index, ValueId block) {
    Shape empty = join_dims({{kUnknown}, graph_.shape(part.value)});
    or_refuse(check_shape(empty));
    ops::Carry carry{std::ssize(slots_) + 1};
    for (int axis = 0; axis < empty.rank(); ++axis) {
      if (!is_known(empty[axis])) carry.open_axes.push_back(axis);
    }
    std::ranges::replace(empty, kUnknown, 0);
    const ValueId first = graph_.constant({graph_.dtype(part.value), empty, &empty});
    // Reading the index puts the growing tensor in a later stage, so the body keeps its plan.
    const ValueId rows = graph_.add(ops::ReadNumber{}, {index});
    const ValueId shape = join(graph_, {rows, shape_of(graph_, part.value)});
    const ValueId earlier =
        graph_.add(ops::Reshape{.literal_zero = true}, {graph_.add(carry, {first, block}), shape});
    const ValueId all = graph_.add(ops::Concat{}, {earlier, graph_.unsqueeze(part.value, {0})});
    slots_.push_back({first, typed_as(part, all)});
  }

  Builder& graph_;
  const Loop& loop_;
  std::optional<ValueId> count_;
  /// By carried value.
  std::vector<Dims> open_axes_;
  std::vector<Slot> slots_;
};

}  // namespace

std::optional<bool> constant_truth(Builder& graph, ValueId condition) {
  const Entries entries = graph.entries(graph.cast(condition, DType::kBool));
  if (entries.size() != 1 || !entries[0]) return std::nullopt;
  return entries[0] != 0;
}

Results add_branches(Builder& graph, ValueId condition, const Branches& branches) {
  const ValueId flag = as_flag(graph, condition);
  if (const std::optional<bool> truth = constant_truth(graph, flag))
    return *truth ? branches.if_true() : branches.if_false();
  const ValueId denial =
      select(Formula(flag), 0, Formula(graph.number(1, DType::kBool))).build(graph);
  const Side a = add_side(graph, flag, branches.if_true);
  const Side b = add_side(graph, denial, branches.if_false);
  expect_as_many(b.results, a.results);

  if (const auto keeps_true = side_by_rank(graph, a.results, b.results, branches.declared_rank)) {
    if (!is_known_ahead(graph, flag))
      refuse("the condition depends on data, and the branches' results differ in rank");
    graph.drop_checks(a.block);
    return *keeps_true ? keep_one_side(graph, flag, branches.if_true)
                       : keep_one_side(graph, denial, branches.if_false);
  }
  const auto is_alike = [&](const Imported& x, const Imported& y) {
    return is_known(graph.shape(x.value)) && graph.shape(x.value) == graph.shape(y.value);
  };
  Results results = a.results;
  if (is_trivial(graph, a) && is_trivial(graph, b) &&
      std::ranges::equal(a.results, b.results, is_alike)) {
    const std::vector<ValueId> if_true = hoist(graph, a);
    const std::vector<ValueId> if_false = hoist(graph, b);
    const Formula holds(as_scalar(graph, flag));
    for (size_t at = 0; at < results.size(); ++at) {
      const Formula chosen = select(holds, Formula(if_true[at]), Formula(if_false[at]));
      results[at] = typed_as(results[at], chosen.build(graph));
    }
    return results;
  }
  for (size_t at = 0; at < results.size(); ++at) {
    results[at] = typed_as(
        results[at], graph.add(ops::Leave{}, {a.results[at].value, a.block, b.results[at].value}));
  }
  return results;
}

Results add_loop(Builder& graph, const Loop& loop) {
  LoopBuilder builder(graph, loop);
  const ValueId start = next_value(graph);
  if (std::optional<Results> unrolled = builder.unroll()) return *std::move(unrolled);
  graph.drop_checks(start);
  return builder.add_block();
}

}  // namespace lutra::compiler
