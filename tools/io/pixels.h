// Between pictures and the tensors that models take and give.
#pragma once

#include <optional>

#include "lutra/color_table.h"
#include "lutra/image.h"
#include "tools/io/array.h"

namespace lutra::tools {

/// Describes bytes [H, W] or [H, W, C], where C is 1, 3 or 4, or 6 or 8 for 16-bit RGB or RGBA.
MutableImage image_of(const Array& picture);

/// Uninitialised RGB or RGBA, whose height and width are the first two of `size`.
Array blank_picture(const Shape& size, bool has_alpha, bool is_deep);

inline bool is_deep(const Array& picture) {
  return picture.shape().rank() == 3 && picture.shape()[2] > 4;
}
bool is_opaque(const Array& picture);

/// Describes 16-bit RGBA, which has eight bytes a pixel.
DeepImage deep_image_of(const Array& picture);

Array to_8_bits(Array picture);
Array to_16_bits(Array picture);
/// Opaque RGBA bytes as RGB, or as grey if they have no colour.
Array to_fewest_channels(const Array& rgba);

Array turn_upright(Array picture, Orientation orientation);

/// An RGBA picture in the layout, channels and dtype that an input declares.
/// `white` is the value that a float tensor has for a full sample. Floats keep all 16 bits.
Array picture_to_tensor(Array picture, const InputInfo& input, float white);

/// The picture that a float32 or uint8 tensor holds, if it is shaped like a grey, RGB or RGBA one.
std::optional<Array> tensor_to_picture(const Tensor& tensor, float white);

}  // namespace lutra::tools
