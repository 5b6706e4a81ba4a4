#include "kernels/image/color_lines.h"

#include "runtime/core/dither.h"

namespace lutra::kernels {

ColorReader::ColorReader(Isa isa, const Image& image)
    : pixels_(pixel_microkernels(isa)),
      samples_(sample_microkernels(isa)),
      colors_(color_microkernels(isa)),
      image_(image),
      layout_(layout_of(image.format)),
      to_rgb_(yuv_matrices(image).to_rgb) {}

void ColorReader::read_chroma(const ChromaLine& chroma, int index, float* pixels) const {
  // Whole vectors read past the samples.
  float room[ColorLine::kLength / 2 + 32];
  float* samples = room + 1;
  colors_.fill(0, 16, samples + chroma.count);
  const auto load = [&](Samples row, int32_t quarters, bool adds) {
    samples_.load_plane(layout_, row, chroma.before + chroma.count + chroma.after,
                        static_cast<float>(quarters) / 4, adds, samples - chroma.before);
  };
  load(chroma.near[index], 4 - chroma.far_share, false);
  if (chroma.far_share > 0) load(chroma.far[index], chroma.far_share, true);
  if (chroma.before == 0) samples[-1] = samples[0];
  if (chroma.after == 0) samples[chroma.count] = samples[chroma.count - 1];
  samples_.upsample(
      samples, chroma.count,
      {static_cast<float>(chroma.shares[0]) / 4, static_cast<float>(chroma.shares[1]) / 4},
      pixels - (chroma.starts_alone ? 1 : 0));
}

void ColorReader::read(const PixelLine& stored, ColorLine& line) const {
  const int64_t count = stored.count;
  const Samples first_plane = samples_of(image_, 0, stored.first, stored.step);
  if (layout_.samples > 1) {
    samples_.load_pixels(layout_, first_plane, count, line);
  } else if (suits_bytes(image_)) {
    Rgba rgba[ColorLine::kLength + kRgbaSlack];
    read_line(pixels_, image_, stored, rgba);
    samples_.load_pixels(layout_of(PixelFormat::kRgba), {reinterpret_cast<uint8_t*>(rgba), 4},
                         count, line);
  } else if (is_yuv(image_.format)) {
    // A line of chroma may start an entry early, at the end of the channel before.
    const ChromaLine chroma = chroma_line(image_, stored);
    read_chroma(chroma, 1, line.channels[2]);
    read_chroma(chroma, 0, line.channels[1]);
    samples_.load_plane(layout_, first_plane, count, 1, false, line.channels[0]);
    colors_.multiply(to_rgb_, count, line);
    for (int c = 0; !is_deep(image_.format) && c < 3; ++c) colors_.clamp(line.channels[c], count);
  } else {
    for (int c = 0; c < 3; ++c) {
      samples_.load_plane(layout_, first_plane, count, 1.0F / UINT16_MAX, false, line.channels[c]);
    }
  }
  if (!has_alpha(image_)) colors_.fill(1, count, line.channels[3]);
}

void ColorReader::straighten(int64_t count, ColorLine& line, float white) const {
  if (is_premultiplied(image_)) colors_.straighten(white, layout_.holds_halves, count, line);
}

ColorWriter::ColorWriter(Isa isa, const Image& image)
    : samples_(sample_microkernels(isa)),
      colors_(color_microkernels(isa)),
      image_(image),
      layout_(layout_of(image.format)),
      from_rgb_(yuv_matrices(image).from_rgb) {}

void ColorWriter::write_row(int64_t row, Range cols, ColorLine& line) const {
  const int64_t count = cols.size();
  const bool is_planar = layout_.samples == 1;
  if (is_planar) {
    colors_.multiply(from_rgb_, count, line);
  } else if (takes_products(image_)) {
    for (int c = 0; !layout_.holds_halves && c < 3; ++c) colors_.clamp(line.channels[c], count);
    colors_.premultiply(layout_.pitch == 10 && has_alpha(image_) ? 3 : 0, count, line);
    if (!has_alpha(image_)) colors_.fill(1, count, line.channels[3]);
  }
  if (is_dithered(image_)) {
    float pattern[2 * kDitherPeriod];
    for (int at = 0; at < 2 * kDitherPeriod; ++at) {
      pattern[at] = dither_at(cols.begin + at, row) / (is_planar ? 1.0F : 255.0F);
    }
    for (int c = 0; c < (is_planar ? 1 : 3); ++c) {
      colors_.add_pattern(pattern, kDitherPeriod, count, line.channels[c]);
    }
  }
  const Samples target = samples_of(image_, 0, {cols.begin, row});
  if (is_planar) return samples_.store_plane(layout_, line.channels[0], count, target);
  samples_.store_pixels(layout_, line, count, target);
}

void ColorWriter::write_chroma(int plane, Range rows, Range cols, Lines& lines) const {
  float* top = lines[0].channels[plane];
  float* bottom = lines[rows.size() - 1].channels[plane];
  // A block that the crop cuts repeats the pixels that it has. The entry before a channel is the
  // last of the one before, which no pixel reaches.
  for (float* pixels : {top, bottom}) {
    *(pixels - 1) = pixels[0];
    pixels[cols.size()] = pixels[cols.size() - 1];
  }
  const int64_t early = cols.begin % 2;
  const int64_t count = ceil_div(early + cols.size(), 2);
  float* samples = lines[0].channels[3];
  samples_.downsample(top - early, bottom - early, chroma_weights(image_.siting, 0).drawn,
                      chroma_weights(image_.siting, 1).drawn, count, samples);
  samples_.store_plane(layout_, samples, count,
                       samples_of(image_, plane, {cols.begin, rows.begin}));
}

void ColorWriter::write(Range rows, Range cols, Lines& lines) const {
  for (int64_t row = rows.begin; row < rows.end; ++row)
    write_row(row, cols, lines[row - rows.begin]);
  for (int plane = 1; plane < plane_count(image_.format); ++plane)
    write_chroma(plane, rows, cols, lines);
}

}  // namespace lutra::kernels
