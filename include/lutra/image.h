// Pictures as cameras, decoders and bitmaps hold them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

#include "lutra/color_space.h"
#include "lutra/tensor.h"
#include "lutra/transform.h"

namespace lutra {

class ImageBuffer;

/// The order of a pixel's samples in memory. Those over a byte are little-endian, and may lie at
/// any address.
enum class PixelFormat : uint8_t {
  kRgb = 0,
  kRgba = 1,
  kBgra = 2,
  kGrey = 3,
  /// Planes Y, U and V. U and V have half the width and height, rounded up.
  kYuv420 = 4,
  kRgb16 = 5,
  kRgba16 = 6,
  kGrey16 = 7,
  /// Half floats, which may lie beyond 0 and 1.
  kRgbaHalf = 8,
  /// A word of 32 bits, with red lowest and two bits of alpha highest.
  kRgba1010102 = 9,
  kBgra1010102 = 10,
  /// As kYuv420, with each sample in the high 10 bits of 16, as P010 has.
  kYuv420High10 = 11,
  /// The same with the low 10 bits, as I010 has.
  kYuv420Low10 = 12,
  /// A mask of bytes. It takes a result's alpha, or else its grey, and is never converted.
  kAlpha = 13,
};

/// The bytes of one pixel in each of a format's planes.
constexpr int32_t pixel_bytes(PixelFormat format) {
  constexpr uint8_t kBytes[] = {3, 4, 4, 1, 1, 6, 8, 2, 8, 4, 4, 2, 2, 1};
  return kBytes[static_cast<size_t>(std::min(format, PixelFormat::kAlpha))];
}

enum class AlphaKind : uint8_t {
  kStraight = 0,
  /// The samples of colour have been multiplied by alpha.
  kPremultiplied = 1,
  /// Alpha is not read. A translucent result is drawn over black.
  kOpaque = 2,
};

/// Where a sample of U and V lies among its four pixels.
enum class ChromaSiting : uint8_t {
  /// It serves all four alike, with no interpolation.
  kNone = 0,
  /// As in JPEG.
  kCenter = 1,
  /// Between the two on the left, as in most video.
  kLeft = 2,
  kTopLeft = 3,
};

/// Limited range puts black at 16 and white at 235, or with 10 bits at 64 and 940.
enum class YuvEncoding : uint8_t {
  kBt601Full = 0,
  kBt601Limited = 1,
  kBt709Full = 2,
  kBt709Limited = 3,
  kBt2020Full = 4,
  kBt2020Limited = 5,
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
  /// Only YUV uses more than the first.
  std::array<Plane, 3> planes{};
  YuvEncoding encoding = YuvEncoding::kBt601Full;
  /// The unit is stored pixels.
  std::optional<Rect> crop{};
  Orientation orientation = Orientation::kUpright;
  /// Unless null, the pixels lie in a platform's buffer, and there are no planes. Only an executor
  /// takes such an image. See lutra/image_buffer.h.
  ImageBuffer* buffer = nullptr;
  ColorSpace color_space{};
  AlphaKind alpha = AlphaKind::kStraight;
  ChromaSiting siting = ChromaSiting::kNone;
  /// Drawing into 8 bits adds an ordered dither, which hides banding.
  bool dithers = false;

  // A `row_stride` of zero means that rows have no padding.
  /// Any format with one plane.
  static BasicImage of(PixelFormat format, std::span<Byte> bytes, int32_t width, int32_t height,
                       int32_t row_stride = 0) {
    return {format, width, height, {packed(bytes, width, row_stride, pixel_bytes(format))}};
  }
  static BasicImage rgb(std::span<Byte> bytes, int32_t width, int32_t height,
                        int32_t row_stride = 0) {
    return of(PixelFormat::kRgb, bytes, width, height, row_stride);
  }
  static BasicImage rgba(std::span<Byte> bytes, int32_t width, int32_t height,
                         int32_t row_stride = 0) {
    return of(PixelFormat::kRgba, bytes, width, height, row_stride);
  }
  static BasicImage bgra(std::span<Byte> bytes, int32_t width, int32_t height,
                         int32_t row_stride = 0) {
    return of(PixelFormat::kBgra, bytes, width, height, row_stride);
  }
  static BasicImage grey(std::span<Byte> bytes, int32_t width, int32_t height,
                         int32_t row_stride = 0) {
    return of(PixelFormat::kGrey, bytes, width, height, row_stride);
  }

  /// Three planes wherever they lie, as Android's YUV_420_888 gives them.
  static BasicImage yuv420(Plane y, Plane u, Plane v, int32_t width, int32_t height) {
    return {PixelFormat::kYuv420, width, height, {y, u, v}};
  }
  /// One buffer: the rows of Y, then rows of U and V in turn with the same stride, made even.
  static BasicImage nv12(std::span<Byte> bytes, int32_t width, int32_t height,
                         int32_t row_stride = 0) {
    return of(PixelFormat::kYuv420, bytes, width, height, row_stride).with_chroma_in_pairs();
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
    return of(PixelFormat::kYuv420, bytes, width, height, row_stride).with_chroma_apart();
  }
  /// NV12 and I420 with 10 bits. Both start as video has them: limited BT.2020, sited left.
  static BasicImage p010(std::span<Byte> bytes, int32_t width, int32_t height,
                         int32_t row_stride = 0) {
    return video(PixelFormat::kYuv420High10, bytes, width, height, row_stride)
        .with_chroma_in_pairs();
  }
  static BasicImage i010(std::span<Byte> bytes, int32_t width, int32_t height,
                         int32_t row_stride = 0) {
    return video(PixelFormat::kYuv420Low10, bytes, width, height, row_stride).with_chroma_apart();
  }

  BasicImage encoded(YuvEncoding yuv) const { return with(&BasicImage::encoding, yuv); }
  BasicImage in(ColorSpace space) const { return with(&BasicImage::color_space, space); }
  BasicImage with_alpha(AlphaKind kind) const { return with(&BasicImage::alpha, kind); }
  BasicImage sited(ChromaSiting place) const { return with(&BasicImage::siting, place); }
  BasicImage dithered() const { return with(&BasicImage::dithers, true); }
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
    BasicImage<const uint8_t> image{format,      width,  height,      {},    encoding, crop,
                                    orientation, buffer, color_space, alpha, siting,   dithers};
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
  static BasicImage video(PixelFormat format, std::span<Byte> bytes, int32_t width, int32_t height,
                          int32_t row_stride) {
    return of(format, bytes, width, height, row_stride)
        .encoded(YuvEncoding::kBt2020Limited)
        .sited(ChromaSiting::kLeft);
  }
  // These two add the planes of U and V that follow Y in its buffer.
  BasicImage with_chroma_in_pairs() const {
    const Plane& y = planes[0];
    const int32_t size = y.pixel_stride;
    const Plane u = packed(after(y, height), half(y.row_stride / size), 0, 2 * size);
    return with(&BasicImage::planes,
                std::array{y, u, Plane{skip(u.bytes, size), u.row_stride, 2 * size}});
  }
  BasicImage with_chroma_apart() const {
    const Plane& y = planes[0];
    const int32_t size = y.pixel_stride;
    const Plane u = packed(after(y, height), half(y.row_stride / size), 0, size);
    return with(&BasicImage::planes,
                std::array{y, u, Plane{after(u, half(height)), u.row_stride, size}});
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
