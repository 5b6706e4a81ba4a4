// Sampling of images at positions that are computed at run time.
#pragma once

#include <cmath>

#include "runtime/ops/image.h"

namespace lutra::ops {

enum class GridPadding : uint8_t { kZeros, kBorder, kReflect, kLast = kReflect };

/// (image [N, H, W, C], grid [N, H', W', 2]) -> [N, H', W', C], or the same with a depth axis.
/// The grid holds x, then y, then z, from -1 to 1 across the image.
///
/// An optional third input, the reach [1], changes no result. It says how far, in the grid's units,
/// each position may lie from its own pixel, so that a tile needs only the pixels around it.
struct GridSample {
  static constexpr std::string_view kName = "grid_sample";
  static constexpr Arity kArity{2, 3};
  static constexpr InputSet kShapeInputs = input_set(2);
  ResizeFilter filter = ResizeFilter::kLinear;
  GridPadding padding = GridPadding::kZeros;
  /// -1 and 1 are the centres of the outer pixels, rather than their outer edges.
  bool align_corners = false;

  static void fields(auto& self, auto& visit) {
    visit(1, "filter", self.filter);
    visit(2, "padding", self.padding);
    visit(3, "align_corners", self.align_corners);
  }
  Result<Operand> infer(Operands inputs) const;
  /// The pixels that a position reads along each axis.
  int64_t taps() const {
    if (filter == ResizeFilter::kNearest) return 1;
    return filter == ResizeFilter::kLinear ? 2 : 4;
  }
  Sensitivity sensitivity(Operands /*inputs*/, size_t position, Sensitivity result) const {
    return position == 1 && filter == ResizeFilter::kNearest ? result | kAtSteps : result;
  }
  /// A tile takes its own part of the grid. Without a reach, it may read any pixel.
  static TileRule tile_rule(Operands inputs, const Shape& result);

  /// A reach means something only where this holds.
  static bool keeps_sides(const Shape& image, const Shape& grid) {
    return image.rank() == 4 && sub_dims(image, 1, 3) == sub_dims(grid, 1, 3);
  }
  /// The pixels that a part of the result may read, along a side of this size.
  static Range within_reach(float reach, int64_t side, Range part);
  /// What a tile reports if its grid leads elsewhere.
  static Status out_of_reach();
};

/// (image, grid [R, H, W, 2], optional region [5]) -> [R, H, W, C]: `grid_sample` of what
/// `read_image` would give, which decodes only the pixels that it needs.
///
/// A region changes no result. It is the rectangle that the grid was made to cover, by which an
/// app maps points back: its centre's x and y, its width, its height, and its clockwise angle.
struct SampleImage : GridSample {
  static constexpr std::string_view kName = "sample_image";
  static constexpr Arity kArity{2, 3};
  static constexpr InputSet kShapeInputs{};
  static constexpr bool kTakesImage = true;
  using Region = std::array<float, 5>;

  Decoding decoding{};

  static void fields(auto& self, auto& visit) {
    GridSample::fields(self, visit);
    Decoding::fields(self.decoding, visit);
  }
  Result<Operand> infer(Operands inputs) const;
  /// From the pixels of a result with these sides to those of the picture.
  static Transform to_picture(const Region& region, Pair sides);
};

/// (image [N, H, W, C], boxes [R, 4], the image of each box [R]) -> [R, height, width, C].
/// A box is (left, top, right, bottom). Each output pools bilinear samples of its part of one.
struct RoiAlign {
  static constexpr std::string_view kName = "roi_align";
  static constexpr Arity kArity{3, 3};
  static constexpr int64_t kMaxSamples = 1024;
  Pair size{1, 1};
  /// From the boxes' units to pixels.
  float scale = 1;
  /// Along each side of an output's part. Zero means about one for each pixel.
  int64_t samples = 0;
  /// Pixel centres lie at halves. Otherwise they are whole numbers, and a box spans at least one.
  bool half_pixel = true;
  /// Takes the largest weighted pixel, as ONNX defines it, rather than the mean sample.
  bool largest = false;

  static void fields(auto& self, auto& visit) {
    visit(1, "size", self.size);
    visit(2, "scale", self.scale);
    visit(3, "samples", self.samples);
    visit(4, "half_pixel", self.half_pixel);
    visit(5, "largest", self.largest);
  }
  Result<Operand> infer(Operands inputs) const;
};

/// As RoiAlign, of what `read_image` would give.
struct RoiAlignImage : RoiAlign {
  static constexpr std::string_view kName = "roi_align_image";
  static constexpr bool kTakesImage = true;

  Decoding decoding{};

  static void fields(auto& self, auto& visit) {
    RoiAlign::fields(self, visit);
    Decoding::fields(self.decoding, visit);
  }
  Result<Operand> infer(Operands inputs) const;
};

/// Takes what RoiAlign does. Each output is the largest pixel in its part of a box, whose edges are
/// rounded to whole pixels. A part that lies outside the image gives zero.
struct RoiPool {
  static constexpr std::string_view kName = "roi_pool";
  static constexpr Arity kArity{3, 3};
  Pair size{1, 1};
  float scale = 1;

  static void fields(auto& self, auto& visit) {
    visit(1, "size", self.size);
    visit(2, "scale", self.scale);
  }
  Result<Operand> infer(Operands inputs) const { return RoiAlign{size}.infer(inputs); }
  static Sensitivity sensitivity(Operands /*inputs*/, size_t position, Sensitivity result) {
    return position == 1 ? result | kAtSteps : result;
  }
};

/// The sampling of one box of a RoiAlign along one axis, which has `size` pixels.
class BoxAxis {
 public:
  BoxAxis(const RoiAlign& op, const float* box, int64_t size, ImageAxis axis);

  /// The samples for each output, or nothing if the box is NaN or so large that it would hang.
  std::optional<int64_t> samples() const {
    if (std::isnan(samples_) || samples_ > RoiAlign::kMaxSamples) return std::nullopt;
    return static_cast<int64_t>(std::max(samples_, 0.0F));
  }
  /// Where a sample lies, unless it adds nothing. One up to a pixel outside takes the edge.
  std::optional<float> position(int64_t out, int64_t sample) const {
    const float position = start_ + static_cast<float>(out) * part_ +
                           (static_cast<float>(sample) + 0.5F) * part_ / samples_;
    if (std::isnan(position) || position < -1 || position > size_) return std::nullopt;
    return std::clamp(position, 0.0F, size_ - 1);
  }

 private:
  float size_;
  float start_ = 0;
  float part_ = 0;
  float samples_ = 0;
};

}  // namespace lutra::ops
