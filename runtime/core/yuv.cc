#include "runtime/core/yuv.h"

#include "runtime/core/pixel_format.h"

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

/// Red's and blue's shares of luma. Each serves two encodings: full range, and then limited.
constexpr std::array<double, 2> kShares[] = {{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}};

constexpr auto kFactors = [] {
  std::array<YuvFactors, 2 * std::size(kShares)> factors{};
  for (size_t at = 0; at < factors.size(); ++at) {
    factors[at] = derive(kShares[at / 2][0], kShares[at / 2][1], at % 2 == 1);
  }
  return factors;
}();

/// From samples with these zeros, or to them.
ColorMatrix to_matrix(const double (&factors)[3][3], const double (&before)[3],
                      const double (&after)[3]) {
  ColorMatrix matrix{};
  for (int row = 0; row < 3; ++row) {
    double term = after[row];
    for (int c = 0; c < 3; ++c) {
      matrix.factors[row][c] = static_cast<float>(factors[row][c]);
      term -= factors[row][c] * before[c];
    }
    matrix.terms[row] = static_cast<float>(term);
  }
  return matrix;
}

}  // namespace

const YuvFactors& yuv_factors(YuvEncoding encoding) { return kFactors[static_cast<int>(encoding)]; }

YuvMatrices yuv_matrices(const Image& image) {
  const int encoding = is_yuv(image.format) ? static_cast<int>(image.encoding) : 0;
  const auto [red, blue] = kShares[encoding / 2];
  const double green = 1 - red - blue;
  const double full = full_scale(image.format);
  const double step = (full + 1) / 256;
  const bool is_limited = encoding % 2 == 1;
  const double y = is_limited ? 219 * step : full;
  const double u = (is_limited ? 224 * step : full) / (2 - 2 * blue);
  const double v = (is_limited ? 224 * step : full) / (2 - 2 * red);
  const double zeros[] = {is_limited ? 16 * step : 0, 128 * step, 128 * step};
  return {to_matrix(
              {{1 / y, 0, 1 / v}, {1 / y, -blue / green / u, -red / green / v}, {1 / y, 1 / u, 0}},
              zeros, {0, 0, 0}),
          to_matrix({{red * y, green * y, blue * y},
                     {-red * u, -green * u, (1 - blue) * u},
                     {(1 - red) * v, -green * v, -blue * v}},
                    {0, 0, 0}, zeros)};
}

}  // namespace lutra
