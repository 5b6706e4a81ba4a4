#include "kernels/image/resampler.h"

#include <cmath>

#include "kernels/common/real.h"

namespace lutra::kernels {

namespace {

constexpr int64_t kQuad = 4;

int64_t padded_taps(const ops::ResizeAxis& axis) {
  return round_up(axis.max_taps(), ColumnTaps::kUnit);
}

int64_t ring_rows(const ops::ResizeAxis& axis) {
  return std::min<int64_t>(axis.max_taps(), ByteRows::kMaxCount);
}

}  // namespace

Resampler::Resampler(Isa isa, const ops::Sampling& sampling, const ops::Framing& framing,
                     const KernelCall& call)
    : isa_(isa),
      pixels_(pixel_microkernels(isa)),
      resample_(resample_microkernels(isa)),
      resize_(resize_microkernels<float>(isa)),
      call_(call),
      source_(call.inputs[0]),
      framing_(framing),
      axes_{framing.resolve(sampling, 0), framing.resolve(sampling, 1)} {
  const bool is_image = source_.dtype == DType::kImage;
  // The most of `size(across, down)` over the ways that the source may lie.
  const auto most = [&](const auto& size) {
    return std::max(size(1, 0), is_image ? size(0, 1) : 0);
  };
  const int64_t canvas = most([&](int across, int) { return framing.canvas[across]; });
  const int64_t row = most([&](int across, int) { return framing.source[across]; });
  const int64_t taps = std::max(padded_taps(axes_[0]), padded_taps(axes_[1]));

  ScratchLayout layout(call);
  starts_ = layout.shared<int32_t>(canvas);
  column_weights_ = layout.shared<float>(most([&](int across, int) {
    return framing.covered(across).size() * padded_taps(axes_[across]);
  }));
  row_weights_ = layout.per_worker<float>(taps);
  if (is_image) {
    ring_ = layout.per_worker<Rgba>(most([&](int across, int down) {
      return ring_rows(axes_[down]) * (framing.source[across] + kRgbaSlack);
    }));
  } else {
    row_pointers_ = layout.per_worker<const float*>(taps);
    planes_ = layout.per_worker<float>(3 * row + kLineSlack);
  }
  line_ = layout.per_worker<float>(kQuad * (row + taps) + kLineSlack);
  quads_ = layout.per_worker<float>(kQuad * canvas + kLineSlack);
  if (holds_halves(call.outputs[0]))
    unrounded_ =
        layout.per_worker<float>(std::max<int64_t>(call.outputs[0].shape[kChannels], 3) * canvas);
  scratch_bytes_ = layout.bytes();
}

void Resampler::inspect_source(const CanvasOutput& output) {
  if (source_.dtype != DType::kImage) return;
  image_ = framing_.as_read(source_.image());
  turn_ = Turn::of(image_.orientation);
  if (turn_.transposes) std::swap(across_, down_);
  decodes_ = is_yuv(image_.format) || is_deep(image_.format) ||
             image_.planes[0].pixel_stride != pixel_bytes(image_.format);
  if (!decodes_) line_format_ = image_.format;
  clamps_ = output.space.clamps_reading(image_);
  if (clamps_ || is_premultiplied(image_) || channel_count(output.order) == 4) {
    converter_.emplace(isa_, image_.color_space, output.space.for_image(image_));
  }
  if (converter_ || !suits_bytes(image_)) reader_.emplace(isa_, image_);
}

/// A mirrored row is blended as it lies, and only the taps are turned round.
void Resampler::plan_columns() {
  const ops::ResizeAxis& axis = axes_[across_];
  const Range covered = framing_.covered(across_);
  const int64_t first = covered.begin - framing_.corner[across_];
  const auto as_stored = [&](Range taps) {
    const int64_t length = framing_.source[across_];
    return turn_.reverses_cols ? Range{length - taps.end, length - taps.begin} : taps;
  };
  read_ = as_stored({axis.taps(first).begin, axis.taps(first + covered.size() - 1).end});
  columns_ = {covered.size(), 1, starts_[0], column_weights_[0], padded_taps(axis)};
  for (int64_t col = 0; col < covered.size(); ++col) {
    const Range taps = as_stored(axis.taps(first + col));
    float* weights = column_weights_[0] + col * columns_.weight_step;
    axis.weights(first + col, weights);
    if (turn_.reverses_cols) std::reverse(weights, weights + taps.size());
    std::fill(weights + taps.size(), weights + columns_.weight_step, 0.0F);
    starts_[0][col] = static_cast<int32_t>((taps.begin - read_.begin) * pixel_bytes(line_format_));
    columns_.taps = std::max(columns_.taps, taps.size());
  }
}

ChannelMap Resampler::map_channels(const CanvasOutput& output) const {
  const auto in_source_units = [&](float fraction) {
    return source_.dtype == DType::kFloat32 ? fraction : ops::Normalization::in_bytes(fraction);
  };
  const PixelFormat format = converter_ ? PixelFormat::kRgba : line_format_;
  const bool reverses = (format == PixelFormat::kBgra) != is_blue_first(output.order);
  ChannelMap map{};
  map.sums = output.order == ops::ChannelOrder::kGrey;
  map.divides = output.divides;
  for (int c = 0; c < 3; ++c) {
    const double share = map.sums ? std::ldexp(yuv_factors().to_y[c], -YuvFactors::kBits) : 1;
    const double mean = in_source_units(output.normalization.mean[map.sums ? 0 : c]);
    const double deviation = in_source_units(output.normalization.deviation[map.sums ? 0 : c]);
    const double factor = map.divides ? share : share / deviation;
    if (pixel_bytes(format) > 1) map.lanes[c] = reverses ? 2 - c : c;
    map.scales[c] = static_cast<float>(factor);
    map.biases[c] = static_cast<float>(-factor * mean);
    map.divisors[c] = static_cast<float>(deviation);
  }
  map.has_alpha = channel_count(output.order) == 4;
  const double deviation = in_source_units(output.alpha.deviation);
  const double factor = map.divides ? 1 : 1 / deviation;
  map.lanes[3] = 3;
  map.scales[3] = static_cast<float>(factor);
  map.biases[3] = static_cast<float>(-factor * in_source_units(output.alpha.mean));
  map.divisors[3] = static_cast<float>(deviation);
  return map;
}

Position Resampler::start_of_row(int64_t index) const {
  const Rect area = stored_area(image_);
  return {area.left + read_.begin,
          area.top + (turn_.reverses_rows ? area.height - 1 - index : index)};
}

const uint8_t* Resampler::image_row(int64_t index, Ring& ring) const {
  const Position first = start_of_row(index);
  if (!decodes_) return sample_at(image_, 0, first);
  const int64_t slot = index % ring_rows(axes_[down_]);
  Rgba* rgba = ring_[ring.worker] + slot * (read_.size() + kRgbaSlack);
  if (std::exchange(ring.rows[slot], index) != index) {
    read_line(pixels_, image_, {first, {1, 0}, read_.size()}, rgba);
  }
  return reinterpret_cast<const uint8_t*>(rgba);
}

/// A ring of floats would be four times as large, so each line decodes all of its rows.
void Resampler::blend_colors(Range taps, const float* weights, float* quads) const {
  ColorLine line{};
  for (int64_t at = 0; at < read_.size(); at += ColorLine::kLength) {
    const int64_t count = std::min(ColorLine::kLength, read_.size() - at);
    for (int64_t tap = 0; tap < taps.size(); ++tap) {
      const Position first = start_of_row(taps.begin + tap);
      reader_->read({{first.x + at, first.y}, {1, 0}, count}, line);
      color_microkernels(isa_).to_quads(line, 255 * weights[tap], tap > 0, count,
                                        quads + kQuad * at);
    }
  }
}

/// Leaves line `index` of the resized picture, still at the source's width, in `line_`.
/// Returns how far it has fetched ahead.
Lookahead Resampler::blend_down(int64_t index, Ring& ring) const {
  const int worker = ring.worker;
  const Range taps = axes_[down_].taps(index);
  float* weights = row_weights_[worker];
  axes_[down_].weights(index, weights);
  Lookahead ahead{reinterpret_cast<const uint8_t*>(line_[worker]), 0};
  const auto blend_bytes = [&](const auto& row_at, int64_t length, float* sums) {
    ahead = {row_at(decodes_ ? taps.begin : taps.end - 1), length};
    const Pieces groups(taps, ByteRows::kMaxCount);
    for (int64_t group = 0; group < groups.count(); ++group) {
      const Range part = groups[group];
      ByteRows rows{part.size(), {}, weights + (part.begin - taps.begin)};
      for (int64_t tap = 0; tap < part.size(); ++tap) rows.rows[tap] = row_at(part.begin + tap);
      resample_.blend_bytes(rows, length, group > 0, sums, ahead);
    }
  };
  if (!suits_bytes(image_)) {
    blend_colors(taps, weights, line_[worker]);
    return ahead;
  }
  if (source_.dtype == DType::kImage) {
    blend_bytes([&](int64_t row) { return image_row(row, ring); },
                read_.size() * pixel_bytes(line_format_), line_[worker]);
    return ahead;
  }
  for (int64_t c = 0; c < 3; ++c) {
    float* plane = planes_[worker] + c * read_.size();
    if (source_.dtype == DType::kUint8) {
      blend_bytes([&](int64_t row) { return &source_.at<uint8_t>({c, row, read_.begin}); },
                  read_.size(), plane);
      continue;
    }
    for (int64_t tap = 0; tap < taps.size(); ++tap) {
      row_pointers_[worker][tap] = &source_.at<float>({c, taps.begin + tap, 0});
    }
    resize_.in_lanes.rows(row_pointers_[worker], weights, taps.size(), read_.begin, read_.size(),
                          plane);
  }
  resample_.interleave(planes_[worker], read_.size(), read_.size(), line_[worker]);
  return ahead;
}

/// Leaves straight RGBA in the model's space. It works on the resized line, which is often far
/// shorter than the image's.
void Resampler::finish_colors(float* quads, int64_t count) const {
  const ColorMicrokernels& colors = color_microkernels(isa_);
  const int red = line_format_ == PixelFormat::kBgra ? 2 : 0;
  const int spread = pixel_bytes(line_format_) > 1 ? 1 : 0;
  // Levels that need no conversion keep their bits.
  const float white = clamps_ ? 1 : 255;
  ColorLine line{};
  for (int64_t at = 0; at < count; at += ColorLine::kLength) {
    const int64_t length = std::min(ColorLine::kLength, count - at);
    colors.from_quads(quads + kQuad * at, {red, spread, spread * (2 - red), 3}, white / 255, length,
                      line);
    if (!has_alpha(image_)) colors.fill(white, length, line.channels[3]);
    reader_->straighten(length, line, white);
    converter_->convert(length, line);
    if (clamps_) converter_->clamp(length, line);
    colors.to_quads(line, 255 / white, false, length, quads + kQuad * at);
  }
}

void Resampler::store_line(int64_t index, int worker, const ChannelMap& map,
                           const CanvasOutput& output) const {
  const int64_t run = output.tile[across_];
  for (int64_t at = 0; at < framing_.canvas[across_]; at += run) {
    const float* quads = quads_[worker] + kQuad * at;
    const int64_t first = output.offset(down_, index) + output.offset(across_, at);
    if (holds_halves(output.view)) {
      const int64_t channels = ops::channel_count(output.order);
      resample_.store_channels(quads, run, map, {unrounded_[worker], channels, 1});
      convert_precision(sizeof(float), {run, channels, unrounded_[worker], channels, 1,
                                        output.view.data<Float16>() + first, output.steps[across_],
                                        output.channel_step});
    } else {
      resample_.store_channels(
          quads, run, map,
          {output.view.data<float>() + first, output.steps[across_], output.channel_step});
    }
  }
}

void Resampler::run(const CanvasOutput& output) {
  inspect_source(output);
  plan_columns();
  const ChannelMap map = map_channels(output);
  const float padding = output.padding * (source_.dtype == DType::kFloat32 ? 1.0F : 255.0F);
  const int64_t step = pixel_bytes(line_format_);
  const Range covered = framing_.covered(down_);

  // Each band decodes its first rows afresh, so there are only a few for each thread.
  constexpr int64_t kBandsPerThread = 8;
  const Pieces bands = Pieces::about(
      std::max(kBandsPerThread * call_.threads->size(),
               (Shape(framing_.source).element_count() + Shape(framing_.canvas).element_count()) /
                   kMostElementsAtOnce),
      {0, framing_.canvas[down_]}, kCacheLineFloats / 2);
  call_.threads->parallel_for(bands.count(), [&](int64_t band, int worker) {
    Ring ring{worker, {}};
    ring.rows.fill(-1);
    float* quads = quads_[worker];
    const auto clear = [&] {
      std::fill_n(quads, kQuad * framing_.canvas[across_] + kLineSlack, padding);
      for (int64_t at = 0; map.has_alpha && at < framing_.canvas[across_]; ++at)
        quads[kQuad * at + 3] = 0;
    };
    clear();
    // Taps of no weight reach past the line's end, and must not find NaN there.
    std::fill_n(line_[worker] + read_.size() * step, kQuad * columns_.weight_step + kLineSlack,
                0.0F);
    for (int64_t index = bands[band].begin; index < bands[band].end; ++index) {
      if (index == covered.end) clear();
      if (covered.contains(index)) {
        const Lookahead ahead = blend_down(index - framing_.corner[down_], ring);
        float* picture = quads + kQuad * framing_.covered(across_).begin;
        resample_.blend_columns(line_[worker], step, columns_, picture, ahead);
        if (converter_) finish_colors(picture, columns_.count);
      }
      store_line(index, worker, map, output);
    }
  });
}

}  // namespace lutra::kernels
