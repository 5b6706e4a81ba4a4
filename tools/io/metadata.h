// What a picture file says besides its pixels, and how much of that a graded copy keeps.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/io/cicp.h"
#include "tools/io/icc.h"

namespace lutra::tools {

/// Metadata as a file holds it. Any part may be empty or damaged.
struct StoredMetadata {
  /// An ICC profile.
  std::string profile;
  /// What a PNG says in place of a profile, unless that is sRGB.
  std::optional<GammaSpace> space;
  /// The EXIF data, from its byte order mark on.
  std::string exif;
  std::string xmp;
  /// A PNG's texts by keyword, as UTF-8.
  std::map<std::string, std::string> texts;
  /// It outranks a profile.
  std::optional<Cicp> named_space{};
  /// The decoder could not put the file's profile together.
  bool has_lost_profile = false;
  /// A JPEG's block of ISO 21496-1.
  std::string iso_gain_map{};
};

/// The RGB profile that the file has or implies. It is empty for sRGB, and if it is damaged.
std::string profile_of(const StoredMetadata& stored);
bool has_damaged_profile(const StoredMetadata& stored);

/// The content of one of a JPEG's markers APP0 to APP15.
struct JpegSegment {
  int number;
  std::string content;
};

/// What the encoders write. An empty profile means sRGB, and only a PNG has texts
/// and HDR.
struct KeptMetadata {
  std::string profile;
  std::string exif;
  std::map<std::string, std::string> texts;
  std::optional<ColorSpace> hdr_space{};
  std::vector<JpegSegment> segments{};

  /// In place of the profile.
  void set_space(ColorSpace space);
};

/// The colour profile, dates, copyright and author, for upright RGB pixels. They are copied one by
/// one, because a location can hide in any of the rest: maker notes, XMP and thumbnails too.
/// For a gain map, it also keeps the two numbers of Apple's maker note that give its headroom.
KeptMetadata metadata_to_keep(const StoredMetadata& stored, bool has_gain_map = false);

}  // namespace lutra::tools
