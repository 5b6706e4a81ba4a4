// Images in every layout, whose planes each end at an unreadable page.
#pragma once

#include <vector>

#include "lutra/lutra.h"
#include "tests/support/test_tensor.h"

namespace lutra::test {

class TestImage {
 public:
  /// Noise, in a random format, with random strides, crop and orientation.
  static TestImage random(int64_t height, int64_t width);
  /// The same in any depth, with any siting, dither and kind of alpha.
  static TestImage of_any_kind(int64_t height, int64_t width, ColorSpace space);
  /// Dense and upright, and filled by `colour_at(x, y)`.
  template <class ColourAt>
  static TestImage rgba(int64_t height, int64_t width, const ColourAt& colour_at) {
    TestImage image(height, width);
    auto byte = image.buffers_[0].bytes().begin();
    for (int64_t pixel = 0; pixel < height * width; ++pixel) {
      const std::array<int64_t, 4> colour = colour_at(pixel % width, pixel / width);
      for (const int64_t level : colour) *byte++ = static_cast<uint8_t>(level);
    }
    return image;
  }
  /// Dense, upright RGBA noise.
  TestImage(int64_t height, int64_t width);

  /// The same layout and bytes, in memory of its own.
  TestImage clone() const;

  const MutableImage& frame() const { return frame_; }
  Image image() const { return frame_; }
  /// Of an image with one plane.
  std::span<uint8_t> bytes() const { return buffers_[0].bytes(); }

  /// The greatest difference from a clone, over all bytes, padding and all.
  int distance_to(const TestImage& other) const;
  /// The same in levels of at most 10 bits. It is infinite if a byte outside the crop differs.
  double levels_from(const TestImage& other) const;

 private:
  TestImage() = default;
  static TestImage in_format(PixelFormat format, int64_t height, int64_t width);
  MutableImage::Plane add_plane(int64_t rows, int64_t cols, int64_t pixel_bytes,
                                int64_t pixel_stride);

  std::vector<TestTensor> buffers_;
  MutableImage frame_;
};

std::string describe(const Image& image);

/// Runs a program from `inputs` to one image. In a clone of one frame, each instruction set must
/// come within `levels` of the reference, and give the same bytes on one thread and on two.
void check_drawing(const Program& program, const std::vector<Tensor>& inputs,
                   const TestImage& frame, int levels);

}  // namespace lutra::test
