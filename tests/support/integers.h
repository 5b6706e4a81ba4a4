// Random int8 operators and their constants.
#pragma once

#include <cmath>

#include "runtime/ops/integer.h"
#include "tests/support/test_tensor.h"

namespace lutra::test {

inline int64_t random_zero() { return random_between(INT8_MIN, INT8_MAX); }

inline ops::IntOutput random_int_output() {
  if (random_between(0, 1) == 0) return {random_zero()};
  return {random_zero(), random_between(INT8_MIN, -20), random_between(20, INT8_MAX)};
}

/// A vector of `value(index)`.
template <class T>
TestTensor generated(DType dtype, int64_t length, const auto& value) {
  const TestTensor tensor(dtype, {length});
  for (int64_t at = 0; at < length; ++at) tensor.view().data<T>()[at] = static_cast<T>(value(at));
  return tensor;
}

/// The five inputs of a layer, whose channel o has the factor `rescales[o]`.
inline std::vector<TestTensor> int_layer_inputs(const TestTensor& input, const TestTensor& weight,
                                                const TestTensor& bias,
                                                const std::vector<Rescale>& rescales) {
  const int64_t channels = std::ssize(rescales);
  return {input, weight, bias,
          generated<int32_t>(DType::kInt32, channels,
                             [&](int64_t o) { return rescales[o].multiplier; }),
          generated<int8_t>(DType::kInt8, channels, [&](int64_t o) { return rescales[o].shift; })};
}

/// Random ones, scaled so that most results do not saturate.
inline std::vector<TestTensor> int_layer_inputs(const Shape& input, const Shape& weight) {
  const double spread = 7000 * std::sqrt(sub_dims(weight, 1, weight.rank()).element_count());
  std::vector<Rescale> rescales(weight[0]);
  for (Rescale& each : rescales) {
    each = Rescale::of(static_cast<double>(random_between(20'000, 80'000)) / 1000 / spread);
  }
  return int_layer_inputs(TestTensor::random(DType::kInt8, input),
                          TestTensor::random(DType::kInt8, weight),
                          generated<int32_t>(DType::kInt32, weight[0],
                                             [](int64_t) { return random_between(-9999, 9999); }),
                          rescales);
}

}  // namespace lutra::test
