// PNG and JPEG files. A picture is an array of bytes [height, width, channels].
#pragma once

#include <string>
#include <string_view>

#include "tools/io/array.h"

namespace lutra::tools {

bool is_png(std::string_view file);
bool is_jpeg(std::string_view file);

/// A small file can claim any size.
inline void check_picture_size(int64_t height, int64_t width) {
  constexpr int64_t kMaxPixels = int64_t{1} << 30;
  if (height * width > kMaxPixels) {
    refuse("the picture is ", width, "x", height, ", and the limit is ", kMaxPixels, " pixels");
  }
}

/// These two give upright RGBA, whatever the file holds. There is no colour management.
Array decode_png(std::string_view file);
Array decode_jpeg(std::string_view file);
/// RGBA with 16-bit samples, and so eight bytes a pixel.
Array decode_deep_png(std::string_view file);

/// These two take grey, RGB or RGBA. JPEG has no alpha.
std::string encode_png(const Array& picture);
std::string encode_jpeg(const Array& picture);

/// The picture, turned as EXIF data says. `tiff` is that data, from its byte order mark on.
/// Damaged data says nothing, as in photo viewers.
Array turn_upright(Array picture, std::string_view tiff);

}  // namespace lutra::tools
