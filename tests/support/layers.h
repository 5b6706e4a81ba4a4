// Random inputs for convolutions and linear layers.
#pragma once

#include <cmath>
#include <vector>

#include "runtime/ops/sliding.h"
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

inline Pair random_pair(int64_t min, int64_t max) {
  return {random_between(min, max), random_between(min, max)};
}

inline Sliding random_sliding() {
  return {random_pair(1, 3), random_pair(1, 2), random_pair(0, 4), random_pair(0, 4),
          random_choice(
              {Padding::kExplicit, Padding::kExplicit, Padding::kSameUpper, Padding::kSameLower})};
}

}  // namespace lutra::test
