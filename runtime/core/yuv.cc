#include "runtime/core/yuv.h"

namespace lutra {

namespace {

constexpr int32_t fixed(double factor) {
  return static_cast<int32_t>(factor * (1 << YuvFactors::kBits) + (factor < 0 ? -0.5 : 0.5));
}

/// `red` and `blue` are their shares of luma.
constexpr YuvFactors derive(double red, double blue, bool limited) {
  const double green = 1 - red - blue;
  const double luma = limited ? 219.0 / 255 : 1;
  const double u = (limited ? 224.0 / 255 : 1) / (2 - 2 * blue);
  const double v = (limited ? 224.0 / 255 : 1) / (2 - 2 * red);
  // Green takes up the rounding, so that a grey stays exactly grey.
  const auto row = [](double from_red, double from_blue, double sum) {
    return std::array{fixed(from_red), fixed(sum) - fixed(from_red) - fixed(from_blue),
                      fixed(from_blue)};
  };
  const auto [yr, yg, yb] = row(red * luma, blue * luma, luma);
  const auto [ur, ug, ub] = row(-red * u, (1 - blue) * u, 0);
  const auto [vr, vg, vb] = row((1 - red) * v, -blue * v, 0);
  return {.black = limited ? 16 : 0,
          .from_y = fixed(1 / luma),
          .red_from_v = fixed(1 / v),
          .green_from_u = fixed(-blue / green / u),
          .green_from_v = fixed(-red / green / v),
          .blue_from_u = fixed(1 / u),
          .to_y = {yr, yg, yb},
          .to_u = {ur, ug, ub},
          .to_v = {vr, vg, vb}};
}

constexpr YuvFactors kFactors[] = {derive(0.299, 0.114, false), derive(0.299, 0.114, true),
                                   derive(0.2126, 0.0722, false), derive(0.2126, 0.0722, true)};

}  // namespace

const YuvFactors& yuv_factors(YuvEncoding encoding) { return kFactors[static_cast<int>(encoding)]; }

}  // namespace lutra
