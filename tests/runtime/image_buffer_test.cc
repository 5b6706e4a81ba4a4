// When a run maps an app's own kind of ImageBuffer, and when it lets go.
#include "tests/backends/picture_programs.h"
#include "tests/support/allocations.h"
#include "tests/support/test_image.h"

namespace lutra::test {
namespace {

class CountingBuffer final : public ImageBuffer {
 public:
  CountingBuffer() : ImageBuffer(PixelFormat::kRgba, 9, 7) {}

  TestImage pixels{7, 9};
  std::function<Result<Planes>()> on_map = [this] { return pixels.frame().planes; };
  int reads = 0;
  int draws = 0;
  int ends = 0;

 private:
  Result<Planes> map(bool writes) override {
    ++(writes ? draws : reads);
    return on_map();
  }
  Status end_run() override {
    ++ends;
    return {};
  }
};

class ImageBuffers : public testing::Test {
 protected:
  Status draw(Executor& with) { return with.run({input.image()}, {output.frame()}).error(); }

  Program program = network_and_table();
  Executor executor = or_refuse(Executor::create(program, {}));
  CountingBuffer input;
  CountingBuffer output;
};

TEST_F(ImageBuffers, EachRunMapsThemOnceAndAllocatesNothing) {
  ASSERT_TRUE(draw(executor));
  EXPECT_EQ(count_allocations([&] { ASSERT_TRUE(draw(executor)); }), 0);
  EXPECT_EQ(distance_from_cpu(program, input.pixels.image(), output.pixels.image()), 0);
  EXPECT_EQ((std::array{input.reads, input.draws, input.ends}), (std::array{2, 0, 2}));
  EXPECT_EQ((std::array{output.reads, output.draws, output.ends}), (std::array{0, 2, 2}));
}

TEST_F(ImageBuffers, AFailureNamesItsCauseAndStillEndsTheRun) {
  input.on_map = [] { return Status(ErrorCode::kIo, "the camera has gone"); };
  EXPECT_THAT(draw(executor).message(),
              testing::HasSubstr("cannot be mapped: the camera has gone"));
  input.on_map = [] { return ImageBuffer::Planes{}; };
  EXPECT_THAT(draw(executor).message(), testing::HasSubstr("the plane has"));
  Image wider = input.image();
  wider.width = 99;
  EXPECT_THAT(error_of(executor.run({wider}, {output.frame()})),
              testing::HasSubstr("not that of its buffer"));
  EXPECT_EQ((std::array{input.ends, output.ends, output.draws}), (std::array{3, 3, 0}));
}

TEST_F(ImageBuffers, ASecondRunCannotHaveThem) {
  Executor other = or_refuse(Executor::create(program, {}));
  input.on_map = [&] {
    EXPECT_EQ(draw(other).code(), ErrorCode::kBusy);
    return input.pixels.frame().planes;
  };
  EXPECT_TRUE(draw(executor));
  EXPECT_EQ((std::array{input.reads, input.ends}), (std::array{1, 1}));
}

TEST_F(ImageBuffers, OnlyAnExecutorTakesThem) {
  EXPECT_THAT(error_of(ColorTable::fit(input.image(), output.image())),
              testing::HasSubstr("only an executor"));
}

}  // namespace
}  // namespace lutra::test
