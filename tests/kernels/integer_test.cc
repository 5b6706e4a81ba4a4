// Every int8 kernel must give the reference kernel's very bits.
#include <numeric>

#include "runtime/ops/quantize.h"
#include "tests/support/integers.h"
#include "tests/support/kernel_check.h"
#include "tests/support/layers.h"

namespace lutra::test {
namespace {

TestTensor random_chars(const Shape& shape) { return TestTensor::random(DType::kInt8, shape); }

ops::IntConv2d random_int_conv(const Sliding& sliding, int64_t groups = 1) {
  return {{random_zero(), random_int_output()}, {sliding, groups}};
}

constexpr Sliding kKeepsSize{.padding = Padding::kSameUpper};

TEST(IntRescale, IsTosas) {
  const Rescale half = Rescale::of(0.5);
  EXPECT_EQ(half.multiplier, 1 << 30);
  EXPECT_EQ(half.shift, 31);
  EXPECT_EQ(half(3), 2);
  EXPECT_EQ(half(-3), -1);
  for (const double factor : {0.0, 1e-300, 1e-12, 1 - 1e-12, 3.0, 1e300}) {
    EXPECT_TRUE(Rescale::of(factor).check()) << factor;
  }
  EXPECT_EQ(Rescale::of(1 - 1e-12).factor(), 1);
}

TEST(IntConv, EveryRemainderOfChannelsAndPixels) {
  for (int64_t outputs = 1; outputs <= 35; ++outputs) {
    check_kernel(
        random_int_conv(kKeepsSize),
        int_layer_inputs({1, 1, outputs % 13 + 1, 36 - outputs}, {outputs, 1, 1, 36 - outputs}), 0);
  }
}

// VNNI takes up to four panels at once.
TEST(IntConv, EveryCountOfPanels) {
  for (const int64_t outputs : {48, 63, 64, 65, 111, 128, 137}) {
    check_kernel(random_int_conv(kKeepsSize), int_layer_inputs({1, 3, 5, 7}, {outputs, 3, 3, 7}),
                 0);
    const int64_t stride = outputs % 3 + 1;
    check_kernel(random_int_conv({.stride = {stride, stride}}, outputs),
                 int_layer_inputs({1, 7, 11, outputs}, {outputs, 3, 3, 1}), 0);
  }
}

// Layers of few channels have taller tiles, and join the taps of a row.
TEST(IntConv, ThinLayers) {
  for (const int64_t outputs : {3, 16, 19, 32}) {
    for (const int64_t channels : {3, 4, 16}) {
      for (const int64_t width : {16, 37}) {
        const int64_t stride = random_between(1, 2);
        check_kernel(random_int_conv({.stride = {stride, stride}, .padding = Padding::kSameUpper}),
                     int_layer_inputs({2, 5, width, channels}, {outputs, 3, 3, channels}), 0);
      }
    }
  }
}

TEST(IntConv, DepthwiseFactorsAboveOne) {
  const auto inputs =
      int_layer_inputs(random_chars({1, 5, 9, 19}), random_chars({19, 3, 3, 1}),
                       generated<int32_t>(DType::kInt32, 19, [](int64_t o) { return o - 9; }),
                       std::vector(19, Rescale::of(1.7)));
  for (const int input : {0, 1}) {
    for (uint8_t& byte : inputs[input].bytes()) byte = static_cast<uint8_t>(byte % 7 - 3);
  }
  check_kernel(ops::IntConv2d{{}, {kKeepsSize, 19}}, inputs, 0);
}

TEST(IntConv, AnyGeometryAndGroups) {
  for (int checked = 0; checked < 80;) {
    const int64_t groups = random_choice<int64_t>({1, 1, 2, 3});
    const int64_t depth = random_between(1, 19);
    const auto inputs = int_layer_inputs(
        {random_between(1, 2), random_between(1, 13), random_between(1, 13), groups * depth},
        {groups * random_between(1, 19), random_between(1, 4), random_between(1, 4), depth});
    const ops::IntConv2d op = random_int_conv(random_sliding(), groups);
    if (!accepts(op, inputs)) continue;
    check_kernel(op, inputs, 0);
    ++checked;
  }
}

TEST(IntConv, ManyTiles) {
  check_kernel(random_int_conv(kKeepsSize), int_layer_inputs({1, 23, 67, 3}, {17, 3, 3, 3}), 0);
  check_kernel(random_int_conv(kKeepsSize, 70), int_layer_inputs({1, 11, 67, 70}, {70, 3, 3, 1}),
               0);
}

TEST(IntConv, Depthwise) {
  for (int checked = 0; checked < 60;) {
    const int64_t channels = random_between(2, 41);
    const Pair taps = random_choice<Pair>({{3, 3}, {5, 5}, random_pair(1, 4)});
    const auto inputs = int_layer_inputs(
        {random_between(1, 2), random_between(1, 11), random_between(1, 11), channels},
        {channels, taps[0], taps[1], 1});
    const ops::IntConv2d op = random_int_conv(random_sliding(), channels);
    if (!accepts(op, inputs)) continue;
    EXPECT_EQ(check_kernel(op, inputs, 0), "int_depthwise");
    ++checked;
  }
}

// NEON's dot product slides along a row, and has a loop for each step and each kind of output.
TEST(IntConv, DepthwiseRowsOfEveryLength) {
  for (const int64_t side : {3, 5}) {
    for (int64_t stride = 1; stride <= 3; ++stride) {
      for (int64_t width = 1; width <= 8; ++width) {
        const int64_t channels = width % 2 == 0 ? 24 : 29;
        const Sliding sliding{.stride = {stride, stride}, .padding = Padding::kSameUpper};
        check_kernel(ops::IntConv2d{{random_zero(), {random_zero()}}, {sliding, channels}},
                     int_layer_inputs({1, 4, width * stride, channels}, {channels, side, side, 1}),
                     0);
      }
    }
  }
}

// Pairs of these products overflow the 16 bits in which x86's byte multiply adds them.
TEST(IntConv, ExtremeBytesDoNotSaturate) {
  for (const int x : {INT8_MIN, INT8_MAX}) {
    for (const int w : {INT8_MIN, INT8_MAX}) {
      const auto inputs =
          int_layer_inputs(random_chars({1, 9, 9, 64}), random_chars({16, 3, 3, 64}),
                           generated<int32_t>(DType::kInt32, 16, [](int64_t) { return 0; }),
                           std::vector(16, Rescale::of(5e-6)));
      std::ranges::fill(inputs[0].bytes(), static_cast<uint8_t>(x));
      std::ranges::fill(inputs[1].bytes(), static_cast<uint8_t>(w));
      check_kernel(ops::IntConv2d{{~x}, {kKeepsSize}}, inputs, 0);
    }
  }
}

// x86 has a faster multiply for a rectified map, in which four inputs may add up to 256.
TEST(IntConv, InputsAfterReluAtTheEdgeOfSaturating) {
  constexpr int kEdge = 64;
  for (int trial = 0; trial < 24; ++trial) {
    const int64_t depth = random_choice<int64_t>({8, 24, 72, 472});
    const int64_t taps = depth < 100 ? random_choice<int64_t>({1, 3}) : 1;
    const auto inputs = int_layer_inputs({1, random_between(3, 9), random_between(3, 9), depth},
                                         {21, taps, taps, depth});
    for (uint8_t& x : inputs[0].bytes()) {
      x = static_cast<uint8_t>(INT8_MIN + kEdge + (random_between(0, 50 * trial + 1) == 0 ? 1 : 0));
    }
    for (uint8_t& w : inputs[1].bytes()) w = random_between(0, 3) == 0 ? w : 0x80;
    // The bias cancels most of the sum, so that a small error shows.
    const int64_t terms = taps * taps * depth;
    for (int64_t o = 0; o < 21; ++o) {
      const int8_t* weights = inputs[1].view().data<int8_t>() + o * terms;
      inputs[2].view().data<int32_t>()[o] = -kEdge * std::accumulate(weights, weights + terms, 0);
      inputs[3].view().data<int32_t>()[o] = 1 << 30;
      inputs[4].view().data<int8_t>()[o] = 35;
    }
    check_kernel(ops::IntConv2d{{INT8_MIN}}, inputs, 0);
  }
}

TEST(IntConv, InputsAfterReluOfAnySize) {
  for (int checked = 0; checked < 12;) {
    const auto inputs =
        int_layer_inputs({2, 7, 9, 48}, {38, random_between(1, 3), random_between(1, 3), 24});
    const ops::IntConv2d op{{random_between(INT8_MIN, -100), random_int_output()},
                            {random_sliding(), 2}};
    if (!accepts(op, inputs)) continue;
    check_kernel(op, inputs, 0);
    ++checked;
  }
}

TEST(IntLinear, AnyRank) {
  for (const Shape& shape : {Shape{37}, Shape{1, 37}, Shape{131, 37}, Shape{2, 3, 5, 37}}) {
    check_kernel(ops::IntLinear{{random_zero(), random_int_output()}},
                 int_layer_inputs(shape, {45, 37}), 0);
  }
}

// A factor below a quarter needs no lift, so whole and half panels take the shortest way to bytes.
TEST(IntLinear, RoundsAndSaturatesWithoutLifts) {
  constexpr int64_t kChannelCount = 24;
  for (int64_t shift = 33; shift <= Rescale::kMaxShift; ++shift) {
    const Rescale rescale{random_between(1 << 30, Rescale::kMaxMultiplier), shift};
    const auto bias = generated<int32_t>(DType::kInt32, kChannelCount, [&](int64_t /*output*/) {
      const int64_t level = random_choice<int64_t>({random_zero(), -257, -256, 255, 256, 9999});
      const double tie = (static_cast<double>(level) + 0.5) / rescale.factor();
      return static_cast<int64_t>(std::clamp<double>(tie, INT32_MIN + 4, INT32_MAX - 4));
    });
    const TestTensor ones(DType::kInt8, {kChannelCount, 1});
    std::ranges::fill(ones.bytes(), 1);
    const TestTensor steps(DType::kInt8, {9, 1});
    std::iota(steps.bytes().begin(), steps.bytes().end(), static_cast<uint8_t>(-4));
    const int64_t zero = random_choice<int64_t>({INT8_MIN, INT8_MAX, random_zero()});
    check_kernel(ops::IntLinear{{0, {zero}}},
                 int_layer_inputs(steps, ones, bias, std::vector(kChannelCount, rescale)), 0);
  }
}

// With weights of one, the inputs step each sum across the points at which it rounds.
TEST(IntLinear, AnyMultiplierAndShift) {
  constexpr int64_t kChannelCount = 61;
  for (int trial = 0; trial < 12; ++trial) {
    std::vector<Rescale> rescales;
    for (int64_t shift = Rescale::kMinShift; shift <= Rescale::kMaxShift; ++shift) {
      const int64_t top = Rescale::kMaxMultiplier >> random_choice({0, 0, 7, 20, 31});
      rescales.push_back({random_choice({top, (top + 1) / 2, random_between(0, top)}), shift});
    }
    const auto bias = generated<int32_t>(DType::kInt32, kChannelCount, [&](int64_t o) {
      const double tie =
          (static_cast<double>(random_zero()) + 0.5) / std::max(rescales[o].factor(), 1e-30);
      return trial == 0 ? INT32_MAX
                        : static_cast<int64_t>(std::clamp<double>(tie, INT32_MIN, INT32_MAX));
    });
    const TestTensor ones(DType::kInt8, {kChannelCount, 1});
    std::ranges::fill(ones.bytes(), 1);
    const TestTensor steps(DType::kInt8, {9, 1});
    std::iota(steps.bytes().begin(), steps.bytes().end(), static_cast<uint8_t>(-4));
    check_kernel(ops::IntLinear{}, int_layer_inputs(steps, ones, bias, rescales), 0);
  }
}

TEST(IntElementwise, PairsBroadcast) {
  for (int trial = 0; trial < 60; ++trial) {
    const Shape shape{random_between(1, 3), random_between(1, 9),
                      random_choice<int64_t>({1, 3, 16, 37})};
    std::vector<TestTensor> inputs;
    for (Shape each : {shape, shape}) {
      for (int64_t& size : each) size = random_between(0, 3) == 0 ? 1 : size;
      inputs.push_back(random_chars(each));
    }
    const int64_t most = ops::kMaxTermWeight >> trial % 15;
    check_kernel(ops::IntAdd{{},
                             {random_zero(), random_zero()},
                             {random_between(0, most), random_between(-most, most)},
                             std::max(16 - trial % 17, 0),
                             random_int_output()},
                 inputs, 0);
    check_kernel(ops::IntMul{{},
                             {random_zero(), random_zero()},
                             Rescale::of(1.3 / (1 << trial % 12)),
                             random_int_output()},
                 inputs, 0);
  }
}

TEST(IntElementwise, AShortRowForEveryPixel) {
  for (const int64_t channels : {2, 3, 7}) {
    std::vector inputs{random_chars({1, 31, 29, channels}), random_chars({1, 1, 1, channels})};
    for (int order = 0; order < 2; ++order, std::swap(inputs[0], inputs[1])) {
      check_kernel(
          ops::IntAdd{{}, {random_zero(), random_zero()}, {900, -300}, 10, random_int_output()},
          inputs, 0);
      check_kernel(
          ops::IntMul{{}, {random_zero(), random_zero()}, Rescale::of(0.01), random_int_output()},
          inputs, 0);
    }
  }
}

TEST(IntElementwise, PReluAndTables) {
  for (const int64_t channels : {1, 3, 16, 37, 301}) {
    const TestTensor input = random_chars({2, 17, channels});
    const auto slopes = generated<int32_t>(DType::kInt32, channels, [](int64_t) {
      return random_between(-ops::kMaxTermWeight, ops::kMaxTermWeight);
    });
    check_kernel(ops::IntPRelu{random_zero(), random_between(0, ops::kMaxTermWeight), 15,
                               random_int_output()},
                 {input, slopes}, 0);
    check_kernel(ops::IntTable{}, {input, random_chars({ops::IntTable::kEntries})}, 0);
  }
}

TEST(IntElementwise, QuantizingRoundsTiesToEvenAndSaturates) {
  std::vector<float> values{NAN, INFINITY, -INFINITY, 1e30F, -0.0F};
  for (int step = -1100; step <= 1100; ++step) values.push_back(static_cast<float>(step) / 16);
  for (const DType dtype : {DType::kInt8, DType::kUint8}) {
    for (const float scale : {0.25F, 0.37F}) {
      const TestTensor zero = TestTensor::random(dtype, {1});
      const TestTensor scales = TestTensor::floats({scale});
      check_kernel(ops::Quantize{}, {TestTensor::floats(values), scales, zero}, 0);
      check_kernel(ops::Dequantize{}, {TestTensor::random(dtype, {3, 333}), scales, zero}, 0);
    }
  }
}

TEST(IntPool, AnyGeometry) {
  for (int checked = 0; checked < 50;) {
    const ops::Pool2d pool{random_sliding(), random_pair(1, 4), random_between(0, 1) == 1};
    const TestTensor image = random_chars({random_between(1, 2), random_between(1, 11),
                                           random_between(1, 11), random_between(1, 35)});
    if (!accepts(ops::MaxPool2d{pool}, {image})) continue;
    const ops::IntAverage average{random_zero(), random_choice({1.0F, 0.7F, 2.3F}),
                                  random_int_output()};
    check_kernel(ops::MaxPool2d{pool}, {image}, 0);
    check_kernel(ops::IntAvgPool2d{{pool, checked % 2 == 0}, average}, {image}, 0);
    check_kernel(ops::IntMean{average}, {image}, 0);
    ++checked;
  }
}

TEST(IntUpsample, AnyFactors) {
  for (int trial = 0; trial < 24; ++trial) {
    const TestTensor image = random_chars(
        {random_between(1, 2), random_between(1, 5), random_between(1, 5), random_between(1, 35)});
    check_kernel(ops::IntUpsample{random_pair(1, 5), trial % 3 > 0}, {image}, 0);
  }
  for (const bool bilinear : {false, true}) {
    check_kernel(ops::IntUpsample{{2, 3}, bilinear}, {random_chars({1, 2, 401, 3})}, 0);
  }
  constexpr int64_t kMost = ops::IntUpsample::kMaxFactor;
  check_kernel(ops::IntUpsample{{kMost, kMost}, true}, {random_chars({1, 2, 2, 1})}, 0);
}

}  // namespace
}  // namespace lutra::test
