// Vulkan on pictures that exceed its buffers, or the memory budget.
#include <thread>

#include "compiler/ir/reshaping.h"
#include "runtime/delegate/agreement.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/image.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/shape.h"
#include "runtime/program/one_node.h"
#include "tests/backends/built_in.h"
#include "tests/support/kernel_check.h"
#include "tests/support/models.h"
#include "tests/support/random_network.h"
#include "tests/support/tables.h"
#include "tests/support/test_image.h"

namespace lutra::test {
namespace {

using testing::HasSubstr;

class VulkanTiles : public BackendTest {
 protected:
  void SetUp() override { use("vulkan"); }

  static size_t working_bytes(const Executor& executor) {
    return or_refuse(executor.memory_use()).working_bytes;
  }

  /// An executor that has some share of the memory that these inputs take whole.
  Executor squeezed(const Program& program, std::span<const Tensor> inputs, size_t divisor) {
    strict.memory_budget = 0;
    Executor whole = or_refuse(Executor::create(program, strict));
    or_refuse(whole.prepare(inputs));
    strict.memory_budget = working_bytes(whole) / divisor;
    return or_refuse(Executor::create(program, strict));
  }

  /// From a picture to a picture, through `channels`.
  static Program filter(int64_t channels, int64_t taps) {
    Model m;
    const ValueId x = m.add(ops::ReadImage{}, {m.input("x", {kUnknown, kUnknown}, DType::kImage)});
    const ValueId wide = m.add(ops::Relu{}, {m.conv(x, channels, taps)});
    const ValueId gain = m.add(ops::Sigmoid{}, {m.conv(wide, 3, taps)});
    m.output("y", m.add(ops::WriteImage{}, {m.add(ops::Mul{}, {x, gain})}));
    return m.program();
  }

  void check_frames(const Program& program, const Shape& size) {
    const TestImage first = TestImage::random(size[0], size[1]);
    const Image described = first.image();
    Executor gpu = squeezed(program, std::array<Tensor, 1>{described}, 7);
    Executor cpu = or_refuse(Executor::create(program, {}));
    for (int trial = 0; trial < 20; ++trial) {
      const TestImage source = TestImage::random(size[0], size[1]);
      const TestImage actual = TestImage::random(size[0], size[1]);
      const TestImage expected = actual.clone();
      or_refuse(gpu.run({source.image()}, {actual.frame()}));
      or_refuse(cpu.run({source.image()}, {expected.frame()}));
      EXPECT_LE(actual.distance_to(expected), 1) << describe(actual.image());
    }
    EXPECT_LE(working_bytes(gpu), strict.memory_budget);
  }
};

/// These are too slow for the sanitizers.
class VulkanPhotos : public VulkanTiles {};

TEST_F(VulkanTiles, RandomNetworksMatchTheCpuWithinABudget) {
  const int trials = trial_count(8);
  int tiled = 0;
  for (int seed = 0; seed < trials && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    random_engine().seed(seed);
    const Shape shape{random_between(1, 2), 3, random_between(60, 110), random_between(60, 110)};
    const Program program = random_network(shape, seed % 2 == 0).program();
    const std::vector inputs{TestTensor::random(shape)};
    Executor executor = squeezed(program, operands_of(inputs), 2);
    // A wrapping pad, or a deep network's margin, can need nearly all of so small a picture.
    if (const auto prepared = executor.prepare(operands_of(inputs)); !prepared) {
      EXPECT_THAT(error_of(prepared), HasSubstr("the memory budget leaves it"));
      continue;
    }
    ++tiled;
    EXPECT_TRUE(all_match(run(executor, inputs), run(program, inputs), 1e-4));
    EXPECT_LE(working_bytes(executor), strict.memory_budget);
  }
  EXPECT_GE(tiled, trials * 3 / 4);
}

TEST_F(VulkanTiles, StatisticsSpanAllTilesInEitherPrecision) {
  Model m;
  const ValueId x = m.conv(m.input("x", {2, kUnknown, kUnknown, 4}), 16, 3);
  const ValueId normed = m.add(ops::InstanceNorm{1e-5F, 4}, {x, m.weight({16}), m.weight({16})});
  const ValueId deep = m.conv(m.add(ops::Relu{}, {normed}), 16, 3, 2);
  const ValueId mean = m.add(ops::ReduceMean{{{kHeight, kWidth}}}, {deep});
  m.output("y", m.add(ops::DepthToSpace{2}, {m.add(ops::Add{}, {deep, mean})}));
  m.output("peak", m.add(ops::ReduceMax{{{kBatch, kHeight, kWidth}}}, {deep}));
  const Program program = m.program();
  const std::vector inputs{TestTensor::random({2, 101, 139, 4})};
  const std::vector expected = run(program, inputs);
  for (const bool halves : {false, true}) {
    for (const size_t divisor : {2, 12}) {
      strict.fp16 = halves;
      Executor executor = squeezed(program, operands_of(inputs), divisor);
      const std::vector actual = run(executor, inputs);
      for (size_t index = 0; index < expected.size(); ++index) {
        EXPECT_LT(difference(actual[index].operand(), expected[index].operand()),
                  halves ? 1e-2 : 1e-5);
      }
    }
  }
}

TEST_F(VulkanTiles, WindowsRollsAndSumsOverPixels) {
  Model m;
  const ValueId x = m.conv(m.input("x", {1, 96, 140, 4}), 8, 3);
  const ValueId rolled =
      m.add(ops::Concat{kHeight}, {slice(m, x, kHeight, 2, 96), slice(m, x, kHeight, 0, 2)});
  const ValueId windows =
      m.add(ops::Reshape{}, {m.add(ops::SpaceToDepth{}, {rolled}), m.integers({0, 0, 0, 4, 8})});
  const ValueId mixed = m.add(ops::Attention{0.2F}, {windows, windows, windows});
  m.output("y", m.conv(m.add(ops::DepthToSpace{}, {flatten_from(m, mixed, 3)}), 1, 3));
  m.output("gram", m.add(ops::PixelMatMul{}, {mixed, windows}));
  const Program program = m.program();
  const std::vector inputs{TestTensor::random({1, 96, 140, 4})};
  const std::vector expected = run(program, inputs);
  Executor executor = squeezed(program, operands_of(inputs), 4);
  const std::vector actual = run(executor, inputs);
  for (const int index : {0, 1})
    EXPECT_LT(difference(actual[index].operand(), expected[index].operand()), 1e-5);
}

TEST_F(VulkanTiles, DrawsBetweenAnyTwoLayouts) {
  check_frames(filter(4, 3), {71, 90});
  const std::vector tables{TestTensor::uniform({3, 256}, 0, 1),
                           TestTensor::uniform({1, 3, 3, 3, 3}, 0, 1)};
  const std::vector operands{Operand{DType::kImage, {kUnknown, kUnknown}}, tables[0].operand(),
                             tables[1].operand()};
  check_frames(or_refuse(one_node_program(ops::GradeImage{{}, true}, operands)), {93, 66});
}

// Each of its two layers has 12 M pixels of 3 or 4 channels, which no binding holds on a phone.
TEST_F(VulkanPhotos, IsSubmittedInBoundedPiecesAndCancelledAfterOne) {
  const Program program = filter(4, 1);
  const TestImage photo(3000, 4000);
  const TestImage actual(3000, 4000);
  std::optional<Executor> executor;
  std::vector<float> told;
  float cancels_at = 0.1F;
  strict.memory_budget = 48 << 20;
  strict.on_progress = [&](float done) {
    told.push_back(done);
    if (done >= cancels_at) executor->cancel();
  };
  executor = or_refuse(Executor::create(program, strict));
  EXPECT_EQ(executor->run({photo.image()}, {actual.frame()}).error().code(), ErrorCode::kCancelled);
  // Progress is told before each submission, so none has followed the cancel.
  EXPECT_EQ(std::ranges::count_if(told, [&](float done) { return done >= cancels_at; }), 1);

  cancels_at = 2;
  told = {0};
  or_refuse(executor->run({photo.image()}, {actual.frame()}));
  // Reading, drawing and encoding alone count 256 multiply-adds a pixel each, and a submission has
  // at most 2^29.
  const double most = (1 << 29) / (12e6 * 3 * 256);
  for (size_t at = 1; at < told.size(); ++at) EXPECT_LE(told[at] - told[at - 1], most);
  EXPECT_LE(working_bytes(*executor), strict.memory_budget);

  const TestImage expected(3000, 4000);
  or_refuse(or_refuse(Executor::create(program, {})).run({photo.image()}, {expected.frame()}));
  EXPECT_LE(actual.distance_to(expected), 1);
}

TEST_F(VulkanPhotos, StoresAValueThatNoBindingHolds) {
  Model m;
  // The norm reads the wide value twice, and computing it again would cost more than storing it.
  ValueId x = m.conv(m.input("x", {1, kUnknown, kUnknown, 1}), 64, 7);
  x = m.add(ops::InstanceNorm{}, {x, m.weight({64}), m.weight({64})});
  m.output("y", m.conv(x, 1, 1));
  const Program program = m.program();
  const std::vector inputs{TestTensor::random({1, 600, 880, 1})};
  Executor executor = or_refuse(Executor::create(program, strict));
  EXPECT_TRUE(all_match(run(executor, inputs), run(program, inputs), 1e-4));
  EXPECT_GT(working_bytes(executor), 600U * 880 * 64 * 4);
}

TEST_F(VulkanTiles, ItsMemoryIsCountedAndCanBeReleased) {
  const Program program = filter(8, 3);
  const TestImage photo(40, 50);
  const TestImage frame(40, 50);
  Executor executor = or_refuse(Executor::create(program, strict));
  for (int turn = 0; turn < 2; ++turn) {
    or_refuse(executor.run({photo.image()}, {frame.frame()}));
    EXPECT_GT(working_bytes(executor), 40U * 50 * 8 * 4);
    or_refuse(executor.release_memory());
    EXPECT_EQ(working_bytes(executor), 0U);
  }
  strict.memory_budget = 2000;
  EXPECT_THAT(error_of(or_refuse(Executor::create(program, strict)).prepare({photo.image()})),
              HasSubstr("the memory budget leaves it"));
}

TEST_F(VulkanTiles, TheCpuGetsTheBudgetForARunThatTheGpuHandsBack) {
  Model m;
  const ValueId x = m.input("x", {1, 200, 200, 4}, DType::kInt32);
  m.output("y", m.add(ops::Mul{}, {m.add(ops::Add{}, {x, x}), x}));
  const Program program = m.program();
  const TestTensor input = TestTensor::random(DType::kInt32, {1, 200, 200, 4});
  const std::span numbers(input.view().data<int32_t>(), 200 * 200 * 4);
  constexpr size_t kBudget = 900'000;
  Executor executor =
      or_refuse(Executor::create(program, {.memory_budget = kBudget, .backends = {backend}}));
  for (const int32_t number : {3, 30'000, 4}) {
    std::ranges::fill(numbers, number);
    EXPECT_EQ(run(executor, {input})[0].view().data<int32_t>()[77'777], 2 * number * number);
    EXPECT_LE(working_bytes(executor), kBudget);
    EXPECT_EQ(or_refuse(executor.placement())[0].backend, "vulkan");
  }
}

TEST_F(VulkanTiles, CheckingSharesTheBudgetWithTheCpu) {
  const Program program = filter(8, 3);
  const TestImage photo(200, 300);
  const TestImage frame(200, 300);
  constexpr size_t kBudget = 1 << 20;
  // Each thread has scratch, so a large machine's default would not fit.
  Executor executor = or_refuse(Executor::create(
      program, {.threads = 2, .memory_budget = kBudget, .backends = {backend}, .checked = true}));
  do {
    or_refuse(executor.run({photo.image()}, {frame.frame()}));
    ASSERT_LE(working_bytes(executor), kBudget);
    std::this_thread::yield();
  } while (!or_refuse(executor.placement())[0].settled);
  EXPECT_THAT(or_refuse(executor.placement())[0].reason,
              testing::AnyOf("", HasSubstr("slower than the CPU")));
}

}  // namespace
}  // namespace lutra::test
