// Reading and writing images, and CLIP tiles.
#include "kernels/reference/colors.h"
#include "kernels/reference/reference.h"
#include "runtime/ops/tiles.h"

namespace lutra::kernels::reference {

namespace {

/// `image` is the picture's, if that is not planes of floats or bytes.
Color color_at(const TensorView& picture, const Image& image, int64_t row, int64_t col) {
  if (picture.dtype == DType::kImage) return read_color(image, {col, row});
  Color color{};
  for (int64_t c = 0; c < 3; ++c) {
    color[c] = picture.dtype == DType::kFloat32 ? picture.at<float>({c, row, col})
                                                : picture.at<uint8_t>({c, row, col}) / 255.0;
  }
  return color;
}

template <class FramingOp>
size_t weights_scratch(const Op& op, const KernelCall& call) {
  const auto& attributes = op.get<FramingOp>();
  const ops::Framing framing = attributes.framing(call.operands);
  return sizeof(float) * (framing.resolve(attributes.sampling, 0).max_taps() +
                          framing.resolve(attributes.sampling, 1).max_taps());
}

/// Calls `put(row, column, color)` for each pixel of the canvas.
template <class FramingOp, class Put>
void paint_canvas(const FramingOp& op, const ops::WorkingSpace& space, const KernelCall& call,
                  double padding, const Put& put) {
  const ops::Framing framing = op.framing(call.operands);
  const TensorView& picture = call.inputs[0];
  const Image image = picture.dtype == DType::kImage ? framing.as_read(picture.image()) : Image();
  const ops::ResizeAxis vertical = framing.resolve(op.sampling, 0);
  const ops::ResizeAxis horizontal = framing.resolve(op.sampling, 1);
  auto* row_weights = reinterpret_cast<float*>(call.scratch);
  float* col_weights = row_weights + vertical.max_taps();
  Box(Shape(framing.canvas)).until_cancelled(call).for_each([&](const Dims& at) {
    if (!framing.covered(0).contains(at[0]) || !framing.covered(1).contains(at[1])) {
      return put(at[0], at[1], Color{padding, padding, padding, 0});
    }
    const Range rows = vertical.taps(at[0] - framing.corner[0]);
    const Range cols = horizontal.taps(at[1] - framing.corner[1]);
    vertical.weights(at[0] - framing.corner[0], row_weights);
    horizontal.weights(at[1] - framing.corner[1], col_weights);
    Color sum{};
    Box({rows.size(), cols.size()}).for_each([&](const Dims& tap) {
      const Color color = color_at(picture, image, rows.begin + tap[0], cols.begin + tap[1]);
      const double weight = double{row_weights[tap[0]]} * col_weights[tap[1]];
      for (size_t c = 0; c < sum.size(); ++c) sum[c] += weight * color[c];
    });
    put(at[0], at[1], in_working_space(image, sum, space));
  });
}

void read_image(const ops::ReadImage& read, const KernelCall& call) {
  const double padding = static_cast<double>(read.padding) / 255;
  paint_canvas(read, read.space, call, padding, [&](int64_t row, int64_t col, const Color& color) {
    std::copy_n(to_channels(read.decoding(), color).begin(), channel_count(read.order),
                call.outputs[0].pixel(0, row, col));
  });
}

void write_image(const ops::WriteImage& write, const KernelCall& call) {
  const Image& frame = call.outputs[0].image();
  const Shape& size = call.outputs[0].shape;
  const int64_t channels = channel_count(write.order);
  draw(frame, [&](Position at) {
    const float* values = call.inputs[0].pixel(0, at.y, at.x);
    Color color{0, 0, 0, 1};
    for (int64_t c = 0; c < 3; ++c) {
      const int64_t from = channels == 1 ? 0 : c;
      color[c] = double{values[from]} * write.normalization.deviation[from] +
                 write.normalization.mean[from];
    }
    if (is_blue_first(write.order)) std::swap(color[0], color[2]);
    if (channels == 4) {
      color[3] = double{values[3]} * write.alpha.deviation + write.alpha.mean;
      if (frame.format == PixelFormat::kAlpha) color.fill(color[3]);
    } else if (call.inputs.size() > 1) {
      const Shape& source = call.inputs[1].shape;
      color[3] =
          read_color(call.inputs[1].image(), {ops::nearest_pixel(at.x, size[1], source[1]),
                                              ops::nearest_pixel(at.y, size[0], source[0])})[3];
    }
    if (write.space.clamps(frame)) color = clamp_color(color);
    color = convert_color(color, write.space.for_image(frame), frame.color_space);
    return frame.format == PixelFormat::kRgbaHalf ? color : clamp_color(color);
  });
}

void clip_tiles(const ops::ClipTiles& clip, const KernelCall& call) {
  const int64_t size = clip.tile_size;
  const int64_t across = index_at(call.operands[2], 1) / size;
  paint_canvas(clip, {}, call, 0, [&](int64_t row, int64_t col, const Color& color) {
    for (int64_t c = 0; c < 3; ++c) {
      call.outputs[0].at<float>({row / size * across + col / size, c, row % size, col % size}) =
          normalize(clip.normalization, c, color[c]);
    }
  });
}

void choose_canvas(const ops::ChooseCanvas& chooser, const KernelCall& call) {
  const Pair picture{index_at(call.operands[0], 0), index_at(call.operands[0], 1)};
  const Pair canvas = chooser.canvas_for(picture);
  std::ranges::copy(chooser.target_for(picture, canvas), call.outputs[0].data<int64_t>());
  std::ranges::copy(canvas, call.outputs[1].data<int64_t>());
}

}  // namespace

void add_images(KernelRegistry& registry) {
  using namespace ops;
  add<read_image, Strides::kAny, weights_scratch<ReadImage>>(registry);
  add<clip_tiles, Strides::kAny, weights_scratch<ClipTiles>>(registry);
  add<write_image>(registry);
  add<choose_canvas>(registry);
}

}  // namespace lutra::kernels::reference
