#include "tests/support/test_image.h"

#include "host/error.h"
#include "runtime/core/color_space.h"
#include "runtime/core/image.h"
#include "tests/support/kernel_check.h"

namespace lutra::test {

namespace {

int32_t slack(int64_t most) {
  return random_between(0, 1) == 0 ? 0 : static_cast<int32_t>(random_between(1, most));
}

}  // namespace

MutableImage::Plane TestImage::add_plane(int64_t rows, int64_t cols, int64_t pixel_bytes,
                                         int64_t pixel_stride) {
  const int64_t row = (cols - 1) * pixel_stride + pixel_bytes;
  const int64_t stride = row + slack(9);
  buffers_.push_back(TestTensor::random(DType::kUint8, {(rows - 1) * stride + row}));
  return {buffers_.back().bytes(), static_cast<int32_t>(stride),
          static_cast<int32_t>(pixel_stride)};
}

TestImage::TestImage(int64_t height, int64_t width)
    : buffers_{TestTensor::random(DType::kUint8, {height * width * 4})},
      frame_(
          MutableImage::rgba(bytes(), static_cast<int32_t>(width), static_cast<int32_t>(height))) {}

TestImage TestImage::random(int64_t height, int64_t width) {
  return in_format(static_cast<PixelFormat>(std::min<int64_t>(random_between(0, 6), 4)), height,
                   width);
}

TestImage TestImage::of_any_kind(int64_t height, int64_t width, ColorSpace space) {
  TestImage image = in_format(static_cast<PixelFormat>(random_between(0, 13)), height, width);
  image.frame_ = image.frame_.in(space)
                     .with_alpha(static_cast<AlphaKind>(random_between(0, 2)))
                     .sited(static_cast<ChromaSiting>(random_between(0, 3)));
  image.frame_.dithers = random_between(0, 3) == 0;
  return image;
}

TestImage TestImage::in_format(PixelFormat format, int64_t height, int64_t width) {
  TestImage image;
  MutableImage& frame = image.frame_;
  frame.format = format;
  frame.encoding = static_cast<YuvEncoding>(random_between(0, 5));
  if (random_between(0, 2) > 0) frame.orientation = static_cast<Orientation>(random_between(1, 8));
  if (Turn::of(frame.orientation).transposes) std::swap(height, width);
  frame.crop = {slack(3), slack(3), static_cast<int32_t>(width), static_cast<int32_t>(height)};
  frame.width = frame.crop->left + frame.crop->width + slack(2);
  frame.height = frame.crop->top + frame.crop->height + slack(2);

  const int64_t bytes = pixel_bytes(frame.format);
  frame.planes[0] =
      image.add_plane(frame.height, frame.width, bytes, bytes + random_choice({0, 0, 0, 1}));
  if (!is_yuv(format)) return image;
  const int64_t stride = bytes * random_choice({1, 1, 2, 2, 3});
  for (const int plane : {1, 2}) {
    frame.planes[plane] =
        image.add_plane(ceil_div(frame.height, 2), ceil_div(frame.width, 2), bytes, stride);
  }
  return image;
}

TestImage TestImage::clone() const {
  TestImage copy = *this;
  for (size_t plane = 0; plane < buffers_.size(); ++plane) {
    copy.buffers_[plane] = TestTensor::copy_of(buffers_[plane].view());
    copy.frame_.planes[plane].bytes = copy.buffers_[plane].bytes();
  }
  return copy;
}

int TestImage::distance_to(const TestImage& other) const {
  int distance = 0;
  for (size_t plane = 0; plane < buffers_.size(); ++plane) {
    const uint8_t* theirs = other.buffers_[plane].bytes().data();
    for (const uint8_t byte : buffers_[plane].bytes())
      distance = std::max(distance, std::abs(byte - *theirs++));
  }
  return distance;
}

double TestImage::levels_from(const TestImage& other) const {
  const TestImage outside = clone();
  const PixelFormat format = frame_.format;
  const auto [left, top, width, height] = stored_area(frame_);
  double distance = 0;
  for (int64_t at = 0; at < int64_t{width} * height * plane_count(format); ++at) {
    const Position pixel{left + at % width, top + at / width % height};
    const auto plane = static_cast<int>(at / width / height);
    const uint8_t* theirs = sample_at(other.image(), plane, pixel);
    std::copy_n(theirs, pixel_bytes(format), sample_at(outside.image(), plane, pixel));
    for (int sample = 0; sample < layout_of(format).samples; ++sample) {
      const double wanted = read_sample(format, theirs, sample);
      const double full = full_scale(format, sample);
      const double level =
          layout_of(format).bits == 16 ? std::max(full, std::fabs(wanted)) / 1023 : 1;
      distance = std::max(
          distance,
          std::fabs(read_sample(format, sample_at(image(), plane, pixel), sample) - wanted) /
              level);
    }
  }
  return outside.distance_to(other) == 0 ? distance : HUGE_VAL;
}

std::string describe(const Image& image) {
  const Rect area = stored_area(image);
  return join_text("format ", static_cast<int>(image.format), ", orientation ",
                   static_cast<int>(image.orientation), ", ", image.shape(), " from (", area.left,
                   ", ", area.top, "), pixel strides ", image.planes[0].pixel_stride, " and ",
                   image.planes[1].pixel_stride, ", in ", name_of(image.color_space), ", alpha ",
                   static_cast<int>(image.alpha), ", siting ", static_cast<int>(image.siting),
                   image.dithers ? ", dithered" : "");
}

void check_drawing(const Program& program, const std::vector<Tensor>& inputs,
                   const TestImage& frame, int levels) {
  SCOPED_TRACE("into " + describe(frame.image()));
  const auto draw = [&](const std::string& isa, int threads) {
    TestImage result = frame.clone();
    Executor executor = or_refuse(Executor::create(program, {.threads = threads, .isa = isa}));
    or_refuse(executor.run(inputs, {&result.frame(), 1}));
    return result;
  };
  const TestImage expected = draw("reference", 1);
  for (const std::string& isa : tuned_isa_names()) {
    const TestImage result = draw(isa, 1);
    EXPECT_LE(result.distance_to(expected), levels) << isa;
    EXPECT_EQ(draw(isa, 2).distance_to(result), 0) << isa;
  }
}

}  // namespace lutra::test
