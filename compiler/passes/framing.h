// How a picture of any size becomes one that a model takes.
#pragma once

#include "compiler/image_options.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/trials.h"

namespace lutra::compiler {

/// An input that has become an image.
struct FramedImage {
  ValueId image;
  /// What the model is given, as [1, H, W, C].
  ValueId pixels;
  /// Whether that covers the whole picture, and nothing else but a margin to crop.
  bool is_whole;
  bool is_padded;
};

/// Adds the input, and one for its region if it has that. `sides` are the heights and widths that
/// the model takes.
FramedImage add_framed_image(Builder& graph, const std::string& name,
                             const std::vector<ShapeRange>& sides, const ops::Decoding& decoding,
                             const ImageOptions& options);

/// Cuts the share of the padding from each axis of an output that grows in step with the picture.
/// `source` is that output in the method of the trials.
ValueId crop_padding(Builder& graph, ValueId output, const FramedImage& padded,
                     const Trials& trials, ValueId source);

}  // namespace lutra::compiler
