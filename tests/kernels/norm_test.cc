#include "runtime/ops/norm.h"

#include <cmath>

#include "kernels/common/streaming.h"
#include "tests/support/kernel_check.h"

namespace lutra::test {
namespace {

constexpr double kNormTolerance = 5e-6;

std::vector<TestTensor> with_affine(const TestTensor& input, const Shape& features) {
  return {input, TestTensor::random(features, 0.2F, 1), TestTensor::random(features)};
}

TEST(InstanceNorm, OddShapes) {
  for (const Shape& shape : {Shape{1, 1, 1, 5}, Shape{2, 3, 5, 1}, Shape{1, 7, 131, 3},
                             Shape{2, 9, 11, 27}, Shape{1, 5, 3, 115}, Shape{1, 41, 67, 19}}) {
    check_kernel(ops::InstanceNorm{},
                 with_affine(TestTensor::random(shape, 2, 1), {shape[kChannels]}), kNormTolerance);
  }
}

TEST(InstanceNorm, MeanFarLargerThanTheSpread) {
  check_kernel(ops::InstanceNorm{},
               with_affine(TestTensor::random({1, 33, 70, 5}, 0.05F, 1e4F), {5}), kNormTolerance);
}

TEST(InstanceNorm, GroupsOfChannels) {
  for (const int64_t group_size : {3, 7, 21}) {
    for (const float mean : {1.0F, 1e4F}) {
      check_kernel(ops::InstanceNorm{.group_size = group_size},
                   with_affine(TestTensor::random({2, 31, 29, 21}, 0.5F, mean), {21}),
                   kNormTolerance);
    }
  }
}

TEST(InstanceNorm, OutlierInTheFirstPixel) {
  const TestTensor image = TestTensor::random({1, 33, 70, 5});
  std::fill_n(image.values().begin(), 5, 300.0F);
  check_kernel(ops::InstanceNorm{}, with_affine(image, {5}), 2e-5);
}

TEST(PhotoSize, InstanceNormThatGoesPastTheCaches) {
  // Pixels of 112 channels are whole cache lines, and those of 24 are not.
  for (const int64_t channels : {112, 24}) {
    const Shape shape{1, 2 * kernels::kLeastStreamedFloats / (131 * channels) + 1, 131, channels};
    check_kernel(ops::InstanceNorm{}, with_affine(TestTensor::random(shape, 2, 1), {channels}),
                 kNormTolerance);
  }
}

// One float accumulator would stop growing long before the end of this image.
TEST(InstanceNorm, StatisticsOfALargePhoto) {
  constexpr int64_t kHeightPixels = 6000;
  constexpr int64_t kWidthPixels = 4000;
  const TestTensor image(DType::kFloat32, {1, kHeightPixels, kWidthPixels, 1});
  bool high = false;
  for (float& value : image.values()) value = (high = !high) ? 101 : 99;
  const TestTensor result = run_kernel(tuned_isas().front(), ops::InstanceNorm{0},
                                       {image, TestTensor::floats({1}), TestTensor::floats({0})});
  EXPECT_NEAR(result.values().front(), 1, 1e-6);
  EXPECT_NEAR(result.values().back(), -1, 1e-6);
}

TEST(LayerNorm, OddShapes) {
  for (const int64_t length : {1, 3, 17, 64, 197, 5003}) {
    auto inputs = with_affine(TestTensor::random({3, 5, length}, 2, 1), {length});
    if (length == 17) inputs.pop_back();
    check_kernel(ops::LayerNorm{}, inputs, kNormTolerance);
  }
  check_kernel(ops::LayerNorm{}, with_affine(TestTensor::random({3, 5, 7}), {5, 7}),
               kNormTolerance);
}

TEST(LayerNorm, MeanFarLargerThanTheSpread) {
  check_kernel(ops::LayerNorm{}, with_affine(TestTensor::random({4, 333}, 0.05F, 1e4F), {333}),
               kNormTolerance);
}

TEST(Softmax, EveryAxis) {
  for (const Shape& shape :
       {Shape{1}, Shape{45, 2}, Shape{601, 2}, Shape{3, 19, 7}, Shape{2, 70, 5}, Shape{3, 5003}}) {
    for (int64_t axis = 0; axis < shape.rank(); ++axis) {
      for (const bool log : {false, true}) {
        check_kernel(ops::Softmax{axis, log}, {TestTensor::random(shape, 10, -500)}, 1e-6);
      }
    }
  }
}

TEST(Softmax, MasksAndNan) {
  const TestTensor scores = TestTensor::random({9, 9});
  scores.values()[3] = -INFINITY;
  scores.values()[40] = NAN;
  std::fill_n(&scores.values()[72], 9, -INFINITY);
  for (const int64_t axis : {0, 1}) check_kernel(ops::Softmax{axis}, {scores}, 1e-6);
}

}  // namespace
}  // namespace lutra::test
