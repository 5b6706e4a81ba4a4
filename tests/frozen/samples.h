// A small node of every operator.
#pragma once

#include "runtime/ops/op.h"
#include "tests/support/call.h"

namespace lutra::test {

struct Sample {
  Op op;
  Values inputs;
  /// How many of the inputs a run is given. The rest are constants.
  size_t given = 1;
};

/// Between them they reach every entry in the list of kernels, and allow every attribute's values.
std::vector<Sample> samples();

}  // namespace lutra::test
