// What only the Vulkan backend does: fusion, images, special values, and a device's limits.
#include <cmath>
#include <cstdlib>

#include "runtime/ops/elementwise.h"
#include "runtime/ops/image.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/reduce.h"
#include "runtime/program/one_node.h"
#include "tests/backends/built_in.h"
#include "tests/backends/cases.h"
#include "tests/support/models.h"
#include "tests/support/tables.h"
#include "tests/support/test_image.h"

namespace lutra::test {
namespace {

using testing::HasSubstr;

constexpr ops::Normalization kFrameNormalization{{0.4F, 0.5F, 0.6F}, {1, 2, 0.8F}};
constexpr Operand kAnyImage{DType::kImage, {kUnknown, kUnknown}};

ops::ChannelOrder any_order() { return static_cast<ops::ChannelOrder>(random_between(0, 2)); }

class Vulkan : public BackendTest {
 protected:
  void SetUp() override { use("vulkan"); }

  void expect_same(const Program& program, const std::vector<TestTensor>& inputs,
                   double tolerance) {
    EXPECT_TRUE(
        all_match(run(program, inputs, strict), run(program, inputs, reference), tolerance));
  }

  /// One executor draws into frames of many layouts.
  void check_frames(const Program& program, const Shape& size, const auto& make_input) {
    Executor gpu = or_refuse(Executor::create(program, strict));
    Executor cpu = or_refuse(Executor::create(program, reference));
    for (int trial = 0; trial < 15; ++trial) {
      const Tensor input = make_input();
      const TestImage actual = TestImage::random(size[0], size[1]);
      const TestImage expected = actual.clone();
      or_refuse(gpu.run({input}, {actual.frame()}));
      or_refuse(cpu.run({input}, {expected.frame()}));
      EXPECT_LE(actual.distance_to(expected), 1) << describe(actual.image());
    }
  }
};

TEST_F(Vulkan, RunsEveryFamilyInOneRegion) {
  const Program program = varied_network().program();
  expect_same(program, {TestTensor::random({1, 3, 132, 140})}, 1e-4);
}

// Only SharedVulkan holds the backend at the exit. SwiftShader crashes if a device closes that
// late.
TEST_F(Vulkan, AGlobalBackendOutlivesTheDriver) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const std::vector inputs{TestTensor::random({8})};
  expect_same(alone(ops::Relu{}, inputs, 1), inputs, 0);
  backend.reset();
  strict.backends.clear();
  // The child leaves the driver's objects to the system on purpose.
  setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
  EXPECT_EXIT(std::exit(0), testing::ExitedWithCode(0), "");
  unsetenv("LSAN_OPTIONS");
}

TEST_F(Vulkan, FusesResidualsAndActivations) {
  for (const int64_t channels : {8, 11}) {
    Model m;
    const ValueId x = m.input("x", {1, 67, 131, channels});
    const auto slopes = [&](ValueId value) {
      return m.add(ops::PRelu{}, {value, m.weight({channels})});
    };
    const ValueId dense = slopes(m.add(ops::Add{}, {m.conv(x, channels, 3), x}));
    const ValueId spread = m.add(ops::Silu{}, {m.conv(dense, channels, 3, 1, channels)});
    m.output("y", slopes(m.add(ops::Add{}, {m.add(ops::Mul{}, {spread, x}), dense})));
    const std::vector inputs{TestTensor::random({1, 67, 131, channels})};
    EXPECT_THAT(
        steps_of(m.program(), inputs, strict),
        testing::ElementsAre("conv2d+add+prelu", "conv2d+silu", "mul+add+prelu", "transfer"));
    expect_same(m.program(), inputs, 2e-5);
  }
}

TEST_F(Vulkan, FunctionsKeepTheirSpecialValues) {
  const std::vector inputs{TestTensor::floats(
      {NAN, INFINITY, -INFINITY, 0, -0.0F, 1e-20F, -1e30F, 1e30F, -100, 100, -0.5F, 0.5F, 2.5F})};
  const Operand input{DType::kFloat32, inputs[0].shape()};
  for (const auto& [name, make] : case_makers()) {
    const Op op = make().op;
    if (op.def().unary == nullptr) continue;
    SCOPED_TRACE(name);
    expect_same(or_refuse(one_node_program(op, {&input, 1})), inputs, 2e-5);
  }
}

TEST_F(Vulkan, StatisticsOfAPhotoAtALargeMean) {
  Model m;
  const ValueId x = m.input("x", {1, 700, 900, 2});
  m.output("normalized", m.add(ops::InstanceNorm{}, {x, m.floats({1, 1}), m.floats({0, 0})}));
  m.output("mean", m.add(ops::ReduceMean{{{kHeight, kWidth}}}, {x}));
  expect_same(m.program(), {TestTensor::random({1, 700, 900, 2}, 0.1F, 1000)}, 2e-5);
}

TEST_F(Vulkan, MoreWorkgroupsThanOneDispatchHolds) {
  const Shape shape{1, 2100, 2001, 1};
  Model m;
  m.output("sums", m.add(ops::CumSum{3}, {m.input("x", shape)}));
  const std::vector inputs{TestTensor::random(shape)};
  const std::vector outputs = run(m.program(), inputs, strict);
  EXPECT_TRUE(std::ranges::equal(outputs[0].values(), inputs[0].values()));
}

// The layer has 1.7 G multiply-adds, and a submission at most 0.54 G.
TEST_F(Vulkan, ALongLayerIsSubmittedInPiecesAndCanBeCancelledBetweenThem) {
  Model m;
  const Shape shape{1, 170, 264, 24};
  m.output("y", m.conv(m.input("x", shape), 32, 7));
  const Program program = m.program();
  const std::vector inputs{TestTensor::random(shape)};
  std::optional<Executor> executor;
  std::vector<float> told;
  bool cancels = true;
  strict.on_progress = [&](float done) {
    told.push_back(done);
    if (cancels) executor->cancel();
  };
  executor = or_refuse(Executor::create(program, strict));
  EXPECT_EQ(executor->run(operands_of(inputs)).error().code(), ErrorCode::kCancelled);
  EXPECT_THAT(told, testing::ElementsAre(testing::Lt(0.32)));

  cancels = false;
  told = {0};
  EXPECT_TRUE(all_match(run(*executor, inputs), run(program, inputs), 1e-4));
  for (size_t at = 1; at < told.size(); ++at) EXPECT_LT(told[at] - told[at - 1], 0.32);
  EXPECT_EQ(told.back(), 1);
}

TEST_F(Vulkan, ATensorBeyondTheBufferLimitRunsOnTheCpuUntilItShrinks) {
  if (!backend->device().starts_with("llvmpipe")) GTEST_SKIP() << "this GPU's limit is not 128 MiB";
  Model m;
  m.output("y", m.add(ops::Neg{}, {m.input("x", {kUnknown})}));
  const Program program = m.program();
  const std::vector<float> ones((32 << 20) + 1, 1);
  const Tensor large{DType::kFloat32, {std::ssize(ones)}, ones.data()};
  EXPECT_THAT(error_of(or_refuse(Executor::create(program, strict)).prepare({large})),
              HasSubstr("buffers end at 134217728"));

  Executor executor = or_refuse(Executor::create(program, {.backends = {backend}}));
  EXPECT_EQ(static_cast<const float*>(or_refuse(executor.run({large}))[0].data)[32 << 20], -1);
  EXPECT_THAT(or_refuse(executor.placement())[0].reason, HasSubstr("buffers end at"));
  or_refuse(executor.run({{DType::kFloat32, {5}, ones.data()}}));
  EXPECT_EQ(or_refuse(executor.placement())[0].backend, "vulkan");
}

TEST_F(Vulkan, BadVerticesAreTheCallersFault) {
  const std::vector good{TestTensor::uniform({1, 3, 2, 2}, 0, 1),
                         TestTensor::random({1, 3, 5, 5, 5}), random_vertices(1, 5)};
  const std::vector inputs = operands_of(good);
  Executor executor = or_refuse(
      Executor::create(alone(ops::AdaptiveLut3d{}, good, good.size()), {.backends = {backend}}));
  const float kept = std::exchange(good[2].values()[7], -1);
  EXPECT_THAT(error_of(executor.run(inputs)), HasSubstr("adaptive_lut3d 'table': vertices must"));
  good[2].values()[7] = kept;
  EXPECT_TRUE(executor.run(inputs));
  EXPECT_EQ(or_refuse(executor.placement())[0].backend, "vulkan");
}

TEST_F(Vulkan, ReadsImagesOfAnyLayout) {
  for (int trial = 0; trial < 60; ++trial) {
    ops::ReadImage op{.normalization = kFrameNormalization, .order = any_order()};
    if (trial % 4 != 0) {
      op.sampling = ops::Sampling::pytorch(static_cast<ops::ResizeFilter>(random_between(0, 2)),
                                           random_between(0, 1) == 1);
      op.size = {random_between(1, 23), random_between(1, 23)};
      op.fit = static_cast<ops::ResizeFit>(trial % 3);
      op.padding = random_between(0, 255);
    }
    const Program program = or_refuse(one_node_program(op, {&kAnyImage, 1}));
    const TestImage source = TestImage::random(random_between(1, 40), random_between(1, 40));
    const Image image = source.image();
    const auto read = [&](const ExecutorOptions& options) {
      Executor executor = or_refuse(Executor::create(program, options));
      return TestTensor::copy_of(or_refuse(executor.run({image}))[0]);
    };
    EXPECT_TRUE(matches(read(strict).view(), read(reference).view(), 2e-5)) << describe(image);
  }
}

TEST_F(Vulkan, WritesImagesOfAnyLayout) {
  for (const Shape& size : {Shape{1, 1}, Shape{1, 9}, Shape{7, 1}, Shape{6, 8}, Shape{13, 11}}) {
    const ops::WriteImage op{kFrameNormalization, any_order()};
    const TestTensor input =
        TestTensor::random({1, size[0], size[1], channel_count(op.order)}, 0.4F);
    input.values()[0] = NAN;
    const Operand open{DType::kFloat32, input.shape()};
    check_frames(or_refuse(one_node_program(op, {&open, 1})), size,
                 [&] { return input.operand(); });
  }
}

TEST_F(Vulkan, GradesBetweenAnyTwoLayouts) {
  for (int trial = 0; trial < 4; ++trial) {
    const std::vector tables{TestTensor::uniform({3, 256}, 0, 1),
                             TestTensor::uniform({1, 3, 9, 9, 9}, -0.2F, 1.2F),
                             random_vertices(1, 9)};
    std::vector operands{kAnyImage, tables[0].operand(), tables[1].operand()};
    if (trial % 2 == 1) operands.push_back(tables[2].operand());
    const ops::GradeImage op{random_sampling(), trial < 2};
    const Shape size{random_between(1, 9), random_between(1, 30)};
    std::optional<TestImage> source;
    Image image;
    check_frames(or_refuse(one_node_program(op, operands)), size, [&]() -> Tensor {
      return image = source.emplace(TestImage::random(size[0], size[1])).image();
    });
  }
}

TEST_F(Vulkan, OnlyATableThatStaysWithinALevelIsATexture) {
  constexpr int64_t kSide = 17;
  const TestTensor levels = TestTensor::uniform({3, 256}, 0, 1);
  const TestTensor vertices = random_vertices(1, kSide);
  const TestTensor table = TestTensor::uniform({1, 3, kSide, kSide, kSide}, -0.02F, 0.02F);
  for (int64_t at = 0; at < std::ssize(table.values()); ++at) {
    const int64_t channel = at / (kSide * kSide * kSide);
    table.values()[at] +=
        static_cast<float>(at / std::array{int64_t{1}, kSide, kSide * kSide}[channel] % kSide) /
        kSide;
  }
  const TestImage source(19, 23);
  const TestImage frame(19, 23);
  const auto is_texture = [&](const ops::GradeImage& op, bool has_vertices) {
    std::vector operands{kAnyImage, levels.operand(), table.operand()};
    if (has_vertices) operands.push_back(vertices.operand());
    const Program program = or_refuse(one_node_program(op, operands));
    const Image image = source.image();
    check_frames(program, {19, 23}, [&]() -> Tensor { return image; });
    // A texture needs no memory for a rearranged copy of the table.
    Executor executor = or_refuse(Executor::create(program, strict));
    or_refuse(executor.run({image}, {frame.frame()}));
    return or_refuse(executor.memory_use()).working_bytes < table.bytes().size();
  };
  EXPECT_TRUE(is_texture({}, false));
  EXPECT_TRUE(is_texture({{ops::LutInterpolation::kTetrahedral, true}}, true));
  EXPECT_FALSE(is_texture({}, true));
  table.values()[999] += 0.5F;
  EXPECT_FALSE(is_texture({}, false));
}

}  // namespace
}  // namespace lutra::test
