// An opaque result in the frame's own space goes straight to bytes. All else goes through floats.
#include "kernels/image/write_image.h"

#include <cstring>

#include "kernels/common/real.h"
#include "kernels/image/color_lines.h"
#include "runtime/ops/image.h"

namespace lutra::kernels {

namespace {

/// The pixels of an image that give a line of the result its alpha, side by side.
class AlphaLine {
 public:
  /// `size` is the result's height and width.
  Samples find(const Image& image, const Shape& size, const PixelLine& line) {
    const Shape source = image.shape();
    if (source == size) {
      const PixelLine stored = stored_line(image, line);
      return samples_of(image, 0, stored.first, stored.step);
    }
    const Position first{ops::nearest_pixel(line.first.x, size[1], source[1]),
                         ops::nearest_pixel(line.first.y, size[0], source[0])};
    const PixelLine stored = stored_line(image, {first, line.step, 1});
    const Samples along = samples_of(image, 0, stored.first, stored.step);
    const int axis = line.step.x != 0 ? 1 : 0;
    const int64_t start = axis == 1 ? line.first.x : line.first.y;
    const int64_t direction = line.step.x + line.step.y;
    for (int64_t at = 0; at < line.count; ++at) {
      const int64_t pixel = ops::nearest_pixel(start + direction * at, size[axis], source[axis]);
      const uint8_t* from =
          along.first + std::abs(pixel - (axis == 1 ? first.x : first.y)) * along.step;
      // Every format with alpha has one word or two.
      std::memcpy(bytes_[at], from, 4);
      if (pixel_bytes(image.format) == 8) std::memcpy(bytes_[at] + 4, from + 4, 4);
    }
    return {bytes_[0], sizeof bytes_[0]};
  }

 private:
  uint8_t bytes_[kMaxLine][8];
};

class WriteImageKernel final : public Kernel {
 public:
  explicit WriteImageKernel(const KernelRequest& request)
      : Kernel({.name = "write_image", .strided = true}),
        isa_(request.isa),
        pixels_(pixel_microkernels(request.isa)),
        op_(request.op.get<ops::WriteImage>()) {}

  Status run(const KernelCall& call) const override {
    const Image& frame = call.outputs[0].image();
    const bool takes_alpha = call.inputs.size() > 1 && has_alpha(call.inputs[1].image()) &&
                             layout_of(frame.format).samples == 4;
    const Image* alpha = takes_alpha ? &call.inputs[1].image() : nullptr;
    const bool is_in_bytes =
        draws_in_bytes(frame) && op_.space.for_image(frame) == frame.color_space &&
        channel_count(op_.order) < 4 && (alpha == nullptr || suits_bytes(*alpha));
    is_in_bytes ? draw_bytes(call, alpha) : draw_colors(call, alpha);
    return {};
  }

 private:
  /// Where red, green, blue or alpha lies in a pixel of the input, and how it is scaled.
  struct Channel {
    int offset;
    float scale;
    float bias;
  };

  Channel channel(int c) const {
    if (c == 3) return {3, op_.alpha.deviation, op_.alpha.mean};
    int offset = is_blue_first(op_.order) ? 2 - c : c;
    if (op_.order == ops::ChannelOrder::kGrey) offset = 0;
    return {offset, op_.normalization.deviation[offset], op_.normalization.mean[offset]};
  }

  static int64_t channel_step(const TensorView& input) {
    return holds_halves(input) ? 1 : input.strides[kChannels];
  }

  /// Gives a line's first pixel and the step to the next. Halves are widened into `room`.
  static std::pair<const float*, int64_t> floats_of(const TensorView& input, const PixelLine& line,
                                                    float* room) {
    const int64_t step = line.step.y * input.strides[kHeight] + line.step.x * input.strides[kWidth];
    if (!holds_halves(input)) return {input.pixel(0, line.first.y, line.first.x), step};
    const int64_t channels = input.shape[kChannels];
    convert_precision(sizeof(Float16),
                      {line.count, channels, input.pixel<Float16>(0, line.first.y, line.first.x),
                       step, 1, room, channels, 1});
    return {room, channels};
  }

  void draw_bytes(const KernelCall& call, const Image* alpha) const {
    FloatLine channels{};
    for (int c = 0; c < 3; ++c) {
      const auto [offset, scale, bias] = channel(c);
      channels.offsets[c] = offset * channel_step(call.inputs[0]);
      channels.scales[c] = 255 * scale;
      channels.biases[c] = 255 * bias;
    }
    draw(pixels_, call.outputs[0].image(), false, *call.threads,
         [&](const PixelLine& line, Rgba* rgba, Samples /*target*/) {
           float widened[3 * kMaxLine];
           FloatLine floats = channels;
           std::tie(floats.first, floats.step) = floats_of(call.inputs[0], line, widened);
           pixels_.quantize(floats, line.count, rgba);
           if (alpha == nullptr) return;
           AlphaLine room;
           Rgba source[kMaxLine + kRgbaSlack];
           pixels_.unpack(PixelFormat::kRgba, room.find(*alpha, call.outputs[0].shape, line),
                          line.count, source);
           pixels_.set_alpha(source, rgba, line.count);
         });
  }

  void draw_colors(const KernelCall& call, const Image* alpha) const {
    const Image& frame = call.outputs[0].image();
    const ColorMicrokernels& colors = color_microkernels(isa_);
    const LineConverter converter(isa_, op_.space.for_image(frame), frame.color_space);
    const bool has_four = channel_count(op_.order) == 4;
    const bool draws_mask = has_four && frame.format == PixelFormat::kAlpha;
    ColorWriter(isa_, frame)
        .draw<AlphaLine>(false, *call.threads,
                         [&](const PixelLine& upright, ColorLine& line, AlphaLine& room) {
                           const int64_t count = upright.count;
                           if (alpha != nullptr) {
                             sample_microkernels(isa_).load_pixels(
                                 layout_of(alpha->format),
                                 room.find(*alpha, call.outputs[0].shape, upright), count, line);
                           } else {
                             colors.fill(1, count, line.channels[3]);
                           }
                           float widened[4 * ColorLine::kLength];
                           const auto [first, step] = floats_of(call.inputs[0], upright, widened);
                           for (int c = 0; c < (has_four ? 4 : 3); ++c) {
                             const auto [offset, scale, bias] = channel(draws_mask ? 3 : c);
                             colors.gather(first + offset * channel_step(call.inputs[0]), step,
                                           scale, bias, count, line.channels[c]);
                           }
                           colors.clamp(line.channels[3], count);
                           if (op_.space.clamps(frame)) converter.clamp(count, line);
                           converter.convert(count, line);
                           if (converter.converts() && frame.format != PixelFormat::kRgbaHalf)
                             converter.clamp(count, line);
                         });
  }

  Isa isa_;
  const PixelMicrokernels& pixels_;
  ops::WriteImage op_;
};

}  // namespace

KernelResult create_write_image(const KernelRequest& request) {
  return construct<WriteImageKernel>(request);
}

}  // namespace lutra::kernels
