// Resampling of images [N, H, W, C] along height and width.
#pragma once

#include <optional>

#include "runtime/ops/op.h"

namespace lutra::ops {

enum class ResizeFilter : uint8_t { kLinear, kNearest, kCubic, kLanczos, kLast = kLanczos };

/// Where output pixel o lies in the input. With r = input / output, or 1 / scale:
enum class ResizeCoordinates : uint8_t {
  kHalfPixel,           // (o + 0.5) * r - 0.5
  kHalfPixelSymmetric,  // The same, centred when input * scale is not whole.
  kPytorchHalfPixel,    // The same, but 0 for an output of one pixel.
  kAlignCorners,        // o * (input - 1) / (output - 1)
  kAsymmetric,          // o * r
  kPixelCentre,         // (o + 0.5) * r
  kCrop,                // kAlignCorners over a box; outside the image is `fill`.
  kPytorchPixelCentre,  // kPixelCentre, where a tie falls as r rounds in float32.
  kPytorchCorners,      // kHalfPixel with the r of kAlignCorners, as PyTorch antialiases that.
  kLast = kPytorchCorners,
};

enum class NearestRounding : uint8_t { kFloor, kCeil, kHalfDown, kHalfUp, kLast = kHalfUp };

/// How target sizes are met: exactly, or by one scale that fits inside or covers them.
enum class ResizeFit : uint8_t { kStretch, kInside, kCover, kLast = kCover };

/// Positions are float32, as in PyTorch, which counts whole numbers up to here.
inline constexpr int64_t kMaxResizeSide = int64_t{1} << 24;

/// How outputs are made from inputs. The attributes take tags 2 to 7 of the operator that holds
/// them.
struct Sampling {
  ResizeFilter filter = ResizeFilter::kLinear;
  ResizeCoordinates coordinates = ResizeCoordinates::kHalfPixel;
  NearestRounding rounding = NearestRounding::kFloor;
  bool antialias = false;
  /// Drops taps outside the image and renormalises, rather than repeating the edge.
  bool exclude_outside = false;
  float cubic_a = -0.75F;

  static void fields(auto& self, auto& visit) {
    visit(2, "filter", self.filter);
    visit(3, "coordinates", self.coordinates);
    visit(4, "rounding", self.rounding);
    visit(5, "antialias", self.antialias);
    visit(6, "exclude_outside", self.exclude_outside);
    visit(7, "cubic_a", self.cubic_a);
  }

  /// What PyTorch's `interpolate` does, with align_corners off.
  static Sampling pytorch(ResizeFilter filter, bool antialias);
  /// Checks an operator that resamples a whole picture with these sides.
  Status check(Pair sides) const;
};

/// One axis at one input size: which inputs each output reads, and with what weights.
class ResizeAxis {
 public:
  /// `scale` is absent where the size was given, which keeps the ratio exact.
  ResizeAxis(const Sampling& sampling, int64_t input, int64_t output, std::optional<float> scale,
             float box_begin, float box_end);

  /// Switches to positions in double precision, as PyTorch has for bytes and for float64.
  void take_double_positions();
  /// Then switches to the 16-bit weights of `Resize::as_bytes`. It visits them all, to place their
  /// binary point.
  void take_byte_weights();

  int64_t max_taps() const { return max_taps_; }
  /// The inputs that one output reads. Empty where the output is the fill value.
  Range taps(int64_t out) const;
  /// Writes the weight of each of `taps(out)`.
  void weights(int64_t out, float* weights) const;
  Range inputs_for(Range outputs) const;

 private:
  float position(int64_t out) const;
  int64_t nearest(int64_t out) const;
  /// The inputs that the filter reaches, also beyond the edges.
  Range unclipped_taps(int64_t out) const;
  double double_position(int64_t out) const;
  double double_stretch() const;
  template <class Visit>
  void for_each_double_weight(int64_t out, const Visit& visit) const;

  Sampling sampling_;
  int64_t input_;
  int64_t output_;
  std::optional<float> scale_;
  float box_begin_;
  float box_end_;
  float ratio_;
  float stretch_ = 1;
  float radius_ = 0;
  int64_t max_taps_ = 1;
  bool copies_ = false;
  // The next two members are zero unless the weights are 16-bit.
  double double_ratio_ = 0;
  double byte_weight_unit_ = 0;
};

/// (image, target, optional box). `target` has one entry for each of `axes`: float32 scales
/// or integer sizes. The two differ whenever input * scale is not whole, so they stay distinct.
/// `box` holds the starts and then the ends for kCrop, as fractions of the image.
struct Resize {
  static constexpr std::string_view kName = "resize";
  static constexpr Arity kArity{2, 3};
  static constexpr InputSet kShapeInputs = input_set(1, 2);
  Dims axes{kHeight, kWidth};
  Sampling sampling{};
  float fill = 0;
  ResizeFit fit = ResizeFit::kStretch;
  /// Refuses a scale that does not give a whole number of pixels.
  bool exact_scales = false;
  /// Unless zero, these space the samples while `target` gives sizes. PyTorch computes the sizes
  /// from its scales in double precision.
  float height_scale = 0;
  float width_scale = 0;
  /// The floats hold bytes, and are resized as PyTorch resizes those: across and then down, with
  /// weights in fixed point, and rounded to a byte after each pass.
  bool as_bytes = false;

  static void fields(auto& self, auto& visit) {
    visit(1, "axes", self.axes);
    Sampling::fields(self.sampling, visit);
    visit(8, "fill", self.fill);
    visit(9, "fit", self.fit);
    visit(10, "exact_scales", self.exact_scales);
    visit(11, "height_scale", self.height_scale);
    visit(12, "width_scale", self.width_scale);
    visit(13, "as_bytes", self.as_bytes);
  }
  Result<Operand> infer(Operands inputs) const;

  /// Whether `sampling` and the sizes in the target say all there is to say of it.
  bool only_stretches(const Operand& target) const {
    return target.dtype != DType::kFloat32 && fit == ResizeFit::kStretch && height_scale == 0 &&
           width_scale == 0 && !as_bytes;
  }
  ResizeAxis resolve(Operands inputs, ImageAxis axis) const;
  Window input_window(Operands inputs, const Window& output) const;
  TileRule tile_rule(Operands /*inputs*/, const Shape& /*result*/) const {
    // A crop may run backwards.
    if (sampling.coordinates == ResizeCoordinates::kCrop) return {};
    return TileRule::of_pixels(TileRule::Kind::kWindow);
  }
};

}  // namespace lutra::ops
