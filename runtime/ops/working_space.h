// The colour space in which a model or a table takes and gives its colours.
#pragma once

#include <optional>

#include "runtime/core/image.h"
#include "runtime/ops/attribute.h"

namespace lutra {

template <>
inline constexpr Primaries kLastEnumerator<Primaries> = Primaries::kBt2020;
template <>
inline constexpr TransferFunction kLastEnumerator<TransferFunction> = TransferFunction::kPq;

namespace ops {

/// The attributes take tags 22 to 24 of the operator that holds them.
struct WorkingSpace {
  /// The space is that of each frame, and not `fixed`.
  bool follows_frame = false;
  ColorSpace fixed{};

  static WorkingSpace of(std::optional<ColorSpace> space) {
    return {!space, space.value_or(kSrgb)};
  }
  static void fields(auto& self, auto& visit) {
    visit(22, "follows_frame", self.follows_frame);
    visit(23, "primaries", self.fixed.primaries);
    visit(24, "transfer", self.fixed.transfer);
  }

  ColorSpace for_image(const Image& image) const {
    return follows_frame || image.format == PixelFormat::kAlpha ? image.color_space : fixed;
  }
  /// Whether colours are held between 0 and 1 on their way to or from this image. Only a model that
  /// asked for a frame's own halves sees others.
  bool clamps(const Image& image) const {
    return !follows_frame || image.format != PixelFormat::kRgbaHalf;
  }
  /// Plain bytes need no clamping, and so keep the overshoot of a cubic filter, as PyTorch does.
  bool clamps_reading(const Image& image) const {
    return clamps(image) &&
           (is_deep(image.format) || is_sited(image) || for_image(image) != image.color_space);
  }
  friend bool operator==(const WorkingSpace&, const WorkingSpace&) = default;
};

}  // namespace ops

}  // namespace lutra
