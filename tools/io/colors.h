// Gives a photo's pixels their meaning as colours, and moves them between spaces.
#pragma once

#include "lutra/color_table.h"
#include "tools/io/picture.h"
#include "tools/io/pixels.h"

namespace lutra::tools {

/// Pixels that say which of Lutra's spaces they are in.
struct TaggedPicture {
  Array pixels;
  ColorSpace space{};
  bool has_deep_file = false;
  /// The profile from which Little CMS has converted them, if Lutra has no such space.
  std::string converted_from{};

  MutableImage image() const { return image_of(pixels).in(space); }
};

/// Refuses a photo whose profile is damaged.
TaggedPicture tag_colors(Array rgba, const StoredMetadata& metadata);

/// Draws `source` into `target` through a table.
void apply_table(const ColorTable& table, const GradeOptions& options, int threads,
                 const Image& source, const MutableImage& target);
/// The same through a table that changes nothing.
void redraw(const Image& source, const MutableImage& target);

/// Gives RGBA. Pixels that need converting get 16 bits.
Array to_srgb(TaggedPicture picture);

}  // namespace lutra::tools
