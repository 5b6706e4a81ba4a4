// Turns a method's state into inputs and outputs, so that no plan or backend need know of it.
#pragma once

#include "runtime/program/graph.h"

namespace lutra {

struct StateSlot {
  /// The value before the first run. Its data is the program's.
  Tensor first;
  /// The shape of every value, with its open sizes.
  Shape shape;
  /// The node that writes it, as errors name that.
  std::string writer;
};

/// Appends an input for each slot, and an output for its next value. A slot that no node writes
/// keeps its first value, and is no state.
Result<std::vector<StateSlot>> extract_state(Method& method);

}  // namespace lutra
