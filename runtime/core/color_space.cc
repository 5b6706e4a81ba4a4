#include "runtime/core/color_space.h"

#include <algorithm>
#include <array>

#include "runtime/core/error.h"
#include "runtime/core/no_throw.h"

namespace lutra {

namespace {

using Vector = std::array<double, 3>;
using Matrix = std::array<Vector, 3>;

constexpr double dot(const Vector& a, const Vector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

constexpr Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// How much of each of three lights makes up `color`, by Cramer's rule. All are in XYZ.
constexpr Vector mixture(const Matrix& lights, const Vector& color) {
  const auto& [red, green, blue] = lights;
  const double volume = dot(red, cross(green, blue));
  return {dot(color, cross(green, blue)) / volume, dot(color, cross(blue, red)) / volume,
          dot(color, cross(red, green)) / volume};
}

constexpr Vector from_chromaticity(double x, double y) { return {x / y, 1, (1 - x - y) / y}; }

/// Red, green and blue in XYZ, as bright as they must be to add up to white.
constexpr Matrix lights_of(const std::array<double, 6>& xy) {
  Matrix lights{from_chromaticity(xy[0], xy[1]), from_chromaticity(xy[2], xy[3]),
                from_chromaticity(xy[4], xy[5])};
  const Vector shares = mixture(lights, from_chromaticity(0.3127, 0.3290));
  for (size_t light = 0; light < lights.size(); ++light) {
    for (double& coordinate : lights[light]) coordinate *= shares[light];
  }
  return lights;
}

constexpr Matrix kLights[] = {lights_of({0.640, 0.330, 0.300, 0.600, 0.150, 0.060}),
                              lights_of({0.680, 0.320, 0.265, 0.690, 0.150, 0.060}),
                              lights_of({0.708, 0.292, 0.170, 0.797, 0.131, 0.046})};

constexpr std::string_view kPrimariesNames[] = {"srgb", "display-p3", "bt2020"};
constexpr std::string_view kTransferNames[] = {"srgb", "linear", "bt709", "hlg", "pq"};
constexpr std::pair<std::string_view, ColorSpace> kNamedSpaces[] = {
    {"srgb", kSrgb},     {"linear", kLinearSrgb}, {"display-p3", kDisplayP3}, {"bt709", kBt709},
    {"bt2020", kBt2020}, {"hlg", kBt2100Hlg},     {"pq", kBt2100Pq}};

}  // namespace

Result<ColorSpace> ColorSpace::named(std::string_view name) {
  return no_throw([&]() -> Result<ColorSpace> {
    for (const auto& [known, space] : kNamedSpaces) {
      if (known == name) return space;
    }
    const size_t slash = name.find('/');
    const auto* primaries = std::ranges::find(kPrimariesNames, name.substr(0, slash));
    const auto* transfer = std::ranges::find(kTransferNames, name.substr(slash + 1));
    if (primaries == std::end(kPrimariesNames) || transfer == std::end(kTransferNames)) {
      return invalid("the colour space '", name,
                     "' is unknown; the names are srgb, linear, display-p3, bt709, bt2020, hlg, "
                     "pq, and pairs such as display-p3/linear");
    }
    return ColorSpace{static_cast<Primaries>(primaries - kPrimariesNames),
                      static_cast<TransferFunction>(transfer - kTransferNames)};
  });
}

std::string name_of(ColorSpace space) {
  for (const auto& [name, known] : kNamedSpaces) {
    if (known == space) return std::string(name);
  }
  return join_text(kPrimariesNames[static_cast<int>(space.primaries)], "/",
                   kTransferNames[static_cast<int>(space.transfer)]);
}

ColorConversion color_conversion(ColorSpace from, ColorSpace to) {
  const Matrix& before = kLights[static_cast<int>(from.primaries)];
  const Matrix& after = kLights[static_cast<int>(to.primaries)];
  ColorConversion conversion{};
  conversion.from = from.transfer;
  conversion.to = to.transfer;
  conversion.compresses = from.is_hdr() && !to.is_hdr();
  conversion.expands = to.is_hdr() && !from.is_hdr();
  conversion.changes_primaries = from.primaries != to.primaries;
  for (size_t c = 0; c < before.size(); ++c) {
    const Vector shares = mixture(after, before[c]);
    for (size_t row = 0; row < shares.size(); ++row) {
      conversion.primaries.factors[row][c] = static_cast<float>(shares[row]);
    }
    conversion.luminance_before[c] = static_cast<float>(before[c][1]);
    conversion.luminance_after[c] = static_cast<float>(after[c][1]);
  }
  return conversion;
}

}  // namespace lutra
