// Vulkan's layers at sizes that fill their tiles, by Winograd's method, and in half precision.
#include <cmath>

#include "runtime/delegate/agreement.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/dynamic.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/logic.h"
#include "runtime/ops/matmul.h"
#include "tests/backends/built_in.h"
#include "tests/backends/cases.h"
#include "tests/support/compressed.h"
#include "tests/support/layers.h"
#include "tests/support/models.h"

namespace lutra::test {
namespace {

using testing::Contains;
using testing::Not;

class VulkanLayers : public BackendTest {
 protected:
  void SetUp() override { use("vulkan"); }

  /// Checks the result, and gives the shaders that the steps ended with.
  std::vector<std::string> check(const Program& program, const TestTensor& input) const {
    Executor executor = or_refuse(Executor::create(program, strict));
    EXPECT_TRUE(all_match(run(executor, {input}), run(program, {input}, reference), 5e-5))
        << to_text(input.shape());
    std::vector<std::string> kernels;
    for (const StepTime& step : or_refuse(executor.profile(operands_of({input})))) {
      kernels.emplace_back(step.kernel);
    }
    return kernels;
  }

  std::vector<std::string> check(const ops::Conv2d& op, const std::vector<TestTensor>& all) const {
    return check(alone(op, all), all[0]);
  }

  double half_error(const Program& program, const TestTensor& input) const {
    ExecutorOptions options = strict;
    options.fp16 = true;
    return difference(run(program, {input}, options)[0].operand(),
                      run(program, {input})[0].operand());
  }

  /// Checks it in floats, and gives its error in half precision.
  double check_attention(const ops::Attention& op, const std::vector<TestTensor>& all) const {
    const Program program = alone(op, all, all.size());
    const std::vector expected = run(program, all, reference);
    EXPECT_TRUE(all_match(run(program, all, strict), expected, 2e-5)) << to_text(all[1].shape());
    ExecutorOptions options = strict;
    options.fp16 = true;
    return difference(run(program, all, options)[0].operand(), expected[0].operand());
  }

  static constexpr ops::Conv2d kPadded{{.pad_begin = {1, 1}, .pad_end = {1, 1}}};
};

TEST_F(VulkanLayers, WholeTilesOverhangOddSizes) {
  check(kPadded, layer_inputs({2, 43, 51, 5}, {19, 3, 2, 5}, true));
  check({{.stride = {2, 1}}, 2}, layer_inputs({1, 87, 53, 8}, {24, 2, 1, 4}, false));
  check({}, layer_inputs({1, 31, 37, 12}, {128, 1, 1, 12}, true));
}

TEST_F(VulkanLayers, ThreadsDivideTheInputsOfASmallDeepLayer) {
  check(kPadded, layer_inputs({1, 3, 4, 96}, {130, 3, 3, 96}, true));
  check({{}, 3}, layer_inputs({1, 1, 1, 1530}, {15, 1, 1, 510}, true));
}

TEST_F(VulkanLayers, DepthwiseFiltersSlideOverSeveralPixels) {
  for (const auto& [taps, stride, channels] :
       {std::array<int64_t, 3>{3, 1, 16}, {3, 2, 22}, {5, 2, 24}, {7, 1, 9}}) {
    const ops::Conv2d op{{{1, stride}, {1, 1}, {1, taps / 2}, {0, stride - 1}}, channels};
    check(op, layer_inputs({2, 23, 45 * stride, channels}, {channels, 2, taps, 1}, true));
  }
}

TEST_F(VulkanLayers, WinogradTakesAnyPaddingAndEpilogue) {
  const ops::Conv2d lopsided{{.pad_begin = {0, 2}, .pad_end = {3, 0}}};
  EXPECT_THAT(check(lopsided, layer_inputs({2, 10, 15, 20}, {28, 3, 3, 20}, false)),
              Contains("vulkan_winograd"));
  Model m;
  const Shape shape{1, 13, 11, 16};
  const ValueId x = m.input("x", shape);
  m.output("y", m.add(ops::PRelu{}, {m.add(ops::Add{}, {m.conv(x, 16, 3), x}), m.weight({16})}));
  EXPECT_THAT(check(m.program(), TestTensor::random(shape)), Contains("vulkan_winograd"));
}

TEST_F(VulkanLayers, WinogradIsKeptFromExactFiltersAndDecisions) {
  const std::vector all = layer_inputs({1, 12, 12, 16}, {16, 3, 3, 16}, true);
  EXPECT_THAT(check(kPadded, all), Contains("vulkan_winograd"));
  std::ranges::fill(all[1].values(), 1);
  EXPECT_THAT(check(kPadded, all), Not(Contains("vulkan_winograd")));

  Model m;
  const ValueId layer = m.conv(m.input("x", all[0].shape()), 16, 3);
  m.output("y", m.add(ops::Compare{{}, ops::Relation::kLess}, {layer, m.scalar(0)}));
  EXPECT_THAT(check(m.program(), all[0]), Not(Contains("vulkan_winograd")));
}

TEST_F(VulkanLayers, ANanSpoilsOnlyTheOutputsThatReadIt) {
  for (const float special : {NAN, -INFINITY}) {
    const std::vector all = layer_inputs({1, 12, 12, 16}, {16, 3, 3, 16}, true);
    all[0].view().at<float>({0, 5, 6, 3}) = special;
    check(kPadded, all);
  }
}

TEST_F(VulkanLayers, HalvesKeepThreeDigitsInSumsOfAnyLength) {
  for (const auto& [channels, taps, stride] : {std::array<int64_t, 3>{32, 1, 1},
                                               {260, 1, 1},
                                               {40, 3, 2},
                                               {300, 3, 2},
                                               {20, 9, 2},
                                               {64, 3, 1}}) {
    Model m;
    const Shape shape{1, 12, 13, 16};
    const ValueId wide = m.conv(m.input("x", shape), channels, 1);
    m.output("y", m.conv(m.add(ops::Relu{}, {m.conv(wide, 32, taps, stride)}), 7, 1));
    const double error = half_error(m.program(), TestTensor::random(shape));
    EXPECT_LT(error, taps == 3 && stride == 1 ? 1e-2 : 4e-3) << channels;
    EXPECT_GT(error, 1e-5) << "nothing was in half precision";
  }
}

TEST_F(VulkanLayers, HalvesPassThroughEveryFamily) {
  const double error = half_error(varied_network().program(), TestTensor::random({1, 3, 36, 44}));
  EXPECT_LT(error, allowed_difference(true));
  EXPECT_GT(error, 1e-5) << "nothing was in half precision";
}

TEST_F(VulkanLayers, AnOverflowBringsFloatsBack) {
  // The first layer is too narrow to multiply halves, and overflows only as it stores them.
  for (const int64_t channels : {4, 16}) {
    Model m;
    const Shape shape{1, 5, 6, channels};
    m.output("y", m.conv(m.add(ops::Relu{}, {m.conv(m.input("x", shape), 16, 3)}), 4, 1));
    EXPECT_LT(half_error(m.program(), TestTensor::random(shape, 1e5F)), 1e-5) << channels;
  }
}

TEST_F(VulkanLayers, AttentionSpansBlocksOfKeysAndKeepsSpecialScores) {
  for (const bool variant : {false, true}) {
    const int64_t keys = variant ? 131 : 132;
    const int64_t depth = variant ? 8 : 10;
    const std::vector all{
        TestTensor::random({2, 3, 21, depth}),
        TestTensor::random(variant ? Shape{3, keys, depth} : Shape{3, depth, keys}),
        TestTensor::random({2, 1, keys, variant ? 70 : 68}), TestTensor::random({21, keys}, 5)};
    const std::span mask = all[3].values();
    std::ranges::fill(mask.subspan(0, keys + 100), -INFINITY);
    mask[2 * keys + 70] = NAN;
    mask[3 * keys + 3] = INFINITY;
    EXPECT_LT(check_attention({0.7F, !variant, variant}, all), 4e-3);
  }
}

TEST_F(VulkanLayers, AttentionTakesAnyDepthAndWidth) {
  for (const auto& [depth, keys, width, is_transposed] : {std::array<int64_t, 4>{64, 197, 64, 0},
                                                          {72, 68, 132, 1},
                                                          {127, 66, 5, 1},
                                                          {130, 3, 8, 0},
                                                          {0, 5, 4, 0}}) {
    const std::vector all{
        TestTensor::random({2, 19, depth}),
        TestTensor::random(is_transposed != 0 ? Shape{2, depth, keys} : Shape{2, keys, depth}),
        TestTensor::random({2, keys, width})};
    const float scale = 1 / std::sqrt(static_cast<float>(depth + 1));
    EXPECT_LT(check_attention({scale, is_transposed != 0}, all), 1e-2) << depth;
  }
}

TEST_F(VulkanLayers, AttentionReadsAndWritesHalves) {
  Model m;
  const Shape shape{1, 2, 70, 16};
  const ValueId x = m.input("x", shape);
  const ValueId mixed =
      m.add(ops::Attention{0.25F}, {m.conv(x, 24, 1), m.conv(x, 24, 1), m.conv(x, 20, 1)});
  m.output("y", m.conv(mixed, 7, 1));
  const double error = half_error(m.program(), TestTensor::random(shape));
  EXPECT_LT(error, 4e-3);
  EXPECT_GT(error, 1e-5) << "nothing was in half precision";
}

// The result comes only from keys whose weights, beside the first key's, are too small for a half.
TEST_F(VulkanLayers, AttentionInHalvesKeepsFaintKeys) {
  constexpr int64_t kKeys = 1500;
  const std::vector all{TestTensor::random({5, 4}), TestTensor::random({kKeys, 4}),
                        TestTensor::uniform({kKeys, 4}, 400, 800),
                        TestTensor::uniform({1, kKeys}, -18, -17.5F)};
  std::ranges::fill(all[2].values().first(size_t{4} * 64), 0);
  all[3].values()[0] = 0;
  EXPECT_LT(check_attention({0.01F}, all), 4e-3);
}

TEST_F(VulkanLayers, AnOverflowInAttentionBringsFloatsBack) {
  for (const bool is_in_scores : {false, true}) {
    const float term = is_in_scores ? 300 : 1;
    const float value = is_in_scores ? 1 : 2e4F;
    const std::vector all{TestTensor::random({9, 16}, term), TestTensor::random({70, 16}, term),
                          TestTensor::uniform({70, 8}, value, 2 * value)};
    EXPECT_LT(check_attention({1e-5F}, all), 1e-5) << is_in_scores;
  }
}

TEST_F(VulkanLayers, CompressedWeightsAreReadAsTheyAre) {
  for (const WeightForm form : {WeightForm::kHalves, WeightForm::kBytes, WeightForm::kNibbles}) {
    for (const Shape& weight : {Shape{130, 3, 3, 60}, Shape{258, 1, 1, 255}, Shape{16, 3, 3, 16}}) {
      const StoredWeight stored = random_weight(form, weight);
      Model m;
      std::vector<ValueId> parts;
      parts.reserve(stored.parts.size());
      for (const TestTensor& part : stored.parts) parts.push_back(m.constant(part.operand()));
      const TestTensor input = TestTensor::random({1, 10, 10, weight[kChannels]});
      m.output("y",
               m.add(ops::Conv2d{}, {m.input("x", input.shape()), m.add(stored.expansion, parts)}));
      const Program program = m.program();
      // Winograd's filter would be four times as large as even the floats.
      EXPECT_THAT(check(program, input),
                  Contains(weight[0] == 16 ? "vulkan_winograd" : "vulkan_conv"));
      if (weight[0] == 130) {
        EXPECT_LT(half_error(program, input), 1e-2);
      }
    }
  }
}

TEST_F(VulkanLayers, DynamicInt8RoundsAsTheCpuDoes) {
  for (const WeightForm form : {WeightForm::kBytes, WeightForm::kNibbles}) {
    const bool is_odd = form == WeightForm::kBytes;
    const int64_t features = is_odd ? 131 : 96;
    std::vector all = dynamic_inputs({2, 5, features}, is_odd ? 13 : 16, form);
    std::ranges::fill(all[0].values().first(features), 0);
    all[0].values()[features + 7] = NAN;
    all[0].values()[2 * features] = -INFINITY;
    if (!is_odd)
      all.insert(all.end(), {TestTensor::uniform({}, -9, -8), TestTensor::uniform({}, 0, 1)});
    check(alone(ops::DynamicLinear{features}, all), all[0]);

    const std::vector parts{TestTensor::random({2, 9, 12}),
                            TestTensor::random(is_odd ? Shape{2, 12, 7} : Shape{2, 7, 12}),
                            TestTensor::random({2, 7, 5})};
    check(alone(ops::DynamicAttention{{0.5F, is_odd}}, parts), parts[0]);
  }
}

}  // namespace
}  // namespace lutra::test
