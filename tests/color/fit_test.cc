#include <cmath>

#include "tests/support/models.h"
#include "tests/support/test_image.h"

namespace lutra::test {
namespace {

using Colour = std::array<double, 3>;
using Look = Colour (*)(const Colour&);

Colour warm(const Colour& c) {
  return {0.1 + 0.9 * c[0] - 0.1 * c[2] * c[2], c[1] * c[1] * (3 - 2 * c[1]),
          0.8 * c[2] + 0.1 * c[0] * c[1]};
}

Colour steep(const Colour& c) { return {std::pow(c[0], 0.4), std::pow(c[1], 4), c[2]}; }

TestImage with_look(const TestImage& image, Look look) {
  TestImage result = image.clone();
  const std::span bytes = result.bytes();
  for (size_t at = 0; at < bytes.size(); at += 4) {
    const Colour colour = look({bytes[at] / 255.0, bytes[at + 1] / 255.0, bytes[at + 2] / 255.0});
    for (size_t c = 0; c < 3; ++c)
      bytes[at + c] = static_cast<uint8_t>(std::lround(255 * colour[c]));
  }
  return result;
}

/// In levels, on a picture that the table has not seen, after a trip through a file.
int worst_error(const ColorTable& table, const TestImage& picture, Look look) {
  const Program program =
      or_refuse(or_refuse(ColorTable::parse_cube(or_refuse(table.to_cube()))).to_program());
  const TestImage graded = picture.clone();
  or_refuse(or_refuse(Executor::create(program)).run({picture.image()}, {graded.frame()}));
  return graded.distance_to(with_look(picture, look));
}

ColorTable learn(const TestImage& before, Look look, const FitOptions& options) {
  return or_refuse(ColorTable::fit(before.image(), with_look(before, look).image(), options));
}

TEST(Fit, LearnsASmoothLookForColoursItHasNotSeen) {
  EXPECT_LE(worst_error(learn(TestImage(150, 200), warm, {.size = 20}), TestImage(50, 50), warm),
            2);
}

TEST(Fit, ThreadsChangeNothing) {
  const TestImage before(90, 100);
  EXPECT_EQ(or_refuse(learn(before, warm, {.size = 3, .threads = 1}).to_cube()),
            or_refuse(learn(before, warm, {.size = 3, .threads = 2}).to_cube()));
}

TEST(Fit, LearnedVerticesFollowSteepCurves) {
  const TestImage before(30, 40);
  const int even = worst_error(learn(before, steep, {.size = 5}), before, steep);
  const int adaptive =
      worst_error(learn(before, steep, {.size = 5, .adaptive = true}), before, steep);
  EXPECT_LT(2 * adaptive, even);
}

TEST(Fit, OnePixelShiftsAllColoursAlike) {
  const TestImage before = TestImage::rgba(
      1, 1, [](int64_t, int64_t) { return std::array<int64_t, 4>{90, 120, 30, 255}; });
  const Look brighter = [](const Colour& c) {
    return Colour{std::min(c[0] + 20 / 255.0, 1.0), c[1], c[2]};
  };
  EXPECT_LE(worst_error(learn(before, brighter, {.size = 5}), TestImage(9, 9), brighter), 1);
}

TEST(Fit, RefusesWhatItCannotLearnFrom) {
  const TestImage picture(4, 6);
  const Image image = picture.image();
  EXPECT_EQ(error_of(ColorTable::fit(image, image.rotated(90))),
            "the pictures differ in height and width: [4, 6] before, and [6, 4] after");
  EXPECT_THAT(error_of(ColorTable::fit(image, Image::rgb({}, 6, 4))),
              testing::StartsWith("after: "));
  EXPECT_THAT(error_of(ColorTable::fit(image, image, {.size = 1})),
              testing::HasSubstr("size is 1"));
  EXPECT_THAT(error_of(ColorTable::fit(image, image, {.smoothness = NAN})),
              testing::HasSubstr("smoothness"));
}

}  // namespace
}  // namespace lutra::test
