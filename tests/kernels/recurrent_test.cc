#include "runtime/ops/recurrent.h"

#include <cmath>

#include "tests/support/kernel_check.h"

namespace lutra::test {
namespace {

TEST(Recurrent, EveryCellOnSequencesOfUnequalLengths) {
  for (int trial = 0; trial < 30; ++trial) {
    const ops::Recurrent op{static_cast<ops::Cell>(trial % 5), trial % 2 == 0,
                            trial % 3 == 0 ? 0.7F : INFINITY};
    const int64_t units = random_choice({1, 7, 19, 133});
    const int64_t rows = units * op.gates();
    const int64_t steps = random_between(1, 5);
    std::vector<int64_t> lengths(random_between(1, 3), steps);
    lengths.back() = random_between(0, steps);
    const Shape state{std::ssize(lengths), units};
    check_kernel(
        op,
        {TestTensor::random({steps, state[0], rows}),
         TestTensor::random({rows, units}, 0.5F / std::sqrt(static_cast<float>(units))),
         TestTensor::random({rows}), TestTensor::integers(lengths), TestTensor::random(state),
         TestTensor::random(state), TestTensor::random({3 * units})},
        1e-5);
  }
}

}  // namespace
}  // namespace lutra::test
