#include "kernels/image/decoder.h"

#include <cstring>

namespace lutra::kernels {

void ColorSums::clear(int64_t count) {
  const int64_t padded = round_up(count, kRgbaSlack);
  for (float* channel : colors.channels) std::fill_n(channel, padded, 0.0F);
  std::fill_n(coverage, padded, 0.0F);
}

Decoder::Decoder(Isa isa, const Image& image, const ops::Decoding& decoding,
                 Sensitivity sensitivity)
    : isa_(isa),
      planes_(plane_microkernels(isa)),
      image_(image),
      factors_(is_yuv(image.format) ? &yuv_factors(image.encoding) : &yuv_factors()) {
  for (int plane = 0; plane < plane_count(image.format); ++plane) {
    const auto& [bytes, row_stride, pixel_stride] = image.planes[plane];
    stored_[plane] = {bytes.data(), row_stride, pixel_stride};
  }
  if (stored_[0].col_step <= 4 && image.planes[0].bytes.size() <= UINT32_MAX) {
    const Rect area = stored_area(image);
    wide_cols_ = static_cast<int32_t>(area.left + area.width - 2);
  }
  const auto channels = static_cast<int>(channel_count(decoding.order));
  const bool clamps = decoding.space.clamps_reading(image);
  if (clamps || !suits_bytes(image) || is_premultiplied(image) || channels == 4) {
    colors_.emplace(
        Colors{{isa, image}, {isa, image.color_space, decoding.space.for_image(image)}, clamps});
  }
  scales_.channels = channels;
  scales_.gain = colors_ ? 255 : 1;
  scales_.divides = (sensitivity & kAtSteps) != 0;
  const auto in_bytes = [](float level) {
    return static_cast<float>(ops::Normalization::in_bytes(level));
  };
  for (int c = 0; c < channels; ++c) {
    scales_.lanes[c] = c < 3 && is_blue_first(decoding.order) ? 2 - c : c;
    scales_.means[c] = in_bytes(c < 3 ? decoding.normalization.mean[c] : decoding.alpha.mean);
    scales_.deviations[c] =
        in_bytes(c < 3 ? decoding.normalization.deviation[c] : decoding.alpha.deviation);
  }
  for (int c = 0; c < 3; ++c)
    scales_.luma[c] = static_cast<float>(yuv_factors().to_y[c]) / (1 << YuvFactors::kBits);
}

void Decoder::Colors::finish(int64_t count, ColorLine& line) const {
  reader.straighten(count, line);
  converter.convert(count, line);
  if (clamps) converter.clamp(count, line);
}

void Decoder::read(const PixelLine& stored, PlaneLines<float> channels) const {
  ColorLine line;
  // Even with alpha, plain bytes must reach a rounding or a table exactly.
  const bool is_plain =
      !colors_ || (!colors_->clamps && suits_bytes(image_) && !is_premultiplied(image_));
  if (!is_plain) {
    colors_->reader.read(stored, line);
    colors_->finish(stored.count, line);
    return finish({line.channels[0], ColorLine::kStep}, nullptr, stored.count, channels);
  }
  Rgba rgba[ColorLine::kLength + kRgbaSlack];
  read_line(pixel_microkernels(isa_), image_, stored, rgba);
  if (scales_.channels == 4 && !has_alpha(image_))
    pixel_microkernels(isa_).set_alpha(nullptr, rgba, stored.count);
  if (scales_.channels > 1) return planes_.split(scales_, rgba, stored.count, channels);
  constexpr ChannelScaling kBytes{3, {0, 1, 2}, {}, 1, {}, {1, 1, 1}, false};
  planes_.split(kBytes, rgba, stored.count, {line.channels[0], ColorLine::kStep});
  finish({line.channels[0], ColorLine::kStep}, nullptr, stored.count, channels);
}

void Decoder::add(const PixelLine& stored, WeightLines weights, ColorSums& sums) const {
  if (!colors_) {
    Rgba rgba[ColorLine::kLength + kRgbaSlack];
    read_line(pixel_microkernels(isa_), image_, stored, rgba);
    return planes_.add_bytes(rgba, weights.down, weights.across, stored.count, sums.colors,
                             sums.coverage);
  }
  ColorLine line;
  colors_->reader.read(stored, line);
  colors_->finish(stored.count, line);
  planes_.add_colors(line, weights.down, weights.across, stored.count, sums.colors, sums.coverage);
}

void Decoder::add(const ScatteredPixels& pixels, WeightLines weights, ColorSums& sums) const {
  if (colors_) {
    ColorLine line;
    is_yuv(image_.format) && !suits_bytes(image_) ? gather_yuv(pixels, line)
                                                  : gather_row(pixels, line);
    colors_->finish(pixels.count, line);
    return planes_.add_colors(line, weights.down, weights.across, pixels.count, sums.colors,
                              sums.coverage);
  }
  Rgba rgba[ColorLine::kLength + kRgbaSlack];
  gather_bytes(pixels, rgba);
  planes_.add_bytes(rgba, weights.down, weights.across, pixels.count, sums.colors, sums.coverage);
}

/// The pixels are copied into one row, which is then read as any other.
void Decoder::gather_row(const ScatteredPixels& pixels, ColorLine& line) const {
  Rgba words[2 * ColorLine::kLength];
  auto* row = reinterpret_cast<uint8_t*>(words);
  Image packed = image_;
  if (is_yuv(image_.format)) {
    packed.format = PixelFormat::kRgba;
    packed.alpha = AlphaKind::kOpaque;
  }
  const int64_t size = pixel_bytes(packed.format);
  if (is_yuv(image_.format)) gather_bytes(pixels, words);
  for (int64_t at = 0; !is_yuv(image_.format) && at < pixels.count; ++at)
    std::memcpy(row + at * size, sample_at(image_, 0, {pixels.cols[at], pixels.rows[at]}), size);
  packed.planes[0] = {{row, sizeof words}, 0, static_cast<int32_t>(size)};
  ColorReader(isa_, packed).read({{0, 0}, {1, 0}, pixels.count}, line);
}

void Decoder::gather_yuv(const ScatteredPixels& pixels, ColorLine& line) const {
  const ColorMicrokernels& colors = color_microkernels(isa_);
  const SampleLayout layout = layout_of(image_.format);
  const auto number_at = [&](int plane, Position place) {
    const uint8_t* sample = sample_at(image_, plane, place);
    if (layout.bits == 8) return static_cast<float>(*sample);
    return static_cast<float>((sample[0] | sample[1] << 8) >> layout.shift &
                              ((1 << layout.bits) - 1));
  };
  const Rect reach = sampled_area(image_);
  const auto next_to = [](int64_t own, int64_t first, int64_t length) {
    return std::clamp(own + 2 * (own % 2) - 1, first, first + length - 1);
  };
  for (float* channel : line.channels) colors.fill(1, pixels.count, channel);
  for (int64_t at = 0; at < pixels.count; ++at) {
    const Position own{pixels.cols[at], pixels.rows[at]};
    const Position next{next_to(own.x, reach.left, reach.width),
                        next_to(own.y, reach.top, reach.height)};
    const float down = chroma_weights(image_.siting, 0).neighbour[own.y % 2];
    const float across = chroma_weights(image_.siting, 1).neighbour[own.x % 2];
    line.channels[0][at] = number_at(0, own);
    for (int plane = 1; plane < 3; ++plane) {
      const auto along = [&](int64_t row) {
        return (1 - across) * number_at(plane, {own.x, row}) +
               across * number_at(plane, {next.x, row});
      };
      line.channels[plane][at] = (1 - down) * along(own.y) + down * along(next.y);
    }
  }
  colors.multiply(yuv_matrices(image_).to_rgb, pixels.count, line);
  for (int c = 0; !is_deep(image_.format) && c < 3; ++c)
    colors.clamp(line.channels[c], pixels.count);
}

}  // namespace lutra::kernels
