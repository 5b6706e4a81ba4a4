#include "color/pixels.h"

#include "kernels/reference/colors.h"
#include "runtime/core/error.h"

namespace lutra {

Status PixelReader::check() const {
  if (bytes_ != nullptr) return check_image(*bytes_);
  const auto [rgba, width, height] = deep_;
  if (width > 0 && height > 0 && std::cmp_equal(rgba.size() / 4, int64_t{width} * height))
    return {};
  return invalid(rgba.size(), " samples are not ", width, " by ", height, " RGBA pixels");
}

Shape PixelReader::shape() const {
  return bytes_ != nullptr ? bytes_->shape() : Shape{deep_.height, deep_.width};
}

Triple PixelReader::at(int64_t x, int64_t y) const {
  using namespace kernels::reference;
  if (bytes_ != nullptr) {
    const Color color = clamp_color(straighten(*bytes_, read_color(*bytes_, {x, y})));
    return {static_cast<float>(color[0]), static_cast<float>(color[1]),
            static_cast<float>(color[2])};
  }
  constexpr float kWhite = UINT16_MAX;
  const std::span rgb = deep_.rgba.subspan(4 * (y * deep_.width + x), 3);
  return {rgb[0] / kWhite, rgb[1] / kWhite, rgb[2] / kWhite};
}

}  // namespace lutra
