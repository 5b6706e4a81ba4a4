#include "color/table.h"
#include "runtime/program/one_node.h"
#include "tests/support/kernel_check.h"
#include "tests/support/models.h"
#include "tests/support/tables.h"
#include "tests/support/test_image.h"

namespace lutra::test {
namespace {

TestTensor even_levels(float black, float white) {
  TestTensor levels(DType::kFloat32, {3, ops::GradeImage::kLevels});
  for (size_t at = 0; at < levels.values().size(); ++at) {
    levels.values()[at] = black + (white - black) * static_cast<float>(at % 256) / 255;
  }
  return levels;
}

/// Random in all but the ranges of the levels and of the table.
void check_grade(int64_t height, int64_t width, float overhang, float peak) {
  const int64_t size = random_choice({2, 3, 9, 17});
  std::vector tables{even_levels(-overhang, 1 + overhang),
                     TestTensor::uniform({1, 3, size, size, size}, 1 - peak, peak)};
  if (random_between(0, 1) == 1) tables.push_back(random_vertices(1, size));
  const TestImage source = TestImage::random(height, width);
  const Image image = source.image();
  SCOPED_TRACE("from " + describe(image));

  const bool is_computed = random_between(0, 1) == 1;
  std::vector<Operand> operands{{DType::kImage, image.shape()}};
  std::vector<Tensor> inputs{image};
  for (const TestTensor& table : tables) {
    operands.push_back(table.operand());
    if (is_computed)
      inputs.push_back(std::exchange(operands.back(), {DType::kFloat32, table.shape()}));
  }
  const ops::GradeImage op{random_sampling(), random_between(0, 1) == 1};
  check_drawing(or_refuse(one_node_program(op, operands)), inputs, TestImage::random(height, width),
                1);
}

TEST(Grade, BetweenAnyTwoLayouts) {
  for (int trial = 0; trial < 120; ++trial) {
    check_grade(random_between(1, 12), random_between(1, 70), 0, random_choice({1.0F, 2.0F}));
  }
}

TEST(Grade, BeyondWhatFixedPointHolds) {
  for (int trial = 0; trial < 15; ++trial) {
    check_grade(random_between(1, 12), random_between(1, 70), 0.02F, 1);
    check_grade(random_between(1, 12), random_between(1, 70), 0, 6);
  }
}

TEST(Grade, PictureOfManyBandsAndStrips) {
  for (int trial = 0; trial < 3; ++trial) {
    check_grade(35, 531, 0, 1);
    check_grade(531, 35, 0, 1);
  }
}

class IdentityTable : public testing::TestWithParam<std::tuple<int, bool>> {};

TEST_P(IdentityTable, ChangesNoneOfTheByteColours) {
  const auto [size, tetrahedral] = GetParam();
  std::vector<float> entries(3 * size * size * size);
  fill_identity(size, entries);
  const Program program =
      or_refuse(or_refuse(ColorTable::from_entries(entries, size)).to_program({tetrahedral}));
  std::vector<uint32_t> colours(1 << 24);
  std::iota(colours.begin(), colours.end(), 0x5A000000);
  for (const std::string& isa : tuned_isa_names()) {
    std::vector<uint32_t> graded = colours;
    const MutableImage frame = MutableImage::rgba(
        {reinterpret_cast<uint8_t*>(graded.data()), 4 * graded.size()}, 4096, 4096);
    or_refuse(or_refuse(Executor::create(program, {.isa = isa})).run({Image(frame)}, {frame}));
    EXPECT_TRUE(graded == colours) << isa;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, IdentityTable,
                         testing::Values(std::tuple(33, false), std::tuple(2, false),
                                         std::tuple(20, true)));

}  // namespace
}  // namespace lutra::test
