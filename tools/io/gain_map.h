// The second picture that makes an SDR photo HDR, in a JPEG: Ultra HDR's, ISO 21496-1's or Apple's.
#pragma once

#include "tools/io/picture.h"

namespace lutra::tools {

inline constexpr std::string_view kAppleGainMap = "urn:com:apple:photo:2020:aux:hdrgainmap";

/// Looks among the pictures that follow a JPEG's first.
std::optional<GainMap> find_gain_map(std::string_view trailer);

/// The part of Apple's maker note from which viewers find an older photo's headroom, or nothing.
std::string headroom_note(std::string_view maker_note);

/// A JPEG of both pictures, as CIPA's multi-picture format has them.
std::string encode_with_gain_map(const Array& picture, KeptMetadata metadata, const GainMap& map);

}  // namespace lutra::tools
