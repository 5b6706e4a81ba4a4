// ICC colour profiles.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lutra/color_space.h"

namespace lutra::tools {

/// An RGB space whose transfer function is a power.
struct GammaSpace {
  /// The x and y of white, red, green and blue. The default is sRGB's.
  std::array<double, 8> chromaticities{0.3127, 0.3290, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06};
  double gamma = 2.2;
};

inline constexpr GammaSpace kAdobeRgb{{0.3127, 0.3290, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06},
                                      563.0 / 256};

/// The ICC profile of a space. Empty if the numbers describe none.
std::string make_profile(const GammaSpace& space);
/// The space is not HDR.
std::string make_profile(ColorSpace space);

/// Pixels with a profile that Lutra has no space for are converted to this one, at 16 bits.
inline constexpr ColorSpace kWideSpace{Primaries::kBt2020, TransferFunction::kSrgb};

/// The space that an RGB profile names, or that shows all colours as it does, if Lutra has one. An
/// empty profile is sRGB.
std::optional<ColorSpace> space_of_profile(std::string_view profile);

/// Whether a profile cannot be read, or lacks what it takes to show a colour.
bool is_damaged_profile(std::string_view profile);

/// Converts 16-bit RGBA in place, between RGB profiles.
void convert_profile(std::span<uint16_t> rgba, std::string_view from, std::string_view to);

/// An RGB profile as it is, and for a grey one, the RGB profile that shows greys alike. Empty for
/// any other kind and for one that cannot be opened.
std::string as_rgb_profile(std::string_view profile);

/// Turns CMYK, in which 255 is no ink, into opaque RGBA. With a CMYK profile the result is sRGB.
/// Without one, each ink only dims its opposite colour.
void cmyk_to_rgba(std::span<uint8_t> pixels, std::string_view profile);

}  // namespace lutra::tools
