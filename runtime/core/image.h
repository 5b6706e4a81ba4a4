// Checking an image's description, and the geometry that follows from it.
#pragma once

#include "lutra/image.h"
#include "lutra/status.h"
#include "runtime/core/buffer.h"
#include "runtime/core/pixel_format.h"
#include "runtime/core/tensor_view.h"

namespace lutra {

/// An orientation as steps from a picture's (x, y) to a stored (column, row): first swap the two
/// if `transposes`, then count each from the far end of the crop if it is reversed.
struct Turn {
  bool transposes = false;
  bool reverses_cols = false;
  bool reverses_rows = false;

  static constexpr Turn of(Orientation orientation) {
    using enum Orientation;
    const auto is_any = [&](auto... choices) { return ((orientation == choices) || ...); };
    return {is_any(kTranspose, kRotate90, kTransverse, kRotate270),
            is_any(kMirror, kRotate180, kTransverse, kRotate270),
            is_any(kFlip, kRotate180, kTransverse, kRotate90)};
  }
};

/// A pixel, or the step from one to another.
struct Position {
  int64_t x = 0;
  int64_t y = 0;

  friend Position operator-(Position a, Position b) { return {a.x - b.x, a.y - b.y}; }
};

template <class Byte>
Rect stored_area(const BasicImage<Byte>& image) {
  return image.crop.value_or(Rect{0, 0, image.width, image.height});
}

/// Converts a pixel's position in the upright picture to that in storage, and back.
Position stored_position(const Image& image, Position upright);
Position upright_position(const Image& image, Position stored);

constexpr bool has_alpha(const Image& image) {
  return layout_of(image.format).samples == 4 && image.alpha != AlphaKind::kOpaque;
}

constexpr bool is_premultiplied(const Image& image) {
  return has_alpha(image) && image.alpha == AlphaKind::kPremultiplied;
}

/// Whether drawing multiplies the colours by alpha.
constexpr bool takes_products(const Image& image) {
  return layout_of(image.format).samples == 4 && image.alpha != AlphaKind::kStraight;
}

constexpr bool is_sited(const Image& image) {
  return is_yuv(image.format) && image.siting != ChromaSiting::kNone;
}

constexpr bool is_dithered(const Image& image) { return image.dithers && !is_deep(image.format); }

/// The stored pixels whose samples a read may touch. Interpolating chroma reaches past the crop, so
/// that a tile has the colours of the whole picture.
Rect sampled_area(const Image& image);

/// Whether both are YUV, and the same pixels of their pictures share samples at the same place.
/// Chroma then goes from one to the other without interpolation, which could only blur it.
bool share_chroma_grid(const Image& a, const Image& b);

/// How many of one plane's columns and rows belong to these stored pixels.
constexpr Position sample_counts(const Rect& area, int plane) {
  if (plane == 0) return {area.width, area.height};
  return {(int64_t{area.width} + area.left % 2 + 1) / 2,
          (int64_t{area.height} + area.top % 2 + 1) / 2};
}

/// Casts away const. The image must be an output, which the caller gave as a MutableImage.
MutableImage as_mutable(const Image& image);

/// The sample of one plane that belongs to a stored pixel. As with a TensorView, kernels write
/// only through their outputs, which the caller gave as a MutableImage.
inline uint8_t* sample_at(const Image& image, int plane, Position stored) {
  const int halve = plane == 0 ? 0 : 1;
  const auto& [bytes, row_stride, pixel_stride] = image.planes[plane];
  return const_cast<uint8_t*>(bytes.data()) + (stored.y >> halve) * row_stride +
         (stored.x >> halve) * pixel_stride;
}

/// A window of the upright picture.
Image crop_picture(const Image& image, const Window& window);
/// Moves the window's edges back, where they would part pixels that share a colour sample.
Window whole_samples(const Image& frame, const Window& window);

Status check_color_space(ColorSpace space);
/// Checks all of a description but its planes.
Status check_geometry(const Image& image);
/// Passes only if every sample lies inside its plane. Allocates nothing then.
Status check_image(const Image& image);

/// Copies a picture into `storage`, which grows only when the picture does, or a pixel outgrows
/// four bytes.
Result<Image> copy_picture(const Image& image, Buffer& storage);

}  // namespace lutra
