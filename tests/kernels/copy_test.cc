#include "runtime/ops/movement.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/shape.h"
#include "tests/support/kernel_check.h"

namespace lutra::test {
namespace {

DType random_dtype() {
  return random_choice(
      {DType::kFloat32, DType::kFloat32, DType::kUint8, DType::kFloat16, DType::kInt64});
}

Shape random_shape(int64_t rank) {
  Shape shape = filled_dims(rank, 1);
  for (int64_t& size : shape) size = random_choice<int64_t>({1, 2, 3, 4, 7, rank > 3 ? 9 : 21});
  return shape;
}

TEST(Copy, AnyTranspose) {
  for (int trial = 0; trial < 100; ++trial) {
    Dims axes = axis_range(0, random_between(0, 5));
    std::ranges::shuffle(axes, random_engine());
    check_kernel(ops::Transpose{axes},
                 {TestTensor::random(random_dtype(), random_shape(axes.rank()))}, 0);
  }
}

TEST(Copy, BetweenPlanesAndPixels) {
  for (const int64_t channels : {1, 2, 3, 4, 5, 70}) {
    check_kernel(ops::Transpose{{0, 2, 3, 1}}, {TestTensor::random({1, channels, 23, 67})}, 0);
    check_kernel(ops::Transpose{{0, 3, 1, 2}}, {TestTensor::random({1, 23, 67, channels})}, 0);
  }
}

TEST(Copy, SliceForwardsAndBackwards) {
  for (int trial = 0; trial < 80; ++trial) {
    const auto bounds = [] {
      return TestTensor::integers({random_between(-9, 22), random_between(-9, 22)});
    };
    const auto step = [] { return random_choice<int64_t>({1, 1, 2, -1, -3}); };
    check_kernel(ops::Slice{{2, trial % 2}},
                 {TestTensor::random(random_dtype(), random_shape(3)), bounds(), bounds(),
                  TestTensor::integers({step(), step()})},
                 0);
  }
}

TEST(Copy, ExpandAndReshape) {
  const TestTensor input = TestTensor::random({3, 1, 5, 1});
  check_kernel(ops::Expand{}, {input, TestTensor::integers({2, 1, 7, 5, 33})}, 0);
  check_kernel(ops::Reshape{}, {input, TestTensor::integers({5, -1})}, 0);
  check_kernel(ops::Squeeze{{1}}, {input}, 0);
  check_kernel(ops::Unsqueeze{{0, 5}}, {input}, 0);
}

TEST(Copy, ConcatWithEmptyParts) {
  for (int trial = 0; trial < 40; ++trial) {
    Shape shape = random_shape(random_between(1, 4));
    const int64_t axis = random_between(0, shape.rank() - 1);
    const DType dtype = random_dtype();
    std::vector<TestTensor> parts;
    for (const int64_t size : {random_between(1, 9), int64_t{0}, random_between(0, 9)}) {
      shape[axis] = size;
      parts.push_back(TestTensor::random(dtype, shape));
    }
    check_kernel(ops::Concat{axis}, parts, 0);
  }
}

TEST(Copy, DepthToSpace) {
  for (int trial = 0; trial < 40; ++trial) {
    const ops::DepthToSpace op{random_between(1, 3), trial % 2 == 0};
    Shape shape = random_shape(4);
    shape[kChannels] *= op.block * op.block;
    check_kernel(op, {TestTensor::random(random_dtype(), shape)}, 0);
  }
}

TEST(Copy, SpaceToDepth) {
  for (int trial = 0; trial < 40; ++trial) {
    const ops::SpaceToDepth op{random_between(1, 3), trial % 2 == 0};
    Shape shape = random_shape(4);
    for (const int axis : {kHeight, kWidth}) shape[axis] *= op.block;
    const TestTensor input = TestTensor::random(random_dtype(), shape);
    check_kernel(op, {input}, 0);
    const TestTensor deep = run_kernel(Isa::kReference, op, {input});
    EXPECT_TRUE(matches(
        run_kernel(Isa::kReference, ops::DepthToSpace{op.block, op.channel_major}, {deep}).view(),
        input.view(), 0));
  }
}

TEST(Pad, EveryModeWithLongAndNegativePads) {
  for (int checked = 0; checked < 120;) {
    const Shape shape = random_shape(random_choice<int64_t>({1, 2, 4, 4}));
    const ops::Pad op{axis_range(0, shape.rank()), static_cast<ops::PadMode>(checked % 4)};
    std::vector<int64_t> pads(size_t{2} * shape.rank());
    for (int64_t& pad : pads) pad = random_choice<int64_t>({0, 0, 0, 0, 1, 2, 5, -1});
    const DType dtype = random_dtype();
    std::vector inputs{TestTensor::random(dtype, shape), TestTensor::integers(pads)};
    if (checked % 8 == 0) inputs.push_back(TestTensor::random(dtype, {}));
    if (!accepts(op, inputs)) continue;
    check_kernel(op, inputs, 0);
    ++checked;
  }
}

}  // namespace
}  // namespace lutra::test
