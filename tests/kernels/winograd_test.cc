#include "runtime/ops/conv.h"
#include "tests/support/kernel_check.h"
#include "tests/support/layers.h"

namespace lutra::test {
namespace {

/// The same as for direct convolution.
constexpr double kWinogradTolerance = 1e-5;
constexpr Sliding kSameSize{.padding = Padding::kSameUpper};

std::string_view check_layer(const Sliding& sliding, const Shape& image, int64_t outputs,
                             Pair taps = {3, 3}) {
  const Shape weight{outputs, taps[0], taps[1], image[kChannels]};
  return check_kernel(ops::Conv2d{sliding}, layer_inputs(image, weight, outputs % 2 == 1),
                      kWinogradTolerance);
}

TEST(Winograd, SmallerImagesTakeSmallerSquares) {
  EXPECT_EQ(check_layer(kSameSize, {1, 23, 27, 31}, 45), "conv_winograd4");
  EXPECT_EQ(check_layer(kSameSize, {1, 9, 15, 47}, 61), "conv_winograd3");
  EXPECT_EQ(check_layer(kSameSize, {1, 7, 8, 95}, 80), "conv_winograd2");
  EXPECT_EQ(check_layer(kSameSize, {1, 3, 4, 47}, 61), "conv_gemm");
}

TEST(Winograd, AnyPadding) {
  for (int trial = 0; trial < 6; ++trial) {
    const Sliding sliding{.pad_begin = {random_between(0, 7), random_between(0, 7)},
                          .pad_end = {random_between(0, 7), random_between(0, 7)}};
    const Shape image{1 + trial % 2, random_between(17, 22), random_between(17, 22),
                      random_between(13, 16)};
    EXPECT_TRUE(check_layer(sliding, image, random_between(25, 32)).starts_with("conv_winograd"));
  }
}

TEST(Winograd, RowsOfManyTasks) {
  EXPECT_EQ(check_layer(kSameSize, {1, 6, 421, 16}, 17), "conv_winograd3");
}

TEST(Winograd, LargeFiltersAreCutIntoParts) {
  EXPECT_EQ(check_layer(kSameSize, {1, 23, 31, 3}, 19, {9, 9}), "conv_winograd3");
  EXPECT_EQ(check_layer({}, {1, 23, 26, 16}, 3, {9, 9}), "conv_winograd3");
  EXPECT_EQ(check_layer(kSameSize, {1, 18, 21, 27}, 3, {8, 9}), "conv_winograd3");
  EXPECT_EQ(check_layer(kSameSize, {2, 17, 20, 13}, 15, {5, 5}), "conv_winograd3");
  EXPECT_EQ(check_layer(kSameSize, {1, 17, 20, 13}, 15, {7, 6}), "conv_gemm");
}

TEST(Winograd, FilledUpPartsGiveTheSameBitsInAnyWindow) {
  for (int trial = 0; trial < 12; ++trial) {
    const Pair taps{random_choice<int64_t>({5, 6, 8}), random_choice<int64_t>({5, 8})};
    EXPECT_EQ(check_layer(kSameSize, {1, 24, 24, 11}, 16, taps), "conv_winograd3");
  }
}

TEST(Winograd, LeavesInfiniteWeightsToDirectConvolution) {
  const auto inputs = layer_inputs({1, 20, 20, 16}, {32, 3, 3, 16});
  EXPECT_EQ(check_kernel(ops::Conv2d{kSameSize}, inputs, kWinogradTolerance), "conv_winograd4");
  inputs[1].values()[5] = INFINITY;
  EXPECT_EQ(check_kernel(ops::Conv2d{kSameSize}, inputs, kWinogradTolerance), "conv_gemm");
}

TEST(Winograd, NanReachesItsOutputsAndNoOtherSquare) {
  const auto inputs = layer_inputs({1, 20, 20, 16}, {32, 3, 3, 16});
  *inputs[0].view().pixel(0, 9, 10) = NAN;
  for (const Isa isa : tuned_isas()) {
    const TestTensor result = run_kernel(isa, ops::Conv2d{kSameSize}, inputs);
    for (int64_t row = 0; row < 20; ++row) {
      for (int64_t col = 0; col < 20; ++col) {
        const int64_t distance = std::max(std::abs(row - 9), std::abs(col - 10));
        if (distance > 1 && distance <= 4) continue;
        EXPECT_EQ(std::isnan(*result.view().pixel(0, row, col)), distance <= 1)
            << row << " " << col;
      }
    }
  }
}

}  // namespace
}  // namespace lutra::test
