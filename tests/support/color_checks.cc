#include "tests/support/color_checks.h"

#include "color/table.h"
#include "host/error.h"
#include "kernels/reference/colors.h"
#include "runtime/ops/warp.h"
#include "runtime/program/one_node.h"
#include "tests/support/kernel_check.h"
#include "tests/support/tables.h"

namespace lutra::test {

namespace {

constexpr Operand kAnyImage{DType::kImage, {kUnknown, kUnknown}};

bool coin() { return random_between(0, 1) == 1; }

ColorSpace any_space() { return kNamedSpaces[random_between(0, std::ssize(kNamedSpaces) - 1)]; }

ops::WorkingSpace any_working_space() {
  return ops::WorkingSpace::of(
      random_between(0, 3) == 0 ? std::nullopt : std::optional(coin() ? kSrgb : any_space()));
}

ops::ChannelOrder any_order() { return static_cast<ops::ChannelOrder>(random_between(0, 4)); }

ops::Decoding any_decoding() {
  return {{{0.4F, 0.5F, 0.6F}, {1, 2, 0.8F}}, any_order(), any_working_space(), {0.5F, 2}};
}

/// Noise would put pixels on a gamut's edge, where PQ's slope magnifies any rounding without limit.
/// So colours are mild, and only their brightness spans the range.
std::array<float, 4> mild_color() {
  const auto fraction = [](int64_t least, int64_t most) {
    return static_cast<float>(random_between(least, most)) / 1000;
  };
  const float grey = fraction(100, 950);
  return {grey * fraction(900, 1050), grey * fraction(900, 1050), grey * fraction(900, 1050),
          random_choice({0.0F, 1.0F, 1.0F, fraction(400, 1000)})};
}

/// Where two spaces meet, the pixels are mild. Otherwise they are any bytes.
TestImage source_image(int64_t height, int64_t width, ColorSpace space, bool is_mild) {
  TestImage image = TestImage::of_any_kind(height, width, space);
  if (!is_mild && image.image().format != PixelFormat::kRgbaHalf) return image;
  Image whole = image.image();
  whole.crop.reset();
  kernels::reference::draw(whole, [](Position /*at*/) {
    const auto [red, green, blue, alpha] = mild_color();
    return kernels::reference::Color{red, green, blue, alpha};
  });
  return image;
}

void expect_drawn_alike(std::span<Executor> executors, const std::vector<Tensor>& inputs,
                        const TestImage& frame) {
  SCOPED_TRACE("into " + describe(frame.image()));
  const TestImage expected = frame.clone();
  or_refuse(executors[0].run(inputs, {&expected.frame(), 1}));
  for (size_t index = 1; index < executors.size(); ++index) {
    const TestImage actual = frame.clone();
    or_refuse(executors[index].run(inputs, {&actual.frame(), 1}));
    EXPECT_LE(actual.levels_from(expected), 1) << "executor " << index;
  }
}

/// A smooth look, so that a small error in a colour stays small.
TestTensor smooth_table(int64_t size) {
  const TestTensor table(DType::kFloat32, {1, 3, size, size, size});
  fill_identity(size, table.values());
  const std::vector identity(table.values().begin(), table.values().end());
  for (size_t at = 0; at < identity.size(); ++at) {
    const float other = identity[(at + identity.size() / 3) % identity.size()];
    table.values()[at] = 0.1F + 0.7F * identity[at] + 0.1F * identity[at] * other;
  }
  return table;
}

}  // namespace

std::vector<Executor> ColorChecks::executors_for(const Program& program) const {
  std::vector<Executor> executors;
  executors.push_back(or_refuse(Executor::create(program, {.threads = 1, .isa = "reference"})));
  for (const ExecutorOptions& options : tested_)
    executors.push_back(or_refuse(Executor::create(program, options)));
  return executors;
}

void ColorChecks::check_reading(int64_t height, int64_t width) const {
  const auto [normalization, order, space, alpha] = any_decoding();
  ops::ReadImage op{.normalization = normalization, .order = order, .space = space, .alpha = alpha};
  if (coin()) {
    op.sampling = ops::Sampling::pytorch(
        coin() ? ops::ResizeFilter::kLinear : ops::ResizeFilter::kNearest, coin());
    op.size = {random_between(1, 23), random_between(1, 23)};
    op.fit = static_cast<ops::ResizeFit>(random_between(0, 2));
    op.padding = random_between(0, 255);
  }
  check_decoding(op, {}, {height, width}, op.space.fixed, op.resizes());
}

void ColorChecks::check_sampling(int64_t height, int64_t width) const {
  const ops::SampleImage op{{static_cast<ops::ResizeFilter>(random_between(0, 2)),
                             static_cast<ops::GridPadding>(random_between(0, 2)), coin()},
                            any_decoding()};
  const TestTensor grid = TestTensor::uniform({2, 3, random_choice({1, 11, 261}), 2}, -1.3F, 1.3F);
  check_decoding(op, {grid}, {height, width}, op.decoding.space.fixed, false);
}

void ColorChecks::check_pooling(int64_t height, int64_t width) const {
  const ops::RoiAlignImage op{
      {{random_between(1, 5), random_between(1, 11)}, 1, random_choice({0, 0, 2}), coin()},
      any_decoding()};
  const auto right = static_cast<float>(width);
  const TestTensor boxes = TestTensor::uniform({3, 4}, -3, 22);
  boxes.values()[2] = right + 1;
  check_decoding(op, {boxes, TestTensor::integers({0, 0, 0})}, {height, width},
                 op.decoding.space.fixed, false);
}

void ColorChecks::check_decoding(const Op& op, const std::vector<TestTensor>& constants, Pair sides,
                                 ColorSpace working_space, bool blends) const {
  std::vector operands = operands_of(constants);
  operands.insert(operands.begin(), kAnyImage);
  std::vector executors = executors_for(or_refuse(one_node_program(op, operands)));
  for (int trial = 0; trial < images_; ++trial) {
    const ColorSpace space = coin() ? working_space : any_space();
    const TestImage source =
        source_image(sides[0], sides[1], space, space != working_space || blends);
    const Image image = source.image();
    const TestTensor expected = TestTensor::copy_of(or_refuse(executors[0].run({image}))[0]);
    for (size_t index = 1; index < executors.size(); ++index) {
      const TestTensor actual = TestTensor::copy_of(or_refuse(executors[index].run({image}))[0]);
      EXPECT_TRUE(matches(actual.view(), expected.view(), 1.0 / 1024))
          << index << ": " << describe(image);
    }
  }
}

void ColorChecks::check_writing(int64_t height, int64_t width) const {
  const ops::WriteImage op{
      {{0, 0.125F, 0}, {1, 2, 0.5F}}, any_order(), any_working_space(), {0.5F, 0.5F}};
  const int64_t channels = channel_count(op.order);
  const TestTensor floats(DType::kFloat32, {1, height, width, channels});
  for (int64_t pixel = 0; pixel < height * width; ++pixel) {
    const std::array color = mild_color();
    for (int64_t c = 0; c < channels; ++c) {
      floats.values()[pixel * channels + c] =
          c < 3 ? (color[c] - op.normalization.mean[c]) / op.normalization.deviation[c]
                : 2 * color[c] - 1;
    }
  }
  std::fill_n(floats.values().begin(), channels, random_choice({NAN, INFINITY, -INFINITY}));
  std::vector<Operand> operands{{DType::kFloat32, floats.shape()}};
  if (channels < 4 && coin()) operands.push_back(kAnyImage);
  std::vector executors = executors_for(or_refuse(one_node_program(op, operands)));
  const Shape size =
      coin() ? Shape{height, width} : Shape{random_between(1, 30), random_between(1, 30)};
  for (int trial = 0; trial < images_; ++trial) {
    const TestImage frame =
        TestImage::of_any_kind(height, width, coin() ? op.space.fixed : any_space());
    const TestImage alpha = source_image(size[0], size[1], frame.image().color_space, false);
    const Image image = alpha.image();
    SCOPED_TRACE("with the alpha of " + describe(image));
    std::vector<Tensor> inputs{floats.operand(), image};
    inputs.resize(operands.size());
    expect_drawn_alike(executors, inputs, frame);
  }
}

void ColorChecks::check_grading(int64_t height, int64_t width) const {
  ops::GradeImage op{random_sampling(), coin(), any_working_space(), coin()};
  const TestTensor levels(DType::kFloat32, {3, random_choice({256, 256, 700})});
  if (levels.shape()[1] > 256) op.most = 1.5F;
  const bool is_bent = coin();
  for (int64_t at = 0; at < levels.shape().element_count(); ++at) {
    const float level =
        static_cast<float>(at % levels.shape()[1]) / static_cast<float>(levels.shape()[1] - 1);
    levels.values()[at] = is_bent ? level * (0.8F + 0.2F * level) : level;
  }
  const TestTensor table = smooth_table(random_choice({2, 5, 17}));
  std::vector executors = executors_for(
      or_refuse(one_node_program(op, std::array{kAnyImage, levels.operand(), table.operand()})));
  for (int trial = 0; trial < images_; ++trial) {
    const ColorSpace from = coin() ? op.space.fixed : any_space();
    const ColorSpace to = coin() ? from : any_space();
    const TestImage source =
        source_image(height, width, from, from != to || from != op.space.fixed);
    const Image image = source.image();
    SCOPED_TRACE("from " + describe(image));
    expect_drawn_alike(executors, {image},
                       trial % 4 == 0 ? source.clone() : TestImage::of_any_kind(height, width, to));
  }
}

void check_identity_on_ramps(const ExecutorOptions& options,
                             std::optional<ColorSpace> table_space) {
  constexpr int kLevels = 1024;
  // Grey, the primaries, and ramps that run against each other.
  std::vector<uint32_t> ramps;
  for (const uint32_t channels : {0x100401, 0x1, 0x400, 0x100000, 0x401}) {
    for (uint32_t level = 0; level < kLevels; ++level) ramps.push_back(3U << 30 | level * channels);
  }
  for (uint32_t level = 0; level < kLevels; ++level)
    ramps.push_back(3U << 30 | level | (kLevels - 1 - level) << 20);
  std::vector<float> entries(3 * 33 * 33 * 33);
  fill_identity(33, entries);
  const Program program =
      or_refuse(or_refuse(ColorTable::from_entries(entries, 33)).to_program({coin(), table_space}));
  Executor executor = or_refuse(Executor::create(program, options));
  for (const ColorSpace space : kNamedSpaces) {
    std::vector<uint32_t> graded = ramps;
    const MutableImage frame =
        MutableImage::of(PixelFormat::kRgba1010102,
                         {reinterpret_cast<uint8_t*>(graded.data()), 4 * graded.size()}, kLevels, 6)
            .in(space);
    or_refuse(executor.run({Image(frame)}, {frame}));
    EXPECT_TRUE(graded == ramps) << options.isa << ", " << describe(frame);
  }
}

}  // namespace lutra::test
