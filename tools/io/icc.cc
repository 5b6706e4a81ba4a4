#include "tools/io/icc.h"

#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "runtime/core/color_space.h"
#include "tools/io/cicp.h"

namespace lutra::tools {

namespace {

using IccProfile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;

using IccTransform = std::unique_ptr<void, decltype(&cmsDeleteTransform)>;
using IccCurve = std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)>;

IccProfile open_profile(std::string_view bytes) {
  return {cmsOpenProfileFromMem(bytes.data(), static_cast<cmsUInt32Number>(bytes.size())),
          cmsCloseProfile};
}

std::string rgb_profile(const GammaSpace& space, cmsToneCurve* curve) {
  if (curve == nullptr) return {};
  const auto point = [&](size_t index) {
    return cmsCIExyY{space.chromaticities[2 * index], space.chromaticities[2 * index + 1], 1};
  };
  const cmsCIExyY white = point(0);
  const cmsCIExyYTRIPLE primaries{point(1), point(2), point(3)};
  const std::array curves{curve, curve, curve};
  const IccProfile profile(cmsCreateRGBProfile(&white, &primaries, curves.data()), cmsCloseProfile);
  cmsUInt32Number size = 0;
  if (!profile || cmsSaveProfileToMem(profile.get(), nullptr, &size) == 0) return {};
  std::string bytes(size, '\0');
  if (cmsSaveProfileToMem(profile.get(), bytes.data(), &size) == 0) return {};
  // The header has the time of creation, and the same command should write the same bytes.
  constexpr size_t kDateOffset = 24;
  constexpr std::string_view kYear2000("\x07\xD0\0\1\0\1\0\0\0\0\0\0", 12);
  return bytes.replace(kDateOffset, kYear2000.size(), kYear2000);
}

/// It is null if either profile cannot serve.
IccTransform transform_between(std::string_view from, std::string_view to, cmsUInt32Number type,
                               cmsUInt32Number flags) {
  const IccProfile source = open_profile(from);
  const IccProfile target = open_profile(to);
  return {source && target ? cmsCreateTransform(source.get(), type, target.get(), type,
                                                INTENT_RELATIVE_COLORIMETRIC, flags)
                           : nullptr,
          cmsDeleteTransform};
}

/// Profiles hold their numbers in 16 bits, and so those of one space differ a little.
bool shows_alike(std::string_view a, std::string_view b) {
  constexpr float kLevels[] = {0.05F, 0.15F, 0.4F, 0.7F, 1};
  constexpr float kMostDifference = 0.75F / 255;
  const IccTransform transform = transform_between(a, b, TYPE_RGB_FLT, 0);
  if (!transform) return false;
  std::vector<float> colors;
  for (const float level : kLevels) {
    for (const int strong : {0, 1, 2, 3}) {
      for (int c = 0; c < 3; ++c) colors.push_back(strong == 3 || strong == c ? level : level / 4);
    }
  }
  std::vector<float> shown(colors.size());
  cmsDoTransform(transform.get(), colors.data(), shown.data(),
                 static_cast<cmsUInt32Number>(colors.size() / 3));
  return std::ranges::equal(colors, shown,
                            [](float x, float y) { return std::fabs(x - y) <= kMostDifference; });
}

}  // namespace

std::string make_profile(ColorSpace space) {
  constexpr GammaSpace kPrimaries[] = {
      {},
      {{0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060}},
      {{0.3127, 0.3290, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046}}};
  constexpr PowerCurve kStraight{1, 0, 0, 1};
  const PowerCurve& bent = space.transfer == TransferFunction::kSrgb ? kSrgbCurve : kBt709Curve;
  const auto [gamma, offset, knee, slope] =
      space.transfer == TransferFunction::kLinear ? kStraight : bent;
  // Little CMS's fourth kind of curve is IEC 61966-2-1's.
  const std::array<double, 5> numbers{gamma, 1 / (1.0 + offset), offset / (1.0 + offset), slope,
                                      knee};
  const IccCurve curve(cmsBuildParametricToneCurve(nullptr, 4, numbers.data()), cmsFreeToneCurve);
  return rgb_profile(kPrimaries[static_cast<int>(space.primaries)], curve.get());
}

std::optional<ColorSpace> space_of_profile(std::string_view profile) {
  if (profile.empty()) return kSrgb;
  const IccProfile opened = open_profile(profile);
  // An HDR profile's curves are only an approximation for viewers that ignore these codes.
  if (const auto* codes =
          opened ? static_cast<const cmsVideoSignalType*>(cmsReadTag(opened.get(), cmsSigcicpTag))
                 : nullptr;
      codes != nullptr &&
      (codes->TransferCharacteristics == 16 || codes->TransferCharacteristics == 18)) {
    return Cicp{codes->ColourPrimaries, codes->TransferCharacteristics}.to_space();
  }
  for (const ColorSpace space : {kSrgb, kDisplayP3, kBt709, kBt2020, kLinearSrgb}) {
    if (shows_alike(profile, make_profile(space))) return space;
  }
  return std::nullopt;
}

bool is_damaged_profile(std::string_view profile) {
  if (!open_profile(profile)) return true;
  const std::string rgb = as_rgb_profile(profile);
  return !rgb.empty() && !transform_between(rgb, make_profile(kSrgb), TYPE_RGB_FLT, 0);
}

void convert_profile(std::span<uint16_t> rgba, std::string_view from, std::string_view to) {
  // The optimized form of a 16-bit transform is a coarse table.
  const IccTransform transform = transform_between(from, to, TYPE_RGBA_16, cmsFLAGS_NOOPTIMIZE);
  if (!transform) refuse("its ICC profile cannot convert colours in this direction");
  cmsDoTransform(transform.get(), rgba.data(), rgba.data(),
                 static_cast<cmsUInt32Number>(rgba.size() / 4));
}

std::string make_profile(const GammaSpace& space) {
  const IccCurve curve(cmsBuildGamma(nullptr, space.gamma), cmsFreeToneCurve);
  return rgb_profile(space, curve.get());
}

std::string as_rgb_profile(std::string_view profile) {
  const IccProfile opened = open_profile(profile);
  if (!opened) return {};
  const cmsColorSpaceSignature kind = cmsGetColorSpace(opened.get());
  if (kind == cmsSigRgbData) return std::string(profile);
  if (kind != cmsSigGrayData || cmsGetPCS(opened.get()) != cmsSigXYZData) return {};
  return rgb_profile({}, static_cast<cmsToneCurve*>(cmsReadTag(opened.get(), cmsSigGrayTRCTag)));
}

void cmyk_to_rgba(std::span<uint8_t> pixels, std::string_view profile) {
  const IccProfile inks = open_profile(profile);
  const IccProfile srgb(cmsCreate_sRGBProfile(), cmsCloseProfile);
  // Little CMS makes no transform from a profile of another kind.
  const IccTransform transform(
      inks && srgb
          ? cmsCreateTransform(inks.get(), TYPE_CMYK_8_REV, srgb.get(), TYPE_RGBA_8,
                               INTENT_RELATIVE_COLORIMETRIC, cmsFLAGS_BLACKPOINTCOMPENSATION)
          : nullptr,
      cmsDeleteTransform);
  if (transform) {
    cmsDoTransform(transform.get(), pixels.data(), pixels.data(),
                   static_cast<cmsUInt32Number>(pixels.size() / 4));
  }
  for (size_t at = 0; at < pixels.size(); at += 4) {
    for (size_t c = 0; c < 3 && !transform; ++c) {
      pixels[at + c] = static_cast<uint8_t>((pixels[at + c] * pixels[at + 3] + 127) / 255);
    }
    pixels[at + 3] = UINT8_MAX;
  }
}

}  // namespace lutra::tools
