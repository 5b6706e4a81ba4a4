// Reading and writing EXIF data.
#pragma once

#include <libexif/exif-data.h>

#include <memory>
#include <string>
#include <string_view>

#include "lutra/image.h"

namespace lutra::tools {

/// What comes before the data in a JPEG's segment.
inline constexpr std::string_view kExifLabel("Exif\0\0", 6);

class Exif {
 public:
  /// `tiff` starts at the byte order mark. Damaged data says nothing, as in photo viewers.
  explicit Exif(std::string_view tiff = {});

  Orientation orientation() const;
  /// A tag's text, or an empty string if it has none.
  std::string text(ExifIfd directory, ExifTag tag) const;
  std::string_view bytes(ExifIfd directory, ExifTag tag) const;

  void add_text(ExifIfd directory, ExifTag tag, std::string_view text);
  void add_bytes(ExifIfd directory, ExifTag tag, std::string_view bytes,
                 ExifFormat format = EXIF_FORMAT_UNDEFINED);
  /// The data, in the form that the constructor takes. Empty if there are no tags.
  std::string encode() const;

 private:
  std::unique_ptr<ExifData, decltype(&exif_data_unref)> data_;
};

}  // namespace lutra::tools
