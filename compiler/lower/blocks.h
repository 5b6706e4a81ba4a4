// Branches and loops, for every importer. What is known while compiling decides them then. The rest
// become the blocks of runtime/ops/control.h.
#pragma once

#include <functional>

#include "compiler/ir/imported.h"

namespace lutra::compiler {

using Results = std::vector<Imported>;

/// The truth of a tensor of one element, if it is known.
std::optional<bool> constant_truth(Builder& graph, ValueId condition);

struct Branches {
  /// Each adds its nodes, and may be called more than once.
  std::function<Results()> if_true;
  std::function<Results()> if_false;
  /// The rank that the model declares for the first result, if any.
  std::optional<int> declared_rank{};
};

/// A rank cannot depend on a run. Where the branches' differ, as when one squeezes an axis, the
/// program keeps the branch of the declared rank or else of the lower, and requires its condition.
Results add_branches(Builder& graph, ValueId condition, const Branches& branches);

/// What one iteration gives.
struct Iteration {
  /// Whether to go on. Without it, only the count ends the loop.
  std::optional<ValueId> again;
  Results carried;
  /// These are stacked along a new first axis.
  Results collected{};
};

struct Loop {
  /// The most iterations, and whether there is a first. Each has one element.
  std::optional<ValueId> count;
  std::optional<ValueId> condition;
  Results first;
  /// Adds one iteration, and may be called many times. The index is an int64 scalar.
  std::function<Iteration(ValueId index, const Results& carried)> body;
};

/// Gives the last carried values, and then the collected ones.
Results add_loop(Builder& graph, const Loop& loop);

}  // namespace lutra::compiler
