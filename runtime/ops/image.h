// Between images, which have DType::kImage and shape [H, W], and float tensors [1, H, W, C].
#pragma once

#include <array>

#include "lutra/image.h"
#include "runtime/ops/resize.h"
#include "runtime/ops/working_space.h"

namespace lutra::ops {

enum class ChannelOrder : uint8_t { kRgb, kBgr, kGrey, kRgba, kBgra, kLast = kBgra };

constexpr int64_t channel_count(ChannelOrder order) {
  if (order == ChannelOrder::kGrey) return 1;
  return order >= ChannelOrder::kRgba ? 4 : 3;
}

constexpr bool is_blue_first(ChannelOrder order) {
  return order == ChannelOrder::kBgr || order == ChannelOrder::kBgra;
}

/// A tensor holds (x - mean) / deviation, channel by channel, where x runs from 0 at black to 1
/// at white. The attributes take tags 10 and 11 of the operator that holds them.
struct Normalization {
  Triple mean{0, 0, 0};
  Triple deviation{1, 1, 1};

  static void fields(auto& self, auto& visit) {
    visit(10, "mean", self.mean);
    visit(11, "deviation", self.deviation);
  }
  Status check() const;
  /// The mean or the deviation in units of a byte. A float cannot hold 1 / 255, so the nearest
  /// one counts as that, and likewise for other whole numbers.
  static double in_bytes(float fraction);
  friend bool operator==(const Normalization&, const Normalization&) = default;
};

/// The same for a fourth channel, which is straight alpha. It takes tags 25 and 26.
struct AlphaNormalization {
  float mean = 0;
  float deviation = 1;

  static void fields(auto& self, auto& visit) {
    visit(25, "alpha_mean", self.mean);
    visit(26, "alpha_deviation", self.deviation);
  }
  Status check() const { return Normalization{{mean}, {deviation, 1, 1}}.check(); }
};

/// How a pixel of an image becomes a model's channels: it loses any premultiplication, is converted
/// to `space`, and is normalized.
struct Decoding {
  Normalization normalization{};
  ChannelOrder order = ChannelOrder::kRgb;
  WorkingSpace space{};
  AlphaNormalization alpha{};

  static void fields(auto& self, auto& visit) {
    Normalization::fields(self.normalization, visit);
    visit(16, "order", self.order);
    WorkingSpace::fields(self.space, visit);
    AlphaNormalization::fields(self.alpha, visit);
  }
  /// Checks the image too, and gives the floats [1, H, W, C] that it stands for.
  Result<Operand> infer(const Operand& image) const;
};

/// A source, resized and laid on a canvas. What overhangs is cut off, and gaps are padding.
struct Framing {
  Pair source{};
  Pair resized{};
  Pair canvas{};
  /// Where the resized picture's top left corner lies on the canvas.
  Pair corner{};

  /// Along one axis: the part of the canvas that the picture covers.
  Range covered(int axis) const {
    return Range{corner[axis], corner[axis] + resized[axis]}.clipped_to({0, canvas[axis]});
  }
  ResizeAxis resolve(const Sampling& sampling, int axis) const {
    return {sampling, source[axis], resized[axis], std::nullopt, 0, 1};
  }
  Transform to_source() const;
  bool shrinks() const { return resized[0] < source[0] && resized[1] < source[1]; }
  /// The image as it is read. A picture that shrinks has no use for interpolated chroma.
  Image as_read(const Image& image) const {
    return shrinks() ? image.sited(ChromaSiting::kNone) : image;
  }
};

/// The height and width of an image, or of planes [C, H, W].
inline Pair sides_of(const Operand& picture) {
  const int rank = picture.shape.rank();
  return {picture.shape[rank - 2], picture.shape[rank - 1]};
}

/// (image) -> [1, H, W, C]. The picture is resized as it is stored, and then loses any
/// premultiplication and is converted to `space`. Padding is transparent.
struct ReadImage {
  static constexpr std::string_view kName = "read_image";
  static constexpr Arity kArity{1, 1};
  static constexpr bool kTakesImage = true;
  Sampling sampling{};
  Normalization normalization{};
  ChannelOrder order = ChannelOrder::kRgb;
  /// The output's height and width. A zero keeps the picture's proportions, and two keep its size.
  Pair size{0, 0};
  /// A picture that keeps its proportions is centred: kCover crops it, and kInside pads it.
  ResizeFit fit = ResizeFit::kStretch;
  /// If set, the picture's shorter side gets this length: before kCover crops, or before
  /// `longer_side` limits it.
  int64_t shorter_side = 0;
  /// The grey of the padding, as a byte.
  int64_t padding = 0;
  /// The resize is the model's own, so the model's coordinates are still the picture's.
  bool inside_model = false;
  WorkingSpace space{};
  AlphaNormalization alpha{};
  // Without a whole `size`, the picture then shrinks until its longer side is at most this long,
  // and each side that `size` leaves open is stretched to the nearest multiple.
  int64_t longer_side = 0;
  int64_t multiple = 1;

  static void fields(auto& self, auto& visit) {
    Sampling::fields(self.sampling, visit);
    Normalization::fields(self.normalization, visit);
    visit(16, "order", self.order);
    visit(17, "size", self.size);
    visit(18, "fit", self.fit);
    visit(19, "shorter_side", self.shorter_side);
    visit(20, "padding", self.padding);
    visit(21, "inside_model", self.inside_model);
    WorkingSpace::fields(self.space, visit);
    AlphaNormalization::fields(self.alpha, visit);
    visit(27, "longer_side", self.longer_side);
    visit(28, "multiple", self.multiple);
  }
  Result<Operand> infer(Operands inputs) const;

  bool has_fixed_size() const { return size[0] != 0 && size[1] != 0; }
  bool resizes() const { return size != Pair{0, 0} || longer_side != 0 || multiple != 1; }
  Decoding decoding() const { return {normalization, order, space, alpha}; }
  Framing framing(Operands inputs) const;
  TileRule tile_rule(Operands /*inputs*/, const Shape& /*result*/) const {
    if (resizes()) return {};
    return {TileRule::Kind::kPointwise, {kNoAxis, 0, 1, kNoAxis}, kHeight};
  }
};

/// The pixel of a source that lies under the centre of one of `length`.
constexpr int64_t nearest_pixel(int64_t at, int64_t length, int64_t source_length) {
  return (2 * at + 1) * source_length / (2 * length);
}

/// ([1, H, W, C], optional image) -> an image. Values are clamped, converted from `space` and
/// rounded, and NaN is black. Alpha is a fourth channel, or else that of the given image, stretched
/// to the result by taking the nearest pixel. With neither, the result is opaque.
struct WriteImage {
  static constexpr std::string_view kName = "write_image";
  static constexpr Arity kArity{1, 2};
  static constexpr bool kTakesImage = true;
  Normalization normalization{};
  ChannelOrder order = ChannelOrder::kRgb;
  WorkingSpace space{};
  AlphaNormalization alpha{};

  static void fields(auto& self, auto& visit) { Decoding::fields(self, visit); }
  Result<Operand> infer(Operands inputs) const;
  static TileRule tile_rule(Operands inputs, const Shape& result) {
    if (inputs.size() > 1 && inputs[1].shape != result) return {};
    TileRule rule{TileRule::Kind::kPointwise, {kHeight, kWidth}, 0};
    rule.input_sources = {rule.sources, {0, 1}};
    return rule;
  }
};

}  // namespace lutra::ops
