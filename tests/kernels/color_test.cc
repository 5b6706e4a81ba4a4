// Deep pixels, colour spaces and alpha on the CPU. tests/colors checks them against other
// libraries.
#include "color/table.h"
#include "host/error.h"
#include "runtime/core/float16.h"
#include "runtime/ops/image.h"
#include "runtime/program/one_node.h"
#include "tests/support/color_checks.h"
#include "tests/support/kernel_check.h"
#include "tests/support/models.h"

namespace lutra::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ColorChecks on_each_isa() {
  const auto options = [](const std::string& isa) {
    return ExecutorOptions{.threads = 2, .isa = isa};
  };
  return {map_list(tuned_isa_names(), options), 6};
}

/// A few pictures are longer than a line of colours.
void at_odd_sizes(void (ColorChecks::*check)(int64_t, int64_t) const) {
  for (int trial = 0; trial < 40; ++trial)
    (on_each_isa().*check)(random_between(1, 13), random_between(1, 37));
  (on_each_isa().*check)(3, 531);
  (on_each_isa().*check)(531, 3);
}

TEST(Colors, AreReadFromAnyImage) { at_odd_sizes(&ColorChecks::check_reading); }
TEST(Colors, AreDrawnIntoAnyImage) { at_odd_sizes(&ColorChecks::check_writing); }
TEST(Colors, AreGradedBetweenAnyTwoImages) { at_odd_sizes(&ColorChecks::check_grading); }

TEST(Colors, SurviveAnIdentityInAnySpace) {
  for (const std::string& isa : tuned_isa_names()) {
    check_identity_on_ramps({.isa = isa}, std::nullopt);
    for (const ColorSpace space : kNamedSpaces) check_identity_on_ramps({.isa = isa}, space);
  }
}

template <class T>
MutableImage row_of(PixelFormat format, std::vector<T>& samples) {
  const size_t bytes = samples.size() * sizeof(T);
  return MutableImage::of(format, {reinterpret_cast<uint8_t*>(samples.data()), bytes},
                          static_cast<int32_t>(bytes) / pixel_bytes(format), 1);
}

Status grade(std::string_view cube, const Image& from, const MutableImage& to,
             const GradeOptions& options = {}) {
  const Program program = or_refuse(or_refuse(ColorTable::parse_cube(cube)).to_program(options));
  return or_refuse(Executor::create(program)).run({from}, {to}).error();
}

constexpr std::string_view kUnchanged = "LUT_1D_SIZE 2\n0 0 0\n1 1 1\n";

TEST(Colors, OfP010StayAsTheyAreInPlace) {
  std::vector<uint16_t> samples(size_t{3} * 38 * 6 / 2);
  for (uint16_t& sample : samples) sample = static_cast<uint16_t>(random_between(0, 1023) << 6);
  const std::vector before = samples;
  const MutableImage frame =
      MutableImage::p010(row_of(PixelFormat::kGrey, samples).planes[0].bytes, 38, 6).in(kBt2100Hlg);
  or_refuse(grade(kUnchanged, frame, frame));
  EXPECT_EQ(samples, before);
  EXPECT_THAT(grade(kUnchanged, frame, frame.sited(ChromaSiting::kCenter)).message(),
              HasSubstr("overlaps"));
}

TEST(Colors, OutsideATablesGamutLoseTheirHueToAGreyTable) {
  std::string cube = "LUT_3D_SIZE 2\n";
  for (int corner = 0; corner < 8; ++corner) {
    const double grey = 0.25 * (corner & 1) + 0.5 * (corner >> 1 & 1) + 0.25 * (corner >> 2);
    cube += join_text(grey, " ", grey, " ", grey, "\n");
  }
  std::vector<uint8_t> red{255, 0, 0};
  const MutableImage frame = row_of(PixelFormat::kRgb, red).in(kDisplayP3);
  or_refuse(grade(cube, frame, frame, {.space = kSrgb}));
  EXPECT_THAT(red, testing::Each(red[0]));
}

TEST(Colors, BeyondWhiteUseATablesWholeRange) {
  std::vector pixel{Float16::from(3), Float16::from(1), Float16::from(2), Float16::from(1)};
  const MutableImage frame = row_of(PixelFormat::kRgbaHalf, pixel);
  or_refuse(
      grade("LUT_1D_SIZE 3\nLUT_1D_INPUT_RANGE 0 4\n0 0 0\n.75 .75 .75\n1 1 1\n", frame, frame));
  EXPECT_THAT(map_list(pixel, &Float16::to_float), ElementsAre(0.875F, 0.375F, 0.75F, 1));
}

TEST(Colors, KeepTheirMeanWhenDithered) {
  std::vector<uint16_t> deep(64, 100 * 257 + 64);
  std::vector<uint8_t> bytes(64);
  const std::span source = row_of(PixelFormat::kGrey16, deep).planes[0].bytes;
  or_refuse(grade(kUnchanged, Image::of(PixelFormat::kGrey16, source, 8, 8),
                  MutableImage::grey(bytes, 8, 8).dithered()));
  EXPECT_EQ(std::ranges::count(bytes, 100), 48);
  EXPECT_EQ(std::ranges::count(bytes, 101), 16);
}

TEST(Colors, OfACutOutFillAMaskOrAPremultipliedFrame) {
  const std::vector<float> color{1, 0.2F, 0, 0.4F};
  const Operand input{DType::kFloat32, {1, 1, 1, 4}};
  Executor executor = or_refuse(Executor::create(or_refuse(
      one_node_program(ops::WriteImage{.order = ops::ChannelOrder::kRgba}, {&input, 1}))));
  const auto drawn = [&](PixelFormat format, AlphaKind kind) {
    std::vector<uint8_t> bytes(pixel_bytes(format));
    or_refuse(executor.run({{input.dtype, input.shape, color.data()}},
                           {row_of(format, bytes).with_alpha(kind)}));
    return bytes;
  };
  EXPECT_THAT(drawn(PixelFormat::kRgba, AlphaKind::kStraight), ElementsAre(255, 51, 0, 102));
  EXPECT_THAT(drawn(PixelFormat::kBgra, AlphaKind::kPremultiplied), ElementsAre(0, 20, 102, 102));
  EXPECT_THAT(drawn(PixelFormat::kRgba, AlphaKind::kOpaque), ElementsAre(102, 20, 0, 255));
  EXPECT_THAT(drawn(PixelFormat::kAlpha, AlphaKind::kStraight), ElementsAre(102));
}

TEST(Colors, ThatAreDescribedWronglyAreRefusedByName) {
  std::vector<uint8_t> bytes(24);
  const MutableImage good = MutableImage::rgb(bytes, 4, 2);
  const auto refusal = [&](const Image& image) {
    return std::string(grade(kUnchanged, image, good).message());
  };
  EXPECT_THAT(refusal(Image::p010(std::span(bytes).first(12), 4, 2)),
              testing::AllOf(HasSubstr("Y plane is short"), HasSubstr("P010")));
  EXPECT_THAT(refusal(good.in({Primaries{9}})), HasSubstr("primaries is unknown"));
  EXPECT_THAT(refusal(good.in({{}, TransferFunction{9}})),
              HasSubstr("transfer function is unknown"));
  EXPECT_THAT(refusal(good.with_alpha(AlphaKind{3})), HasSubstr("alpha is unknown"));
  EXPECT_THAT(refusal(good.sited(ChromaSiting{4})), HasSubstr("siting is unknown"));
  EXPECT_THAT(error_of(ColorSpace::named("adobe")), HasSubstr("'adobe' is unknown"));
  EXPECT_EQ(or_refuse(ColorSpace::named("display-p3/pq")),
            (ColorSpace{Primaries::kDisplayP3, TransferFunction::kPq}));
}

}  // namespace
}  // namespace lutra::test
