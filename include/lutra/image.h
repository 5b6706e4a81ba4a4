// Pictures as cameras, decoders and bitmaps hold them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

#include "lutra/tensor.h"
#include "lutra/transform.h"

namespace lutra {

class ImageBuffer;

/// The order of a pixel's bytes in memory. Alpha is not premultiplied.
enum class PixelFormat : uint8_t {
  kRgb = 0,
  kRgba = 1,
  kBgra = 2,
  kGrey = 3,
  /// Planes Y, U and V. U and V have half the width and height, rounded up.
  kYuv420 = 4,
};

/// Limited range puts black at 16 and white at 235.
enum class YuvEncoding : uint8_t {
  kBt601Full = 0,
  kBt601Limited = 1,
  kBt709Full = 2,
  kBt709Limited = 3,
};

/// What makes the stored pixels upright. Turns are clockwise, and the numbers are EXIF's.
enum class Orientation : uint8_t {
  kUpright = 1,
  kMirror = 2,
  kRotate180 = 3,
  kFlip = 4,
  kTranspose = 5,
  kRotate90 = 6,
  kTransverse = 7,
  kRotate270 = 8,
};

struct Rect {
  int32_t left = 0;
  int32_t top = 0;
  int32_t width = 0;
  int32_t height = 0;
};

/// Describes pixels that the caller owns. Its picture is the crop, turned upright.
/// Any description is safe to make: whatever uses the pixels checks it first.
template <class Byte>
struct BasicImage {
  /// Strides are in bytes. The last row needs no padding: `bytes` may end with the last pixel.
  struct Plane {
    std::span<Byte> bytes{};
    int32_t row_stride = 0;
    int32_t pixel_stride = 1;
  };

  PixelFormat format = PixelFormat::kRgba;
  /// As stored, before the crop and the orientation.
  int32_t width = 0;
  int32_t height = 0;
  /// Only kYuv420 uses more than the first.
  std::array<Plane, 3> planes{};
  YuvEncoding encoding = YuvEncoding::kBt601Full;
  /// The unit is stored pixels.
  std::optional<Rect> crop{};
  Orientation orientation = Orientation::kUpright;
  /// Unless null, the pixels lie in a platform's buffer, and there are no planes. Only an executor
  /// takes such an image. See lutra/image_buffer.h.
  ImageBuffer* buffer = nullptr;

  // A `row_stride` of zero means that rows have no padding.
  static BasicImage rgb(std::span<Byte> bytes, int32_t width, int32_t height,
                        int32_t row_stride = 0) {
    return {PixelFormat::kRgb, width, height, {packed(bytes, width, row_stride, 3)}};
  }
  static BasicImage rgba(std::span<Byte> bytes, int32_t width, int32_t height,
                         int32_t row_stride = 0) {
    return {PixelFormat::kRgba, width, height, {packed(bytes, width, row_stride, 4)}};
  }
  static BasicImage bgra(std::span<Byte> bytes, int32_t width, int32_t height,
                         int32_t row_stride = 0) {
    return {PixelFormat::kBgra, width, height, {packed(bytes, width, row_stride, 4)}};
  }
  static BasicImage grey(std::span<Byte> bytes, int32_t width, int32_t height,
                         int32_t row_stride = 0) {
    return {PixelFormat::kGrey, width, height, {packed(bytes, width, row_stride, 1)}};
  }

  /// Three planes wherever they lie, as Android's YUV_420_888 gives them.
  static BasicImage yuv420(Plane y, Plane u, Plane v, int32_t width, int32_t height) {
    return {PixelFormat::kYuv420, width, height, {y, u, v}};
  }
  /// One buffer: the rows of Y, then rows of U and V in turn with the same stride, made even.
  static BasicImage nv12(std::span<Byte> bytes, int32_t width, int32_t height,
                         int32_t row_stride = 0) {
    const Plane y = packed(bytes, width, row_stride, 1);
    const Plane u = packed(after(y, height), half(y.row_stride), 0, 2);
    return yuv420(y, u, {skip(u.bytes, 1), u.row_stride, 2}, width, height);
  }
  /// Like NV12, with V first.
  static BasicImage nv21(std::span<Byte> bytes, int32_t width, int32_t height,
                         int32_t row_stride = 0) {
    const auto [y, v, u] = nv12(bytes, width, height, row_stride).planes;
    return yuv420(y, u, v, width, height);
  }
  /// One buffer: the rows of Y, then those of U and those of V, with half the stride.
  static BasicImage i420(std::span<Byte> bytes, int32_t width, int32_t height,
                         int32_t row_stride = 0) {
    const Plane y = packed(bytes, width, row_stride, 1);
    const Plane u{after(y, height), half(y.row_stride), 1};
    return yuv420(y, u, {after(u, half(height)), u.row_stride, 1}, width, height);
  }

  BasicImage encoded(YuvEncoding yuv) const { return with(&BasicImage::encoding, yuv); }
  BasicImage cropped(Rect stored_pixels) const { return with(&BasicImage::crop, stored_pixels); }
  BasicImage oriented(Orientation turn) const { return with(&BasicImage::orientation, turn); }
  /// Turns the picture further, clockwise, by a multiple of 90 degrees.
  BasicImage rotated(int degrees) const;
  /// Swaps the picture's left and right, as a front camera's preview does.
  BasicImage mirrored() const;

  /// The picture's height and width.
  Shape shape() const;
  /// From the picture to stored pixels.
  Transform to_stored() const;

  /// Like a string_view, the tensor refers to this object and must not outlive it.
  operator Tensor() const
    requires std::is_const_v<Byte>
  {
    return {DType::kImage, shape(), this};
  }

  operator BasicImage<const uint8_t>() const
    requires(!std::is_const_v<Byte>)
  {
    BasicImage<const uint8_t> image{format, width, height, {}, encoding, crop, orientation, buffer};
    for (size_t i = 0; i < planes.size(); ++i) {
      image.planes[i] = {planes[i].bytes, planes[i].row_stride, planes[i].pixel_stride};
    }
    return image;
  }

 private:
  static int32_t half(int32_t size) { return size - size / 2; }
  static std::span<Byte> skip(std::span<Byte> bytes, int64_t count) {
    return bytes.subspan(static_cast<size_t>(std::clamp<int64_t>(count, 0, std::ssize(bytes))));
  }
  static std::span<Byte> after(const Plane& plane, int32_t rows) {
    return skip(plane.bytes, int64_t{rows} * plane.row_stride);
  }
  static Plane packed(std::span<Byte> bytes, int32_t width, int32_t row_stride, int32_t step) {
    const auto dense = static_cast<int32_t>(std::min<int64_t>(int64_t{width} * step, INT32_MAX));
    return {bytes, row_stride != 0 ? row_stride : dense, step};
  }
  BasicImage with(auto member, auto value) const {
    BasicImage image = *this;
    image.*member = value;
    return image;
  }
};

/// Pixels that Lutra reads.
using Image = BasicImage<const uint8_t>;
/// Pixels that Lutra writes. It leaves row padding, and all outside the crop, as it was.
using MutableImage = BasicImage<uint8_t>;

}  // namespace lutra
