// Images as a method's inputs and outputs.
#include "compiler/compile.h"
#include "compiler/passes/attach_images.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/image.h"
#include "runtime/ops/lut.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/shape.h"
#include "tests/support/allocations.h"
#include "tests/support/models.h"
#include "tests/support/tables.h"
#include "tests/support/test_image.h"

namespace lutra::test {
namespace {

using testing::HasSubstr;

compiler::Graph with_images(const Model& model, std::string_view input,
                            std::string_view output = "") {
  compiler::Options options;
  options.image_inputs = {compiler::parse_image_input(input)};
  if (!output.empty()) options.image_outputs = {compiler::parse_image_output(output)};
  return compiler::attach_images(model.finish(), options);
}

/// Like AdaInt: a small copy of the photo decides the table for the whole one.
Model enhancer() {
  using namespace ops;
  Model m;
  const ValueId photo = m.input("photo", {1, 3, kUnknown, kUnknown});
  const ValueId small = m.add(Resize{}, {m.transpose(photo, {0, 2, 3, 1}), m.integers({256, 256})});
  const ValueId strength =
      m.add(ReduceMean{{{0, 1, 2, 3}}}, {m.add(Sigmoid{}, {m.conv(small, 16, 3, 2)})});
  const ValueId table =
      m.add(Mul{}, {m.constant(TestTensor::uniform({1, 3, 33, 33, 33}, 0, 1).operand()), strength});
  const ValueId graded =
      m.add(AdaptiveLut3d{}, {photo, table, m.constant(random_vertices(1, 33).operand())});
  m.output("enhanced", m.add(Clamp{{}, 0, 1}, {graded}));
  return m;
}

Executor enhancing_executor() {
  return or_refuse(
      Executor::create(to_program(compiler::optimize(with_images(enhancer(), "photo", "enhanced"))),
                       {.threads = 2}));
}

TEST(Frames, A4kPhotoIsNeverHeldAsFloats) {
  Executor executor = enhancing_executor();
  const Tensor output = or_refuse(executor.prepare({{DType::kImage, {2160, 3840}}}))[0];
  EXPECT_EQ(output.dtype, DType::kImage);
  EXPECT_EQ(output.shape, (Shape{2160, 3840}));
  EXPECT_LT(or_refuse(executor.memory_use()).arena_bytes, 4 << 20);
}

TEST(Frames, FusingChangesAtMostOneLevel) {
  const compiler::Graph plain = with_images(enhancer(), "photo", "enhanced");
  Executor unfused = or_refuse(Executor::create(to_program(plain)));
  Executor fused = or_refuse(Executor::create(to_program(compiler::optimize(plain))));
  const TestImage source(37, 53);
  const TestImage expected(37, 53);
  const TestImage result(37, 53);
  or_refuse(unfused.run({source.image()}, {expected.frame()}));
  or_refuse(fused.run({source.image()}, {result.frame()}));
  EXPECT_LE(result.distance_to(expected), 1);
}

TEST(Frames, ANewFormatOrOrientationAllocatesNothing) {
  Executor executor = enhancing_executor();
  or_refuse(executor.prepare({{DType::kImage, {23, 41}}}));
  for (int trial = 0; trial < 12; ++trial) {
    const TestImage source = TestImage::random(23, 41);
    const TestImage target = TestImage::random(23, 41);
    EXPECT_EQ(
        count_allocations([&] { or_refuse(executor.run({source.image()}, {target.frame()})); }), 0);
  }
}

TEST(Frames, ACameraPlaneMayEndAtItsLastSample) {
  Executor executor = enhancing_executor();
  const TestTensor luma = TestTensor::random(DType::kUint8, {4 * 48 + 35});
  const TestTensor chroma = TestTensor::random(DType::kUint8, {2 * 48 + 36});
  const TestImage target(5, 35);
  const auto run_with = [&](size_t luma_bytes, size_t chroma_bytes) {
    const Image::Plane y{luma.bytes().last(luma_bytes), 48, 1};
    const Image::Plane u{chroma.bytes().last(chroma_bytes), 48, 2};
    const Image::Plane v{chroma.bytes().first(2 * 48 + 35), 48, 2};
    return error_of(executor.run({Image::yuv420(y, u, v, 35, 5)}, {target.frame()}));
  };
  EXPECT_EQ(run_with(227, 131), "");
  EXPECT_EQ(run_with(226, 131),
            "input 'photo': the Y plane is short: it has 226 bytes, and 5 rows with stride 48 need "
            "227, in format YUV 4:2:0");
  EXPECT_THAT(run_with(227, 130), HasSubstr("the U plane is short: it has 130 bytes"));
}

TEST(Frames, BadDescriptionsAreRefusedByName) {
  Executor executor = enhancing_executor();
  const TestImage source(4, 6);
  const TestImage target(4, 6);
  const Image good = source.image();
  const std::span<const uint8_t> bytes = source.bytes();
  const auto error = [&](const Image& image) {
    return error_of(executor.run({image}, {target.frame()}));
  };
  EXPECT_THAT(error(good.rotated(45)), HasSubstr("not a multiple of 90"));
  EXPECT_THAT(error(good.cropped({1, 0, 6, 4})), HasSubstr("is not inside"));
  EXPECT_THAT(error(good.cropped({INT32_MAX, 0, INT32_MAX, 4})), HasSubstr("is not inside"));
  EXPECT_THAT(error(Image::rgba(bytes, -6, 4)), HasSubstr("-6 pixels wide"));
  EXPECT_THAT(error(Image::rgba(bytes, 6, 4, 23)), HasSubstr("row stride 23"));
  EXPECT_THAT(error(Image::rgba(bytes, 6, 4, -24)), HasSubstr("row stride -24"));
  EXPECT_THAT(error(Image::rgba({}, 6, 4)), HasSubstr("no data"));
  EXPECT_THAT(error(Image::nv12(bytes.first(30), 6, 4)), HasSubstr("U plane is short"));
  EXPECT_THAT(error(Image::i420(bytes, INT32_MAX, INT32_MAX)), HasSubstr("Y plane is short"));
  EXPECT_THAT(error(Image::rgb(bytes, INT32_MAX, 1)), HasSubstr("row stride"));
  EXPECT_THAT(error_of(executor.run({{DType::kImage, {9, 9}, &good}})),
              HasSubstr("its tensor says"));
  EXPECT_THAT(error_of(executor.run({{DType::kImage, {4, 6}}})), HasSubstr("has no data"));
  EXPECT_THAT(error_of(executor.run({good})), HasSubstr("draws 1 image, and was given 0 frames"));
  EXPECT_EQ(error_of(executor.run({good}, {target.frame().rotated(90)})),
            "the frame for 'enhanced': its height and width are [6, 4], expected [4, 6]");
  EXPECT_THAT(error_of(executor.run({good}, {MutableImage::rgba(target.bytes().first(95), 6, 4)})),
              HasSubstr("is short"));
  EXPECT_EQ(error(good), "");
}

TEST(Frames, OnlyImageOperatorsTakeAnImage) {
  Model m;
  const ValueId image = m.input("x", {4, 4}, DType::kImage);
  EXPECT_THROW(m.add(ops::Transpose{{1, 0}}, {image}), Refusal);
  const ValueId drawn = m.add(ops::WriteImage{}, {m.add(ops::ReadImage{}, {image})});
  EXPECT_THROW(m.add(ops::ReadImage{}, {drawn}), Refusal);
  m.output("a", drawn);
  m.output("b", drawn);
  EXPECT_THAT(error_of(load_copy(m.bytes())), HasSubstr("its image is not exactly one output"));
}

/// Where the model sees the picture's white pixels.
Box white_box(const Tensor& grey) {
  Box box{1e9, 1e9, 0, 0};
  for (int64_t at = 0; at < grey.shape.element_count(); ++at) {
    if (static_cast<const float*>(grey.data)[at] < 0.5F) continue;
    const auto [y, x] = std::div(at, grey.shape[3]);
    box = {std::min<float>(box.left, x), std::min<float>(box.top, y),
           std::max<float>(box.right, x + 1), std::max<float>(box.bottom, y + 1)};
  }
  return box;
}

TEST(Frames, ABoxMapsBackToTheStoredPixels) {
  const TestImage source = TestImage::rgba(60, 90, [](int64_t x, int64_t y) {
    const int64_t level = x >= 36 && x < 50 && y >= 24 && y < 33 ? 255 : 0;
    return std::array<int64_t, 4>{level, level, level, 255};
  });
  Model m;
  m.output("y", m.add(ops::Relu{}, {m.input("x", {1, 1, 200, 160})}));
  for (const char* options : {"x", "x:fit=crop", "x:fit=letterbox", "x:shorter=230"}) {
    Executor executor = or_refuse(Executor::create(to_program(with_images(m, options))));
    EXPECT_THAT(error_of(executor.to_picture()), HasSubstr("only after a run"));
    for (uint8_t number = 1; number <= 8; ++number) {
      SCOPED_TRACE(join_text(options, ", orientation ", number));
      const Image image = source.image().cropped({5, 2, 80, 51}).oriented(Orientation{number});
      const Box seen = white_box(or_refuse(executor.run({image}))[0]);
      const Box box = or_refuse(executor.to_picture()).then(image.to_stored()).map_box(seen);
      EXPECT_THAT(
          (std::array{box.left, box.top, box.right, box.bottom}),
          testing::Pointwise(testing::FloatNear(0.3F), std::array{36.0F, 24.0F, 50.0F, 33.0F}));
    }
  }
}

TEST(Frames, AModelsOwnResizeLeavesItsCoordinatesAlone) {
  Executor executor = enhancing_executor();
  or_refuse(executor.prepare({{DType::kImage, {30, 50}}}));
  EXPECT_EQ(or_refuse(executor.to_picture()).map({7, 9}).x, 7);
  EXPECT_EQ(error_of(executor.to_picture(1)), "input 1 is not an image");
}

}  // namespace
}  // namespace lutra::test
