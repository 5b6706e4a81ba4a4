// How values cross into and out of Core ML, on a fake framework.
#include <numeric>

#include "runtime/kernel/strided_copy.h"
#include "runtime/ops/image.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/movement.h"
#include "tests/backends/fake_core_ml.h"

namespace lutra::test {
namespace {

using testing::HasSubstr;

class CoreMlBorder : public CoreMlTest {
 protected:
  Executor start(const Model& m) const {
    return executor_of(with_payload(m), coreml::make_backend(fake, options));
  }

  /// The fake hands back what it is given, and keeps a dense copy of that.
  void echo() {
    fake->model = [this](std::span<const TensorView> arrays) {
      seen = TestTensor::copy_of(arrays[0]);
      ThreadPool this_thread;
      strided_copy(arrays[0], arrays[1], this_thread);
    };
  }

  std::vector<float> seen_floats() const {
    const TestTensor floats =
        seen->view().dtype == DType::kFloat16 ? seen->in_other_precision() : *seen;
    return {floats.values().begin(), floats.values().end()};
  }

  /// The CPU would reverse the rows.
  static Model flip(const Shape& shape, DType dtype) {
    Model m;
    const auto list = [&](int64_t number) { return m.integers({number}); };
    m.output("y", m.add(ops::Slice{{0}},
                        {m.input("x", shape, dtype), list(-1), list(INT64_MIN), list(-1)}));
    return m;
  }

  std::optional<TestTensor> seen;
};

TEST_F(CoreMlBorder, AnImageIsPlanarAndInThePayloadsPrecision) {
  Model m;
  m.output("y", m.conv(m.input("x", {1, 2, 2, 3}), 3, 1));
  const TestTensor x(DType::kFloat32, {1, 2, 2, 3});
  std::iota(x.values().begin(), x.values().end(), 0);
  echo();
  for (const auto& [halves, surfaces] : {std::pair(false, true), {true, true}, {true, false}}) {
    settings.allows_low_precision = halves;
    fake->has_surfaces = surfaces;
    Executor executor = start(m);
    EXPECT_TRUE(all_match(run(executor, {x}), {x}, 0));
    EXPECT_EQ(seen->shape(), Shape({1, 3, 2, 2}));
    EXPECT_EQ(seen->view().dtype, halves ? DType::kFloat16 : DType::kFloat32);
    EXPECT_THAT(seen_floats(), testing::ElementsAre(0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11));
    // An array on a surface has no buffer of its own.
    for (const auto& [name, buffer] : fake->features)
      EXPECT_EQ(buffer == nullptr, halves && surfaces);
    EXPECT_EQ(fake->settings.allows_low_precision, halves);
    EXPECT_FALSE(fake->settings.has_flexible_shapes);
  }
}

class FakePixelBuffer final : public ImageBuffer {
 public:
  FakePixelBuffer() : ImageBuffer(PixelFormat::kBgra, 6, 6) {}
  void* native(std::string_view kind) override {
    return kind == coreml::kPixelBufferKind ? bytes.data() : nullptr;
  }

  std::array<uint8_t, size_t{4} * 6 * 6> bytes{};
  int locks = 0;

 private:
  Result<Planes> map(bool /*writes*/) override {
    ++locks;
    return MutableImage::bgra(bytes, 6, 6).planes;
  }
  Status end_run() override { return {}; }
};

TEST_F(CoreMlBorder, AnUprightPixelBufferCrossesUnlockedAndAnyOtherGoesToTheCpu) {
  Model m;
  const ValueId x = m.add(ops::ReadImage{}, {m.input("x", {6, 6}, DType::kImage)});
  m.output("y", m.add(ops::WriteImage{}, {m.conv(x, 3, 3)}));
  settings.takes_pixel_buffers = true;
  fake->model = [](std::span<const TensorView>) {};
  Executor executor = start(m);
  FakePixelBuffer camera;
  FakePixelBuffer screen;
  ASSERT_TRUE(executor.run({camera.image()}, {screen.frame()}));
  EXPECT_THAT(fake->features, testing::ElementsAre(testing::Pair("x", camera.bytes.data()),
                                                   testing::Pair("y", screen.bytes.data())));
  EXPECT_EQ(camera.locks + screen.locks, 0);

  ASSERT_TRUE(executor.run({camera.image().rotated(90)}, {screen.frame()}));
  EXPECT_THAT(or_refuse(executor.placement())[0].reason, HasSubstr("upright 32BGRA"));
  EXPECT_EQ(camera.locks + screen.locks, 2);
  EXPECT_EQ(screen.bytes[3], 255);
}

TEST_F(CoreMlBorder, BytesAndBooleansCrossAsFloatsWithAtMostFiveAxes) {
  echo();
  const std::tuple<DType, std::vector<float>, uint8_t> cases[] = {
      {DType::kInt8, {0, -56}, 200}, {DType::kUint8, {0, 200}, 200}, {DType::kBool, {0, 1}, 1}};
  for (const bool halves : {false, true}) {
    settings.allows_low_precision = halves;
    for (const auto& [dtype, floats, returned] : cases) {
      const TestTensor x(dtype, {2, 1, 1, 1, 1, 1, 1});
      std::ranges::copy(std::array<uint8_t, 2>{0, 200}, x.bytes().begin());
      Executor executor = start(flip(x.shape(), dtype));
      EXPECT_THAT(run(executor, {x})[0].bytes(), testing::ElementsAre(0, returned));
      EXPECT_EQ(seen->shape(), Shape({2, 1, 1, 1, 1}));
      EXPECT_EQ(seen_floats(), floats);
    }
  }
}

TEST_F(CoreMlBorder, AnIntegerBeyond32BitsSendsOneRunToTheCpu) {
  echo();
  Executor executor = start(flip({2}, DType::kInt64));
  for (const int64_t large : {INT32_MAX + int64_t{1}, INT32_MIN - int64_t{1}}) {
    EXPECT_TRUE(all_match(run(executor, {TestTensor::integers({1, large})}),
                          {TestTensor::integers({large, 1})}, 0));
    const TestTensor fitting = TestTensor::integers({INT32_MIN, INT32_MAX});
    EXPECT_TRUE(all_match(run(executor, {fitting}), {fitting}, 0));
    EXPECT_EQ(seen->view().dtype, DType::kInt32);
  }
}

TEST_F(CoreMlBorder, TheAlarmSendsOneRunToTheCpu) {
  Model m;
  m.output("y", m.add(ops::Gather{}, {m.floats({5, 6, 7}), m.input("i", {1}, DType::kInt64)}));
  fake->model = [](std::span<const TensorView> arrays) {
    *arrays[1].data<float>() = 100;
    *arrays[2].data<float>() = *arrays[0].data<int32_t>() > 1 ? 1 : 0;
  };
  Executor executor = start(m);
  const auto look_up = [&](int64_t index) {
    return run(executor, {TestTensor::integers({index})})[0].values()[0];
  };
  EXPECT_EQ(look_up(2), 7);
  EXPECT_EQ(fake->features.back().first, "needs_cpu");
  EXPECT_THAT(error_of(executor.run({TestTensor::integers({3}).operand()})), HasSubstr("gather"));
  EXPECT_EQ(look_up(1), 100);
}

}  // namespace
}  // namespace lutra::test
