// Random graphs that are dense in what planners and passes get wrong: values read many times,
// views of views, nested concatenations, and transposes.
#pragma once

#include "compiler/ir/graph.h"
#include "tests/support/test_tensor.h"

namespace lutra::test {

/// It has one input of rank 4, and a few outputs.
compiler::Graph random_graph(const Shape& input);

/// Runs each node alone on its reference kernel.
std::vector<TestTensor> evaluate_plainly(const Method& method,
                                         const std::vector<TestTensor>& inputs);

}  // namespace lutra::test
