// Deep pixels, colour spaces and alpha on the GPU, and in tiles.
#include "runtime/ops/elementwise.h"
#include "runtime/ops/image.h"
#include "tests/backends/built_in.h"
#include "tests/support/color_checks.h"
#include "tests/support/kernel_check.h"
#include "tests/support/models.h"

namespace lutra::test {
namespace {

/// A filter that passes alpha through must give the same frame in tiles, whose chroma reaches into
/// their neighbours.
void check_tiles(ExecutorOptions options) {
  Model m;
  const ValueId picture = m.input("x", {kUnknown, kUnknown}, DType::kImage);
  const ValueId features = m.conv(m.add(ops::ReadImage{}, {picture}), 16, 3);
  m.output("y",
           m.add(ops::WriteImage{}, {m.add(ops::Sigmoid{}, {m.conv(features, 3, 1)}), picture}));
  Executor whole = or_refuse(Executor::create(m.program(), {}));
  options.memory_budget = 150'000;
  Executor tiled = or_refuse(Executor::create(m.program(), options));
  for (int trial = 0; trial < 24; ++trial) {
    const TestImage source = TestImage::of_any_kind(61, 75, kSrgb);
    const TestImage actual = TestImage::of_any_kind(61, 75, kSrgb);
    const TestImage expected = actual.clone();
    or_refuse(tiled.run({source.image()}, {actual.frame()}));
    or_refuse(whole.run({source.image()}, {expected.frame()}));
    EXPECT_LE(actual.levels_from(expected), options.backends.empty() ? 0 : 1)
        << describe(source.image()) << " into " << describe(actual.image());
  }
}

TEST(Colors, AreTheSameInTiles) { check_tiles({}); }

class VulkanColors : public BackendTest {
 protected:
  void SetUp() override { use("vulkan"); }

  /// Each program compiles a shader, so there are few of them and many images.
  void at_odd_sizes(void (ColorChecks::*check)(int64_t, int64_t) const) const {
    for (int trial = 0; trial < 6; ++trial)
      (ColorChecks({strict}, 50).*check)(random_between(1, 13), random_between(1, 23));
  }
};

TEST_F(VulkanColors, AreReadFromAnyImage) { at_odd_sizes(&ColorChecks::check_reading); }
TEST_F(VulkanColors, AreSampledFromAnyImage) { at_odd_sizes(&ColorChecks::check_sampling); }
TEST_F(VulkanColors, AreDrawnIntoAnyImage) { at_odd_sizes(&ColorChecks::check_writing); }
TEST_F(VulkanColors, AreGradedBetweenAnyTwoImages) { at_odd_sizes(&ColorChecks::check_grading); }
TEST_F(VulkanColors, AreTheSameInTiles) { check_tiles(strict); }

TEST_F(VulkanColors, SurviveAnIdentityInAnySpace) {
  for (const std::optional<ColorSpace> space :
       {std::optional<ColorSpace>(), {kSrgb}, {kBt2100Pq}}) {
    check_identity_on_ramps(strict, space);
  }
}

}  // namespace
}  // namespace lutra::test
