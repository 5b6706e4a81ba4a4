#include "runtime/ops/conv.h"

#include <cmath>

#include "runtime/ops/matmul.h"
#include "tests/support/kernel_check.h"
#include "tests/support/layers.h"

namespace lutra::test {
namespace {

constexpr double kConvTolerance = 1e-5;

std::vector<TestTensor> random_layer(int64_t groups, int64_t inputs, int64_t outputs,
                                     int64_t max_side) {
  return layer_inputs({random_between(1, 2), random_between(1, max_side),
                       random_between(1, max_side), groups * inputs},
                      {groups * outputs, random_between(1, 4), random_between(1, 4), inputs},
                      random_between(0, 3) > 0);
}

constexpr Sliding kSame{.padding = Padding::kSameUpper};

TEST(Conv, EveryPanelWidthAndRemainder) {
  for (int64_t outputs = 1; outputs <= 83; outputs += outputs < 36 ? 1 : 7) {
    check_kernel(ops::Conv2d{kSame}, layer_inputs({1, 5, 7, 5}, {outputs, 3, 3, 5}),
                 kConvTolerance);
  }
}

TEST(Conv, AnyGeometryAndGroups) {
  for (int checked = 0; checked < 120;) {
    const ops::Conv2d op{random_sliding(), random_choice<int64_t>({1, 1, 2, 3})};
    const auto inputs = random_layer(op.groups, random_between(1, 11), random_between(1, 19), 13);
    if (!accepts(op, inputs)) continue;
    check_kernel(op, inputs, kConvTolerance);
    ++checked;
  }
}

TEST(Conv, DeepFiltersGoTapByTap) {
  // The second has taps that only ever meet padding, and the third skips zeros.
  const ops::Conv2d strided{{.stride = {2, 2}, .pad_begin = {1, 1}, .pad_end = {1, 0}}};
  check_kernel(strided, layer_inputs({2, 5, 7, 229}, {19, 3, 3, 229}), kConvTolerance);
  check_kernel(ops::Conv2d{{.dilation = {3, 2}, .padding = Padding::kSameUpper}, 2},
               layer_inputs({1, 2, 3, 2 * 131}, {2 * 9, 4, 4, 131}), kConvTolerance);
  const auto inputs = layer_inputs({1, 6, 9, 229}, {67, 3, 3, 229});
  for (float& value : inputs[0].values()) value = value > 1 ? value : 0;
  check_kernel(strided, inputs, kConvTolerance);
  check_kernel(ops::ConvTranspose2d{.stride = {2, 1}}, layer_inputs({1, 2, 3, 347}, {9, 4, 3, 347}),
               kConvTolerance);
}

TEST(Conv, FewOutputsUseDotTiles) {
  for (const int64_t outputs : {1, 2, 3}) {
    for (const int64_t inputs : {9, 16, 37}) {
      EXPECT_EQ(
          check_kernel(ops::Conv2d{kSame},
                       layer_inputs({1, 9, 11, inputs}, {outputs, 5, 5, inputs}), kConvTolerance),
          "conv_dot");
    }
  }
  check_kernel(ops::Conv2d{{.dilation = {2, 2}}}, layer_inputs({2, 9, 11, 19}, {4, 3, 3, 19}),
               kConvTolerance);
}

TEST(Conv, Pointwise) {
  for (const int64_t width : {1, 2, 3, 7, 29, 211}) {
    check_kernel(ops::Conv2d{}, layer_inputs({2, 3, width, 21}, {35, 1, 1, 21}), kConvTolerance);
  }
}

TEST(Conv, EveryMixOfLongAndShortTiles) {
  for (int64_t width = 4; width <= 26; ++width) {
    check_kernel(ops::Conv2d{}, layer_inputs({1, 1, width, 5}, {64, 1, 1, 5}), kConvTolerance);
    check_kernel(ops::Conv2d{}, layer_inputs({1, 3, width + 1, 3}, {61, 2, 2, 3}), kConvTolerance);
  }
}

TEST(Conv, OneVectorOfOutputsWithOddAndEvenRowsOfTerms) {
  for (const int64_t depth : {1, 2, 3, 5}) {
    for (const int64_t taps : {1, 2, 3, 4}) {
      const Sliding sliding{
          .stride = {2, 2}, .dilation = random_pair(1, 2), .padding = Padding::kSameUpper};
      check_kernel(ops::Conv2d{sliding}, layer_inputs({1, 5, 45, depth}, {13, 2, taps, depth}),
                   kConvTolerance);
    }
  }
}

TEST(Conv, GemvTilesForSinglePixels) {
  check_kernel(ops::Linear{}, layer_inputs({1, 333}, {421, 333}), kConvTolerance);
  check_kernel(ops::Conv2d{.groups = 3}, layer_inputs({2, 1, 1, 21}, {192, 1, 1, 7}),
               kConvTolerance);
  // Each corner is a block of its own.
  check_kernel(ops::Conv2d{kSame}, layer_inputs({1, 2, 3, 5}, {139, 3, 3, 5}), kConvTolerance);
}

TEST(Conv, ImageOfManyTiles) {
  check_kernel(ops::Conv2d{kSame}, layer_inputs({1, 15, 67, 45}, {70, 3, 1, 45}), kConvTolerance);
}

TEST(Conv, PaddingNeverMeetsAnInfiniteWeight) {
  const auto inputs = layer_inputs({1, 1, 1, 3}, {9, 3, 3, 3});
  inputs[1].values()[0] = INFINITY;
  check_kernel(ops::Conv2d{kSame}, inputs, kConvTolerance);
}

TEST(Depthwise, SlidingTiles) {
  for (const int64_t taps : {3, 5, 7}) {
    for (const int64_t stride : {1, 2}) {
      for (const int64_t channels : {3, 16, 37}) {
        const ops::Conv2d op{{.stride = {stride, stride}, .padding = Padding::kSameUpper},
                             channels};
        EXPECT_EQ(check_kernel(op, layer_inputs({1, 7, 53, channels}, {channels, taps, taps, 1}),
                               kConvTolerance),
                  "conv_depthwise");
      }
    }
  }
}

TEST(Depthwise, NarrowImagesSlideOverBothBorders) {
  for (const int64_t width : {7, 8, 9, 14, 15, 16}) {
    for (const int64_t taps : {3, 5}) {
      const Sliding sliding{.stride = random_pair(1, 2),
                            .pad_begin = random_pair(0, taps / 2),
                            .pad_end = {taps / 2, taps / 2}};
      const Shape image{2, 6, width * sliding.stride[1], 19};
      check_kernel(ops::Conv2d{sliding, 19}, layer_inputs(image, {19, taps, taps, 1}),
                   kConvTolerance);
    }
  }
}

TEST(Depthwise, RowSlidingTilesWithAnyRemainderAndBorder) {
  for (const int64_t height : {3, 4, 5, 10, 17, 35}) {
    for (const int64_t width : {7, 8, 9, 15, 23}) {
      const Sliding sliding{.pad_begin = random_pair(0, 1), .pad_end = random_pair(0, 1)};
      const int64_t channels = random_choice<int64_t>({16, 21, 48});
      check_kernel(ops::Conv2d{sliding, channels},
                   layer_inputs({1, height, width, channels}, {channels, 3, 3, 1}), kConvTolerance);
    }
  }
}

TEST(Depthwise, AnyGeometryAndMultiplier) {
  for (int checked = 0; checked < 50;) {
    const ops::Conv2d op{random_sliding(), random_between(2, 35)};
    const auto inputs = random_layer(op.groups, 1, random_choice<int64_t>({1, 1, 1, 2}), 25);
    if (!accepts(op, inputs)) continue;
    check_kernel(op, inputs, kConvTolerance);
    ++checked;
  }
}

TEST(ConvTranspose, AnyGeometryAndGroups) {
  for (int checked = 0; checked < 120;) {
    const bool depthwise = checked % 4 == 0;
    const ops::ConvTranspose2d op{random_pair(1, 4), random_pair(1, 3), random_pair(-1, 3),
                                  random_pair(-2, 3),
                                  depthwise ? random_between(2, 19) : random_between(1, 2)};
    const auto inputs =
        depthwise ? random_layer(op.groups, 1, 1, 14)
                  : random_layer(op.groups, random_between(1, 12), random_between(1, 19), 6);
    if (!accepts(op, inputs)) continue;
    check_kernel(op, inputs, kConvTolerance);
    ++checked;
  }
}

TEST(Linear, AnyRankAndSize) {
  for (const Shape& input :
       {Shape{37}, Shape{1, 300}, Shape{13, 9}, Shape{2, 3, 5, 65}, Shape{301, 17}}) {
    for (const int64_t outputs : {1, 3, 10, 77}) {
      check_kernel(ops::Linear{},
                   layer_inputs(input, {outputs, input[input.rank() - 1]}, outputs != 10),
                   kConvTolerance);
    }
  }
}

TEST(MatMul, SumsOverPixels) {
  for (int trial = 0; trial < 24; ++trial) {
    const Shape pixels{random_between(1, 2), random_choice({1, 7, 35}), random_choice({1, 9, 67}),
                       random_between(1, 3)};
    const auto channels = [&] {
      return TestTensor::random(join_dims({pixels, {random_choice({1, 3, 8, 13, 27})}}), 0.2F);
    };
    check_kernel(ops::PixelMatMul{}, {channels(), channels()}, 1e-5);
  }
}

TEST(MatMul, BroadcastsBatches) {
  const std::pair<Shape, Shape> products[] = {{{1, 1}, {1, 1}},           {{7, 33}, {33, 71}},
                                              {{3, 29, 5}, {5, 17}},      {{2, 1, 5, 9}, {3, 9, 1}},
                                              {{1, 40}, {2, 2, 40, 130}}, {{3, 0}, {0, 5}}};
  for (const auto& [a, b] : products) {
    check_kernel(ops::MatMul{}, {TestTensor::random(a), TestTensor::random(b, 0.2F)},
                 kConvTolerance);
  }
}

}  // namespace
}  // namespace lutra::test
