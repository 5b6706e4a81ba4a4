// Random nodes of every operator that some backend claims.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "lutra/program.h"
#include "runtime/ops/op.h"
#include "tests/support/test_tensor.h"

namespace lutra::test {

/// The operator may refuse it.
struct Case {
  Op op;
  std::vector<TestTensor> inputs;
  /// How many of the inputs a run is given. The rest are constants.
  size_t given = 1;
};

/// The first `given` inputs come with each run. The rest are constants, which it only borrows.
Program alone(const Op& op, const std::vector<TestTensor>& inputs, size_t given = 1);

/// By the operator's name. Those that take or give an image or int8 have tests of their own.
const std::map<std::string_view, std::function<Case()>>& case_makers();

}  // namespace lutra::test
