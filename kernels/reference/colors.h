// The colours of an image of any depth and space, one pixel at a time and in double precision.
#pragma once

#include <array>
#include <cmath>

#include "runtime/core/image.h"
#include "runtime/core/yuv.h"
#include "runtime/ops/image.h"

namespace lutra::kernels::reference {

/// Red, green, blue and alpha, from 0 at black to 1 at white.
using Color = std::array<double, 4>;

/// A pixel as it is stored, so it may be premultiplied, and lie beyond 0 and 1.
Color read_color(const Image& image, Position upright);
/// Undoes the image's premultiplication, if it has any.
Color straighten(const Image& image, Color color);
/// Holds red, green and blue between 0 and 1. NaN is black.
Color clamp_color(Color color);
Color convert_color(Color color, ColorSpace from, ColorSpace to);

/// A stored colour of the image, made straight and brought into a working space.
Color in_working_space(const Image& image, Color color, const ops::WorkingSpace& space);
float normalize(const ops::Normalization& normalization, int64_t channel, double value);
/// A model's channels for a colour in its space.
std::array<float, 4> to_channels(const ops::Decoding& decoding, Color color);

/// The straight colours of the four stored pixels that share chroma, row by row.
struct ColorBlock {
  std::array<Position, 4> places;
  std::array<Color, 4> colors;

  void write(const Image& image) const;
};

/// Gives each pixel `color_at(its place in the picture)`. A block that the crop cuts repeats the
/// pixels that it has.
template <class ColorAt>
void draw(const Image& image, const ColorAt& color_at) {
  const auto [left, top, width, height] = stored_area(image);
  for (int64_t y = top - top % 2; y < top + height; y += 2) {
    for (int64_t x = left - left % 2; x < left + width; x += 2) {
      ColorBlock block{};
      for (int i = 0; i < 4; ++i) {
        block.places[i] = {std::clamp<int64_t>(x + i % 2, left, left + width - 1),
                           std::clamp<int64_t>(y + i / 2, top, top + height - 1)};
        block.colors[i] = color_at(upright_position(image, block.places[i]));
      }
      block.write(image);
    }
  }
}

}  // namespace lutra::kernels::reference
