#include "runtime/ops/warp.h"

#include <cmath>

#include "tests/support/color_checks.h"
#include "tests/support/kernel_check.h"

namespace lutra::test {
namespace {

TEST(GridSample, EveryFilterAndPaddingOfPicturesAndVolumes) {
  for (int trial = 0; trial < 90; ++trial) {
    const bool is_volume = trial % 5 == 0;
    const ops::GridSample op{static_cast<ops::ResizeFilter>(trial % (is_volume ? 2 : 3)),
                             static_cast<ops::GridPadding>(trial / 3 % 3),
                             random_between(0, 1) == 1};
    const Dims leading = is_volume ? Dims{2, random_between(1, 3)} : Dims{random_between(1, 2)};
    const TestTensor source = TestTensor::random(join_dims(
        {leading,
         {random_between(1, 9), random_between(1, 13), random_choice({1, 3, 12, 29, 53})}}));
    const float reach = random_choice({1.0F, 1.3F, 4.0F});
    const TestTensor grid = TestTensor::uniform(
        join_dims({leading, {3, random_choice({1, 11, 261}), is_volume ? 3 : 2}}), -reach, reach);
    if (op.padding == ops::GridPadding::kZeros)
      grid.values().back() = random_choice({NAN, INFINITY, -1e30F});
    check_kernel(op, {source, grid}, 3e-5);
  }
}

TEST(RoiAlign, BoxesThatOverhangOrAreEmpty) {
  for (int trial = 0; trial < 40; ++trial) {
    const ops::RoiAlign op{{random_between(1, 7), random_between(1, 5)},
                           random_choice({1.0F, 0.25F}),
                           random_choice({0, 0, 1, 3}),
                           trial % 2 == 0};
    const TestTensor source = TestTensor::random(
        {2, random_between(1, 23), random_between(1, 31), random_choice({1, 3, 29, 53})});
    check_kernel(op, {source, TestTensor::uniform({3, 4}, -9, 40), TestTensor::integers({1, 0, 1})},
                 1e-5);
  }
}

TEST(Warps, ReadAnyImage) {
  std::vector<ExecutorOptions> paths;
  for (const std::string& isa : tuned_isa_names()) paths.push_back({.threads = 2, .isa = isa});
  for (int trial = 0; trial < 24; ++trial) {
    const ColorChecks checks(paths, 6);
    checks.check_sampling(random_between(1, 19), random_between(1, 23));
    checks.check_pooling(random_between(1, 19), trial % 8 == 0 ? 700 : random_between(1, 23));
  }
}

}  // namespace
}  // namespace lutra::test
