#include "kernels/image/lines.h"

namespace lutra::kernels {

Samples samples_of(const Image& image, int plane, Position first, Position step) {
  const Image::Plane& layout = image.planes[plane];
  return {sample_at(image, plane, first),
          step.x * layout.pixel_stride + step.y * layout.row_stride};
}

ChromaLine chroma_line(const Image& image, const PixelLine& stored) {
  const bool is_row = stored.step.x != 0;
  const auto along = [&](Position at) { return is_row ? at.x : at.y; };
  const auto across = [&](Position at) { return is_row ? at.y : at.x; };
  const Position size{image.width, image.height};
  const int64_t direction = along(stored.step);
  const int64_t first = along(stored.first) / 2;
  const int64_t last = (along(stored.first) + direction * (stored.count - 1)) / 2;
  const Rect reach = sampled_area(image);
  const auto exists = [&](int64_t sample) {
    return is_sited(image) && sample >= along({reach.left, reach.top}) / 2 &&
           sample <= along({reach.left + reach.width - 1, reach.top + reach.height - 1}) / 2;
  };
  const auto quarters = [&](bool is_along, int64_t side) {
    return static_cast<int32_t>(
        4 * chroma_weights(image.siting, is_along == is_row ? 1 : 0).neighbour[side]);
  };
  const int64_t own = across(stored.first);
  ChromaLine line{
      .near = {},
      .far = {},
      .far_share = quarters(false, own % 2),
      .count = std::abs(last - first) + 1,
      .before = exists(first - direction) ? 1 : 0,
      .after = exists(last + direction) ? 1 : 0,
      .shares = {quarters(true, direction > 0 ? 0 : 1), quarters(true, direction > 0 ? 1 : 0)},
      .starts_alone = (along(stored.first) % 2 != 0) == (direction > 0)};
  const int64_t start = 2 * (first - line.before * direction);
  const int64_t next = std::clamp<int64_t>(own + 2 * (own % 2) - 1, 0, across(size) - 1);
  for (int plane = 1; plane < 3; ++plane) {
    line.near[plane - 1] =
        samples_of(image, plane, is_row ? Position{start, own} : Position{own, start}, stored.step);
    line.far[plane - 1] = samples_of(
        image, plane, is_row ? Position{start, next} : Position{next, start}, stored.step);
  }
  return line;
}

void read_line(const PixelMicrokernels& microkernels, const Image& image, const PixelLine& stored,
               Rgba* rgba) {
  const auto [first, step, count] = stored;
  const auto plane = [&](int index) { return samples_of(image, index, stored.first, stored.step); };
  if (image.format != PixelFormat::kYuv420) {
    return microkernels.unpack(image.format, plane(0), count, rgba);
  }
  if (is_sited(image)) {
    return microkernels.decode_sited(yuv_factors(image.encoding), plane(0),
                                     chroma_line(image, stored), count, rgba);
  }
  const bool is_odd = (step.x != 0 ? first.x : first.y) % 2 != 0;
  const bool runs_forward = step.x + step.y > 0;
  microkernels.decode_yuv(yuv_factors(image.encoding),
                          {plane(0), plane(1), plane(2), is_odd == runs_forward}, count, rgba);
}

void prefetch_area(const Image& image, const Window& upright) {
  // Down a column, one line of the cache serves many calls.
  if (Turn::of(image.orientation).transposes) return;
  const Position first = stored_position(image, {upright.cols.begin, upright.rows.begin});
  const Position last = stored_position(image, {upright.cols.end - 1, upright.rows.end - 1});
  const auto [left, right] = std::minmax(first.x, last.x);
  const auto [top, bottom] = std::minmax(first.y, last.y);
  for (int plane = 0; plane < plane_count(image.format); ++plane) {
    for (int64_t row = top; row <= bottom; row += plane == 0 ? 1 : 2) {
      const uint8_t* start = sample_at(image, plane, {left, row});
      const int64_t bytes = sample_at(image, plane, {right, row}) - start;
      for (int64_t at = 0; at <= bytes; at += kAlignment) __builtin_prefetch(start + at, 0, 2);
    }
  }
}

void RowPair::write(const PixelMicrokernels& microkernels, const Image& image, Range rows,
                    Range cols) {
  const YuvFactors& factors = is_yuv(image.format) ? yuv_factors(image.encoding) : yuv_factors();
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const Samples target = samples_of(image, 0, {cols.begin, row});
    Rgba* rgba = line(row - rows.begin);
    if (pixel_bytes(image.format) == 1) {
      microkernels.encode_luma(factors, rgba, cols.size(), target);
    } else {
      if (takes_products(image)) microkernels.premultiply(rgba, cols.size());
      if (image.alpha == AlphaKind::kOpaque) microkernels.set_alpha(nullptr, rgba, cols.size());
      microkernels.pack(image.format, rgba, cols.size(), target);
    }
    // A block that the crop cuts repeats the pixels that it has.
    rgba[-1] = rgba[0];
    rgba[cols.size()] = rgba[cols.size() - 1];
  }
  if (!is_yuv(image.format)) return;
  const int64_t early = cols.begin % 2;
  const Position corner{cols.begin, rows.begin};
  microkernels.encode_chroma(factors, line(0) - early, line(rows.size() - 1) - early,
                             ceil_div(early + cols.size(), 2), samples_of(image, 1, corner),
                             samples_of(image, 2, corner));
}

}  // namespace lutra::kernels
