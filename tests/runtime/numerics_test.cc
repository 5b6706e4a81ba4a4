// Sums and norms of a 12 MP plane against double arithmetic, and the floating-point mode.

#include <cfenv>

#include "runtime/ops/adaptive_pool.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/pool.h"
#include "runtime/ops/reduce.h"
#include "tests/backends/built_in.h"
#include "tests/support/kernel_check.h"
#include "tests/support/models.h"

namespace lutra::test {

namespace {

/// Two levels in turn, so that every exact answer follows from two numbers.
struct TwoLevels {
  static constexpr int64_t kRows = 3000;
  static constexpr int64_t kCols = 4000;
  static constexpr double kCount = kRows * kCols;

  float low;
  float high;

  double mean() const { return (double{low} + high) / 2; }
  double normalized_high() const {
    const double deviation = high - mean();
    return deviation / std::sqrt(deviation * deviation + 1e-5);
  }
  double log_softmax_high() const {
    return -std::log(kCount / 2 * (1 + std::exp(double{low} - high)));
  }
};

struct PlaneCase {
  Op op;
  Shape shape;
  /// Of the last output.
  std::function<double(const TwoLevels&)> exact;
  std::function<std::vector<ValueId>(Model&)> others = [](Model& /*model*/) {
    return std::vector<ValueId>();
  };
};

std::vector<PlaneCase> plane_cases() {
  using namespace ops;
  constexpr int64_t kRows = TwoLevels::kRows;
  constexpr int64_t kCols = TwoLevels::kCols;
  const Shape plane{1, kRows, kCols, 1};
  const Shape deep{1, kRows, kCols / 4, 4};
  const Shape line{1, kRows * kCols};
  const auto sum = [](const TwoLevels& levels) { return levels.mean() * TwoLevels::kCount; };
  const auto scale_and_bias = [](int64_t channels) {
    return [=](Model& m) {
      return std::vector{m.floats(std::vector(channels, 1.0F)),
                         m.floats(std::vector(channels, 0.0F))};
    };
  };
  return {{ReduceSum{{{1, 2}}}, plane, sum},
          {ReduceSum{{{1}}}, line, sum},
          {ReduceMean{{{1, 2}}}, plane, &TwoLevels::mean},
          {ReduceMean{{{1, 2}}}, deep, &TwoLevels::high},
          {ReduceMean{{{0}}}, {kRows * kCols / 3, 3}, &TwoLevels::mean},
          {ReduceMax{{{1, 2}}}, plane, &TwoLevels::high},
          {ReduceMin{{{1, 2}}}, plane, &TwoLevels::low},
          {CumSum{1}, line, sum},
          {AvgPool2d{{.kernel = {kRows, kCols}}}, plane, &TwoLevels::mean},
          {AdaptivePool2d{}, plane, &TwoLevels::mean,
           [](Model& m) { return std::vector{m.integers({1, 1})}; }},
          {InstanceNorm{}, plane, &TwoLevels::normalized_high, scale_and_bias(1)},
          {InstanceNorm{.group_size = 4}, deep, &TwoLevels::normalized_high, scale_and_bias(4)},
          {LayerNorm{}, line, &TwoLevels::normalized_high,
           [](Model& m) { return std::vector{m.floats(std::vector(kRows * kCols, 1.0F))}; }},
          {Softmax{1, true}, line, &TwoLevels::log_softmax_high},
          {Softmax{1}, line,
           [](const TwoLevels& levels) { return std::exp(levels.log_softmax_high()); }}};
}

void check_planes(const ExecutorOptions& options) {
  const TestTensor input(DType::kFloat32, {TwoLevels::kRows * TwoLevels::kCols});
  for (const TwoLevels levels : {TwoLevels{0.7F, 0.9F}, TwoLevels{10000.7F, 10000.9F}}) {
    const std::span values = input.values();
    for (size_t at = 0; at < values.size(); ++at)
      values[at] = at % 2 == 0 ? levels.low : levels.high;
    for (const auto& [op, shape, exact, others] : plane_cases()) {
      Model m;
      std::vector reads{m.input("x", shape)};
      std::ranges::copy(others(m), std::back_inserter(reads));
      m.output("y", m.add(op, reads));
      Executor executor = or_refuse(Executor::create(m.program(), options));
      const auto outputs = executor.run({{DType::kFloat32, shape, values.data()}});
      const Tensor output = or_refuse(outputs)[0];
      const float last = static_cast<const float*>(output.data)[output.shape.element_count() - 1];
      EXPECT_NEAR(last / exact(levels), 1, 1e-5)
          << op.name() << to_text(shape) << " near " << levels.low << " on " << options.isa << " "
          << or_refuse(executor.placement())[0].backend;
    }
  }
}

TEST(PhotoSize, SumsAndNormsAgreeWithDoublesOnEachCpuPath) {
  for (const std::string& isa : tuned_isa_names()) check_planes({.isa = isa});
}

TEST(PhotoSize, SumsAndNormsAgreeWithDoublesOnTheReference) { check_planes({.isa = "reference"}); }

TEST(PhotoSize, SumsAndNormsAgreeWithDoublesOnEachBackend) {
  for (const char* name : {"xnnpack", "vulkan"}) check_planes({.backends = {built_in(name)}});
}

/// Through memory, so that the compiler does not work it out.
float halved(float value) {
  const volatile float stored = value;
  return stored / 2;
}

TEST(FloatMode, DenormalsAreZeroInEveryKernel) {
  // A kernel that kept one would be a hundred times slower on some CPUs.
  Model m;
  m.output("y", m.add(ops::Mul{}, {m.input("x", {200'000}), m.scalar(1e30F)}));
  const TestTensor input(DType::kFloat32, {200'000});
  std::ranges::fill(input.values(), 1e-40F);
  std::vector<ExecutorOptions> choices{{.isa = "reference"},
                                       {.threads = 3, .backends = {xnnpack_backend()}}};
  for (const std::string& isa : tuned_isa_names()) choices.push_back({.threads = 3, .isa = isa});
  for (const ExecutorOptions& options : choices) {
    EXPECT_THAT(run(m.program(), {input}, options)[0].values(), testing::Each(0)) << options.isa;
  }
}

TEST(FloatMode, OfTheCallerChangesNothingAndIsKept) {
  const Program program = varied_network().program();
  const std::vector inputs{TestTensor::random({1, 3, 16, 16})};
  const std::vector<TestTensor> expected = run(program, inputs, {.threads = 2});
  const auto expect_callers_mode = [](float /*done*/) {
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    EXPECT_NE(std::bit_cast<uint32_t>(halved(std::numeric_limits<float>::min())), 0U);
  };
  std::fesetround(FE_UPWARD);
  const std::vector<TestTensor> actual =
      run(program, inputs, {.threads = 2, .on_progress = expect_callers_mode});
  expect_callers_mode(1);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(all_match(actual, expected, 0));
}

}  // namespace

}  // namespace lutra::test
