// Random inputs for convolutions and linear layers.
#pragma once

#include <cmath>
#include <vector>

#include "tests/support/test_tensor.h"

namespace lutra::test {

/// Weights that keep the outputs near one, so that the tolerance means the same at any depth.
inline std::vector<TestTensor> layer_inputs(const Shape& input, const Shape& weight,
                                            bool bias = true) {
  const auto terms = static_cast<float>(sub_dims(weight, 1, weight.rank()).element_count());
  std::vector inputs{TestTensor::random(input), TestTensor::random(weight, 1 / std::sqrt(terms))};
  if (bias) inputs.push_back(TestTensor::random({weight[0]}));
  return inputs;
}

}  // namespace lutra::test
