// Operators on views of a picture, done on the picture itself. Each gives nothing where it cannot.
#pragma once

#include "compiler/passes/pixel_view.h"

namespace lutra::compiler {

/// A tensor of the model, and how a picture holds the same elements, if one does.
struct Viewed {
  ValueId value;
  TrialShape shape;
  std::optional<PixelView> view{};

  int rank() const { return static_cast<int>(shape.size()); }
  /// Whether its pixels have other axes than a picture's.
  bool hides_pixels() const { return view && !view->is_plain(); }
};

using MaybeViewed = std::optional<Viewed>;

/// An operator that treats all pixels alike. It mixes elements only along the `mixed` axes of its
/// result, and its first `data_inputs` broadcast along the others. A reduction may mix the pixels.
MaybeViewed map_pixels(Builder& graph, const Op& op, std::span<const Viewed> inputs,
                       size_t data_inputs, const TrialShape& result, const Dims& mixed);

MaybeViewed multiply_pixels(Builder& graph, const Viewed& a, const Viewed& b);
/// Attention within windows, or between channels.
MaybeViewed attend_pixels(Builder& graph, const Op& op, std::span<const Viewed> inputs,
                          const TrialShape& result);
/// A `gather` or a `gather_elements` with an index for each pixel.
MaybeViewed look_up_pixels(Builder& graph, const Op& op, const Viewed& table, const Viewed& indices,
                           const TrialShape& result);

}  // namespace lutra::compiler
