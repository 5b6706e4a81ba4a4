#include <gmock/gmock.h>

#include <cmath>

#include "runtime/ops/matmul.h"
#include "tests/support/kernel_check.h"

namespace lutra::test {
namespace {

constexpr double kAttentionTolerance = 5e-6;

TEST(Attention, OddSizesMasksAndBroadcasts) {
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t queries = random_choice<int64_t>({1, 5, 53});
    const int64_t keys = random_choice<int64_t>({1, 7, 71});
    const int64_t depth = random_between(1, 19);
    const auto tensor = [](int64_t rows, int64_t cols) {
      return TestTensor::random(join_dims({random_choice<Shape>({{}, {3}, {2, 1}}), {rows, cols}}));
    };
    const ops::Attention op{.scale = 0.3F, .transposed_keys = trial % 2 == 0};
    std::vector inputs{tensor(queries, depth),
                       op.transposed_keys ? tensor(depth, keys) : tensor(keys, depth),
                       tensor(keys, random_choice<int64_t>({1, 9, 67}))};
    if (trial % 3 != 0) {
      inputs.push_back(
          tensor(random_choice<int64_t>({1, queries}), random_choice<int64_t>({1, keys})));
    }
    EXPECT_EQ(check_kernel(op, inputs, kAttentionTolerance), "attention");
  }
}

TEST(Attention, NoKeysGiveZeros) {
  const std::vector inputs{TestTensor::random({3, 4}), TestTensor::random({0, 4}),
                           TestTensor::random({0, 5})};
  check_kernel(ops::Attention{}, inputs, 0);
  EXPECT_THAT(run_kernel(Isa::kReference, ops::Attention{}, inputs).values(), testing::Each(0));
}

TEST(Attention, AQueryWithEveryKeyMasked) {
  const TestTensor mask = TestTensor::random({3, 5});
  std::fill_n(mask.values().begin(), 6, -INFINITY);
  const std::vector inputs{TestTensor::random({3, 4}), TestTensor::random({5, 4}),
                           TestTensor::random({5, 2}), mask};
  for (const bool zeroes_nan : {false, true}) {
    const ops::Attention op{.zeroes_nan = zeroes_nan};
    check_kernel(op, inputs, kAttentionTolerance);
    EXPECT_EQ(std::isnan(run_kernel(Isa::kReference, op, inputs).values()[0]), !zeroes_nan);
  }
}

}  // namespace
}  // namespace lutra::test
