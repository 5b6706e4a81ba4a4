// Takes a picture to a float tensor in one pass: decoding, turning, resizing, padding,
// normalizing and tiling, with no more than a few lines in memory.
//
// The resampler works along the picture's stored rows. Where the picture lies on its side, each of
// those becomes a column of the output.
#pragma once

#include "kernels/common/scratch.h"
#include "kernels/image/color_lines.h"
#include "kernels/image/resample_microkernels.h"
#include "kernels/resize/microkernels.h"
#include "runtime/core/image.h"
#include "runtime/ops/image.h"

namespace lutra::kernels {

/// The layout and the scaling of the canvas in the output. Each pair is for rows, then columns.
struct CanvasOutput {
  /// The canvas holds floats or halves.
  const TensorView& view;
  /// The whole canvas, if it is not tiled.
  Pair tile;
  Pair tile_steps;
  Pair steps;
  int64_t channel_step;
  ops::ChannelOrder order;
  ops::Normalization normalization;
  /// The level of the padding, from 0 at black to 1 at white.
  float padding;
  ops::WorkingSpace space{};
  ops::AlphaNormalization alpha{};
  /// Divides rather than multiplies by a reciprocal, so that 51 / 255 is 0.2, as in PyTorch.
  bool divides = false;

  int64_t offset(int axis, int64_t index) const {
    return index / tile[axis] * tile_steps[axis] + index % tile[axis] * steps[axis];
  }
};

/// Resamples one call's first input: an image, or dense planes [3, H, W] of floats or bytes.
class Resampler {
 public:
  Resampler(Isa isa, const ops::Sampling& sampling, const ops::Framing& framing,
            const KernelCall& call);

  /// Enough for an image in any format and orientation.
  size_t scratch_bytes() const { return scratch_bytes_; }
  void run(const CanvasOutput& output);

 private:
  /// The stored rows that a worker has decoded, for formats that cannot be read where they lie.
  struct Ring {
    int worker;
    std::array<int64_t, ByteRows::kMaxCount> rows;
  };

  void inspect_source(const CanvasOutput& output);
  void plan_columns();
  ChannelMap map_channels(const CanvasOutput& output) const;

  Position start_of_row(int64_t index) const;
  const uint8_t* image_row(int64_t index, Ring& ring) const;
  void blend_colors(Range taps, const float* weights, float* quads) const;
  Lookahead blend_down(int64_t index, Ring& ring) const;
  void finish_colors(float* quads, int64_t count) const;
  void store_line(int64_t index, int worker, const ChannelMap& map,
                  const CanvasOutput& output) const;

  Isa isa_;
  const PixelMicrokernels& pixels_;
  const ResampleMicrokernels& resample_;
  const ResizeMicrokernels<float>& resize_;
  const KernelCall& call_;
  const TensorView& source_;
  ops::Framing framing_;
  std::array<ops::ResizeAxis, 2> axes_;

  /// The axis of the canvas that runs along a stored row, and the other one.
  int across_ = 1;
  int down_ = 0;
  Turn turn_;
  /// The order of the samples in a blended line, and how many each pixel has.
  PixelFormat line_format_ = PixelFormat::kRgba;
  bool decodes_ = false;
  Image image_;
  std::optional<ColorReader> reader_;
  /// It is set if the resized lines are not yet the model's colours.
  std::optional<LineConverter> converter_;
  bool clamps_ = false;
  /// The part of each stored row that is needed, counted from the crop's left edge.
  Range read_;
  ColumnTaps columns_{};

  ScratchArray<int32_t> starts_;
  ScratchArray<float> column_weights_;
  ScratchArray<float> row_weights_;
  ScratchArray<const float*> row_pointers_;
  ScratchArray<Rgba> ring_;
  ScratchArray<float> planes_;
  ScratchArray<float> line_;
  ScratchArray<float> quads_;
  /// A line of the canvas, on its way to halves.
  ScratchArray<float> unrounded_;
  size_t scratch_bytes_ = 0;
};

}  // namespace lutra::kernels
