// Reads Hald CLUTs. Their pixels, row by row, are a table's entries in order.
#include <cmath>

#include "color/table.h"
#include "kernels/reference/pixels.h"
#include "runtime/core/error.h"

namespace lutra {

namespace {

/// `colour_at(pixel number)` gives red, green and blue from 0 to `white`.
Result<ColorTable> read_hald(int64_t width, int64_t height, float white, const auto& colour_at) {
  constexpr int64_t kMinLevel = 2;
  constexpr int64_t kMaxLevel = 16;
  const int64_t level = std::llround(std::cbrt(static_cast<double>(width)));
  if (width != height || level * level * level != width || level < kMinLevel || level > kMaxLevel) {
    return invalid("a picture ", width, " wide and ", height,
                   " high is not a Hald CLUT, which is "
                   "square with a side of 8, 27, 64, ..., 512, ..., 4096");
  }
  ColorTableData data;
  LUTRA_TRY(data.cube.allocate(level * level, 3));
  for (int64_t pixel = 0; pixel < data.cube.count; ++pixel) {
    const auto colour = colour_at(pixel);
    for (int c = 0; c < 3; ++c) data.cube.at(c, pixel) = static_cast<float>(colour[c]) / white;
  }
  return no_throw([&]() -> Result<ColorTable> { return ColorTableData::publish(std::move(data)); });
}

}  // namespace

Result<ColorTable> ColorTable::from_hald(const Image& image) {
  LUTRA_TRY(check_image(image));
  const int64_t width = image.shape()[1];
  return read_hald(width, image.shape()[0], UINT8_MAX, [&](int64_t pixel) {
    return kernels::reference::read_pixel(image, {pixel % width, pixel / width});
  });
}

Result<ColorTable> ColorTable::from_hald(std::span<const uint16_t> rgba, int width, int height) {
  if (std::cmp_not_equal(rgba.size() / 4, int64_t{width} * height)) {
    return invalid(rgba.size(), " samples are not ", width, " by ", height, " RGBA pixels");
  }
  return read_hald(width, height, UINT16_MAX,
                   [&](int64_t pixel) { return rgba.subspan(4 * pixel, 3); });
}

}  // namespace lutra
