#include "kernels/image/lines.h"

namespace lutra::kernels {

Samples samples_of(const Image& image, int plane, Position first, Position step) {
  const Image::Plane& layout = image.planes[plane];
  return {sample_at(image, plane, first),
          step.x * layout.pixel_stride + step.y * layout.row_stride};
}

void read_line(const PixelMicrokernels& microkernels, const Image& image, const PixelLine& stored,
               Rgba* rgba) {
  const auto [first, step, count] = stored;
  const auto plane = [&](int index) { return samples_of(image, index, stored.first, stored.step); };
  if (image.format != PixelFormat::kYuv420) {
    return microkernels.unpack(image.format, plane(0), count, rgba);
  }
  const bool is_odd = (step.x != 0 ? first.x : first.y) % 2 != 0;
  const bool runs_forward = step.x + step.y > 0;
  microkernels.decode_yuv(yuv_factors(image.encoding),
                          {plane(0), plane(1), plane(2), is_odd == runs_forward}, count, rgba);
}

void RowPair::write(const PixelMicrokernels& microkernels, const Image& image) {
  const bool is_yuv = image.format == PixelFormat::kYuv420;
  const YuvFactors& factors = is_yuv ? yuv_factors(image.encoding) : yuv_factors();
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const Samples target = samples_of(image, 0, {cols.begin, row});
    Rgba* rgba = line(row);
    if (pixel_bytes(image.format) == 1) {
      microkernels.encode_luma(factors, rgba, cols.size(), target);
    } else {
      microkernels.pack(image.format, rgba, cols.size(), target);
    }
    // A block that the crop cuts repeats the pixels that it has.
    rgba[-1] = rgba[0];
    rgba[cols.size()] = rgba[cols.size() - 1];
  }
  if (!is_yuv) return;
  const int64_t early = cols.begin % 2;
  const Position corner{cols.begin, rows.begin};
  microkernels.encode_chroma(factors, line(rows.begin) - early, line(rows.end - 1) - early,
                             ceil_div(early + cols.size(), 2), samples_of(image, 1, corner),
                             samples_of(image, 2, corner));
}

}  // namespace lutra::kernels
