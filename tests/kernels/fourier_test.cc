#include "runtime/ops/fourier.h"

#include "tests/support/kernel_check.h"

namespace lutra::test {
namespace {

TEST(Fourier, EveryKindOfFactorAlongEveryAxis) {
  int trial = 0;
  for (const int64_t length : {1, 2, 3, 4, 5, 8, 9, 12, 16, 30, 37, 49, 64, 77, 90, 128, 131}) {
    for (const int kind : {0, 1, 2, 3}) {
      const int64_t axis = ++trial % 3;
      const ops::Fourier op{axis, (axis + 1 + trial / 3 % 2) % 3, kind % 2 == 1, kind / 2 == 1,
                            ops::FourierScale::kRoot};
      Shape shape = filled_dims(3, random_choice({1, 5, 16, 37}));
      shape[op.axis] = std::max<int64_t>(length + random_choice({0, 0, -2, 3}), 1);
      shape[op.part_axis] = random_between(1, 2);
      check_kernel(op, {TestTensor::random(shape), TestTensor::integers({length})}, 1e-5);
    }
  }
}

}  // namespace
}  // namespace lutra::test
