// Pixel buffers, in and out.
#include <deque>

#include "tests/apple/fake_pixel_buffer.h"
#include "tests/apple/support.h"

namespace lutra::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

class Images : public Wrapper {
 protected:
  LutraImage* image(FakePixelBuffer& buffer, LutraOrientation orientation = LutraOrientationUp,
                    CGRect crop = {}) {
    return [[[LutraImage alloc] initWithPixelBuffer:buffer.ref()
                                        orientation:orientation
                                               crop:crop
                                              error:&error] autorelease];
  }

  /// Through a table that changes nothing.
  NSArray* copy(LutraImage* picture, id frame) {
    NSData* cube = [@"LUT_3D_SIZE 2\n0 0 0\n1 0 0\n0 1 0\n1 1 0\n0 0 1\n1 0 1\n0 1 1\n1 1 1\n"
        dataUsingEncoding:NSUTF8StringEncoding];
    LutraProgram* program = [[[LutraProgram alloc] initWithCubeData:cube
                                                        tetrahedral:NO
                                                              error:&error] autorelease];
    return [executor_for(program) runWithInputs:@[ picture ] frames:@[ frame ] error:&error];
  }

  FakePixelBuffer& buffer(OSType format, size_t width, size_t height) {
    return buffers_.emplace_back(format, width, height);
  }

  ~Images() override {
    drain();
    for (const FakePixelBuffer& each : buffers_) {
      EXPECT_THAT((std::array<int, 3>{each.references, each.read_locks, each.write_locks}),
                  ElementsAre(0, 0, 0));
    }
    EXPECT_EQ(FakePixelBuffer::copied_attachments(), 0);
  }

 private:
  std::deque<FakePixelBuffer> buffers_;
};

TEST_F(Images, AreCroppedTurnedAndDrawnInPlace) {
  FakePixelBuffer& camera = buffer(kCVPixelFormatType_32BGRA, 7, 5);
  for (size_t row = 0; row < 5; ++row) {
    for (size_t byte = 0; byte < 28; ++byte) camera.at(0, row, byte) = row * 40 + byte;
  }
  LutraImage* picture = image(camera, LutraOrientationRight, {{1, 2}, {5, 3}});
  EXPECT_THAT((std::array{picture.width, picture.height}), ElementsAre(3, 5));
  FakePixelBuffer& screen = buffer(kCVPixelFormatType_32RGBA, 3, 5);
  LutraTensor* drawn = [copy(picture, image(screen)) firstObject];
  EXPECT_TRUE(drawn.dataType == LutraDataTypeImage && drawn.data == nil);

  const CGAffineTransform map = picture.toStored;
  for (size_t row = 0; row < 5; ++row) {
    for (size_t col = 0; col < 3; ++col) {
      const size_t stored_row = 4 - col;
      const size_t stored_col = 1 + row;
      for (size_t channel = 0; channel < 3; ++channel) {
        EXPECT_EQ(screen.at(0, row, 4 * col + channel),
                  camera.at(0, stored_row, 4 * stored_col + 2 - channel));
      }
      EXPECT_EQ(map.a * (col + 0.5) + map.c * (row + 0.5) + map.tx, stored_col + 0.5);
      EXPECT_EQ(map.b * (col + 0.5) + map.d * (row + 0.5) + map.ty, stored_row + 0.5);
    }
    EXPECT_EQ(screen.at(0, row, 12), 0xEE);
  }
  EXPECT_THAT((std::array<int, 2>{camera.times_written, screen.times_written}), ElementsAre(0, 1));
}

TEST_F(Images, AreDecodedByTheirRangeAndMatrix) {
  struct Case {
    OSType format;
    CFStringRef matrix;
    double red_weight;
    double blue_weight;
  };
  for (const auto [format, matrix, red_weight, blue_weight] :
       {Case{kCVPixelFormatType_420YpCbCr8BiPlanarFullRange, nullptr, 0.299, 0.114},
        {kCVPixelFormatType_420YpCbCr8BiPlanarVideoRange, kCVImageBufferYCbCrMatrix_ITU_R_601_4,
         0.299, 0.114},
        {kCVPixelFormatType_420YpCbCr8BiPlanarFullRange, kCVImageBufferYCbCrMatrix_ITU_R_709_2,
         0.2126, 0.0722},
        {kCVPixelFormatType_420YpCbCr8BiPlanarVideoRange, kCVImageBufferYCbCrMatrix_ITU_R_709_2,
         0.2126, 0.0722}}) {
    FakePixelBuffer& camera = buffer(format, 5, 3);
    camera.attachments[kCVImageBufferYCbCrMatrixKey] = matrix;
    camera.at(0, 2, 4) = 90;
    camera.at(1, 1, 4) = 100;
    camera.at(1, 1, 5) = 190;
    FakePixelBuffer& screen = buffer(kCVPixelFormatType_32RGBA, 5, 3);
    ASSERT_TRUE(copy(image(camera), image(screen)) != nil) << text([error localizedDescription]);

    const bool is_full = format == kCVPixelFormatType_420YpCbCr8BiPlanarFullRange;
    const double luma = is_full ? 90 : (90 - 16) * 255.0 / 219;
    const double chroma = is_full ? 2 : 2 * 255.0 / 224;
    EXPECT_NEAR(screen.at(0, 2, 16), luma + chroma * (1 - red_weight) * (190 - 128), 1);
    EXPECT_NEAR(screen.at(0, 2, 18), luma + chroma * (1 - blue_weight) * (100 - 128), 1);
  }
}

TEST_F(Images, NameTheMatrixThatTheyAreDrawnIn) {
  FakePixelBuffer& camera = buffer(kCVPixelFormatType_420YpCbCr8BiPlanarFullRange, 4, 4);
  FakePixelBuffer& untagged = buffer(kCVPixelFormatType_420YpCbCr8BiPlanarVideoRange, 4, 4);
  FakePixelBuffer& tagged = buffer(kCVPixelFormatType_420YpCbCr8BiPlanarVideoRange, 4, 4);
  tagged.attachments[kCVImageBufferYCbCrMatrixKey] = kCVImageBufferYCbCrMatrix_ITU_R_709_2;
  ASSERT_TRUE(copy(image(camera), image(untagged)) != nil);
  ASSERT_TRUE(copy(image(camera), image(tagged)) != nil);
  EXPECT_EQ(camera.attachments[kCVImageBufferYCbCrMatrixKey], nullptr);
  EXPECT_EQ(untagged.attachments[kCVImageBufferYCbCrMatrixKey],
            kCVImageBufferYCbCrMatrix_ITU_R_601_4);
  EXPECT_EQ(tagged.attachments[kCVImageBufferYCbCrMatrixKey],
            kCVImageBufferYCbCrMatrix_ITU_R_709_2);
}

// The standards' matrices make sRGB's 200, 100, 50 Display P3's 187, 105, 62.
TEST_F(Images, KeepDisplayP3UnlessTheFrameNamesAnotherSpace) {
  FakePixelBuffer& photo = buffer(kCVPixelFormatType_32BGRA, 1, 1);
  photo.attachments[kCVImageBufferColorPrimariesKey] = kCVImageBufferColorPrimaries_P3_D65;
  std::ranges::copy(std::array{62, 105, 187, 255}, &photo.at(0, 0, 0));
  FakePixelBuffer& fresh = buffer(kCVPixelFormatType_32RGBA, 1, 1);
  ASSERT_TRUE(copy(image(photo), image(fresh)) != nil);
  EXPECT_THAT(std::span(&fresh.at(0, 0, 0), 4), ElementsAre(187, 105, 62, 255));
  EXPECT_EQ(fresh.attachments[kCVImageBufferColorPrimariesKey],
            kCVImageBufferColorPrimaries_P3_D65);

  FakePixelBuffer& screen = buffer(kCVPixelFormatType_32RGBA, 1, 1);
  LutraImage* srgb = [[[LutraImage alloc] initWithImage:image(screen)
                                             colorSpace:@"srgb"
                                                dithers:NO
                                                  error:&error] autorelease];
  ASSERT_TRUE(copy(image(photo), srgb) != nil);
  for (const auto& [byte, level] : {std::pair(0, 200), {1, 100}, {2, 50}})
    EXPECT_NEAR(screen.at(0, 0, byte), level, 1);
}

TEST_F(Images, LoseTheirPremultiplication) {
  FakePixelBuffer& layer = buffer(kCVPixelFormatType_32BGRA, 1, 1);
  layer.attachments[kCVImageBufferAlphaChannelModeKey] =
      kCVImageBufferAlphaChannelMode_PremultipliedAlpha;
  std::ranges::copy(std::array{0, 20, 100, 100}, &layer.at(0, 0, 0));
  FakePixelBuffer& straight = buffer(kCVPixelFormatType_32RGBA, 1, 1);
  ASSERT_TRUE(copy(image(layer), image(straight)) != nil);
  EXPECT_THAT(std::span(&straight.at(0, 0, 0), 4), ElementsAre(255, 51, 0, 100));
}

TEST_F(Images, StayTenBitHlgOrAreToneMappedIntoBytes) {
  FakePixelBuffer& camera = buffer(kCVPixelFormatType_420YpCbCr10BiPlanarVideoRange, 3, 3);
  camera.attachments = {
      {kCVImageBufferYCbCrMatrixKey, kCVImageBufferYCbCrMatrix_ITU_R_2020},
      {kCVImageBufferColorPrimariesKey, kCVImageBufferColorPrimaries_ITU_R_2020},
      {kCVImageBufferTransferFunctionKey, kCVImageBufferTransferFunction_ITU_R_2100_HLG},
      {kCVImageBufferChromaLocationTopFieldKey, kCVImageBufferChromaLocation_Left}};
  // HLG's reference white is 75% of the range, with neutral chroma.
  for (const auto& [plane, code] : {std::pair(0, 721), {1, 512}}) {
    std::vector<uint8_t>& bytes = camera.planes[plane].bytes;
    for (size_t at = 0; at < bytes.size(); ++at) bytes[at] = (code << 6) >> (at % 2 * 8);
  }
  FakePixelBuffer& video = buffer(kCVPixelFormatType_420YpCbCr10BiPlanarVideoRange, 3, 3);
  ASSERT_TRUE(copy(image(camera), image(video)) != nil) << text([error localizedDescription]);
  EXPECT_EQ(video.at(0, 2, 5) << 2 | video.at(0, 2, 4) >> 6, 721);
  for (const auto& [key, value] : camera.attachments) EXPECT_EQ(video.attachments[key], value);

  // BT.2446 shows that white at 90.7 of 118.4 cd/m2, which in sRGB is 227.
  FakePixelBuffer& screen = buffer(kCVPixelFormatType_32RGBA, 3, 3);
  ASSERT_TRUE(copy(image(camera), image(screen)) != nil);
  EXPECT_THAT(std::span(&screen.at(0, 2, 8), 4), ElementsAre(227, 227, 227, 255));
}

TEST_F(Images, GoThroughATrainedModel) {
  FakePixelBuffer& grey = buffer(kCVPixelFormatType_OneComponent8, 9, 6);
  std::ranges::fill(grey.planes[0].bytes, 120);
  LutraExecutor* executor = executor_for(load("enlarge_picture.lutra"));
  NSArray* shape = [[[executor prepareWithInputs:@[ image(grey) ] error:&error] firstObject] shape];
  EXPECT_TRUE([shape isEqual:numbers({{12, 18}})]);
  FakePixelBuffer& video = buffer(kCVPixelFormatType_420YpCbCr8BiPlanarFullRange, 18, 12);
  ASSERT_TRUE([executor runWithInputs:@[ image(grey) ] frames:@[ image(video) ]
                                error:&error] != nil);
  EXPECT_THAT((std::array<double, 3>{1.0 * video.at(0, 6, 9), 1.0 * video.at(1, 3, 8),
                                     1.0 * video.at(1, 3, 9)}),
              ElementsAre(DoubleNear(120, 3), DoubleNear(128, 3), DoubleNear(128, 3)));
  EXPECT_EQ([executor toPictureOfInput:0 error:&error].a, 1);
  [executor toPictureOfInput:1 error:&error];
  expect_error(nil, LutraErrorInvalidArgument, "input");
}

TEST_F(Images, AreRefusedWithTheCause) {
  FakePixelBuffer& plain = buffer(kCVPixelFormatType_32BGRA, 4, 4);
  expect_error(image(buffer(32, 4, 4)), LutraErrorUnsupported, "must be 32BGRA");
  FakePixelBuffer& wide = buffer(kCVPixelFormatType_420YpCbCr8BiPlanarVideoRange, 4, 4);
  wide.attachments[kCVImageBufferTransferFunctionKey] = kCVImageBufferYCbCrMatrix_ITU_R_2020;
  expect_error(image(wide), LutraErrorUnsupported, "transfer function");
  expect_error([[LutraImage alloc] initWithImage:image(plain)
                                      colorSpace:@"adobe"
                                         dithers:NO
                                           error:&error],
               LutraErrorInvalidArgument, "'adobe' is unknown");
  expect_error(image(plain, LutraOrientation{}), LutraErrorInvalidArgument, "orientation");
  for (const CGRect crop :
       {CGRect{{3, 0}, {2, 2}}, {{0.5, 0}, {2, 2}}, {{0, -1}, {2, 2}}, {{0, 0}, {NAN, 1}}}) {
    expect_error(image(plain, LutraOrientationUp, crop), LutraErrorInvalidArgument, "crop");
  }

  expect_error(copy(image(plain), image(buffer(kCVPixelFormatType_32BGRA, 4, 5))),
               LutraErrorInvalidArgument, "frame");
  expect_error(copy(image(plain), @"text"), LutraErrorInvalidArgument, "not a LutraImage");
  FakePixelBuffer& locked = buffer(kCVPixelFormatType_32BGRA, 4, 4);
  locked.refuses_locks = true;
  expect_error(copy(image(plain), image(locked)), LutraErrorInvalidArgument, "cannot lock");
}

}  // namespace
}  // namespace lutra::test
