// How a model's input is made from an image, or its output drawn as one.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/ops/image.h"

namespace lutra::compiler {

/// How a picture comes to the size that a model takes.
enum class ImageFit : uint8_t {
  kStretch,
  kCrop,
  kLetterbox,
  kPad,     // Its edges are repeated up to a multiple, and results are cropped back.
  kRegion,  // Each run names a rectangle of it, at any angle.
  kNone,    // It must have that size.
};

/// The model's numbers are (x * white - mean) / deviation, where x runs from 0 to 1.
struct ImageOptions {
  /// The input's or output's name in the program, or its position.
  std::string name;
  ops::ChannelOrder order = ops::ChannelOrder::kRgb;
  /// The value of white: by default 255 for a tensor of bytes, and otherwise 1.
  std::optional<float> white{};
  Triple mean{0, 0, 0};
  Triple deviation{1, 1, 1};
  ops::AlphaNormalization alpha{};
  /// Whether the user gave any of those, which then win over what a model's file says.
  bool is_normalized = false;
  /// By default sRGB. An output in colour takes that of the first image input.
  std::optional<ops::WorkingSpace> space{};
  /// For outputs: whether a filter's result has the alpha of its input.
  bool passes_alpha = true;

  // The remaining options are for inputs only. ops::ReadImage describes them.
  /// The size to resize to: by default the model's, if it has a fixed one. A zero stays open.
  std::optional<Pair> size{};
  std::optional<ImageFit> fit{};
  int64_t shorter_side = 0;
  int64_t longer_side = 0;
  int64_t multiple = 1;
  int64_t padding = 0;
  ops::ResizeFilter filter = ops::ResizeFilter::kLinear;
  bool antialias = true;
};

/// Both parsers read "NAME:KEY=VALUE:KEY=VALUE...".
ImageOptions parse_image_input(std::string_view text);
ImageOptions parse_image_output(std::string_view text);

/// `numbers` has one entry for all three channels, or one for each.
Triple to_triple(std::string_view role, std::span<const float> numbers);

}  // namespace lutra::compiler
