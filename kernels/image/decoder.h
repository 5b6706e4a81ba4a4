// Gives some of an image's pixels as a model's channels, with no resizing.
#pragma once

#include "kernels/image/color_lines.h"
#include "kernels/image/plane_microkernels.h"
#include "runtime/ops/image.h"

namespace lutra::kernels {

/// Weighted sums of up to ColorLine::kLength colours, and the sums of their weights.
struct ColorSums {
  void clear(int64_t count);

  ColorLine colors;
  alignas(kAlignment) float coverage[ColorLine::kStep];
};

/// The weights of a line of colours are the products of these, which are read in whole vectors.
struct WeightLines {
  const float* down;
  const float* across;
};

class Decoder {
 public:
  /// The image must outlive it.
  Decoder(Isa isa, const Image& image, const ops::Decoding& decoding, Sensitivity sensitivity);

  /// A line has at most ColorLine::kLength pixels.
  void read(const PixelLine& stored, PlaneLines<float> channels) const;

  // These two add pixels to sums, which `finish` turns into channels.
  void add(const PixelLine& stored, WeightLines weights, ColorSums& sums) const;
  void add(const ScatteredPixels& pixels, WeightLines weights, ColorSums& sums) const;
  /// A faster way to the sums of a linear filter, which only bytes that need no conversion have.
  bool blends_squares() const { return !colors_; }
  void blend(PixelSquares squares, ColorSums& sums) const {
    squares.wide_cols = wide_cols_;
    planes_.blend_squares(image_.format, stored_, *factors_, squares, sums.colors, sums.coverage);
  }
  void finish(PlaneLines<const float> sums, const float* coverage, int64_t count,
              PlaneLines<float> channels) const {
    planes_.normalize(scales_, sums, coverage, count, channels);
  }

 private:
  /// For an image whose bytes are not yet the model's colours.
  struct Colors {
    ColorReader reader;
    LineConverter converter;
    bool clamps;

    void finish(int64_t count, ColorLine& line) const;
  };

  void gather_yuv(const ScatteredPixels& pixels, ColorLine& line) const;
  void gather_bytes(const ScatteredPixels& pixels, Rgba* rgba) const {
    planes_.gather(image_.format, stored_, *factors_, pixels, rgba);
  }
  void gather_row(const ScatteredPixels& pixels, ColorLine& line) const;

  Isa isa_;
  const PlaneMicrokernels& planes_;
  const Image& image_;
  StoredPlane stored_[3]{};
  int32_t wide_cols_ = 0;
  const YuvFactors* factors_;
  std::optional<Colors> colors_;
  ChannelScaling scales_{};
};

}  // namespace lutra::kernels
