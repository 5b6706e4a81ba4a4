// PNG and JPEG files. A picture is an array of bytes [height, width, channels].
#pragma once

#include <string>
#include <string_view>

#include "tools/io/array.h"

namespace lutra::tools {

bool is_png(std::string_view file);
bool is_jpeg(std::string_view file);

/// These two give RGBA, whatever the file holds. Samples are as stored: no colour management.
Array decode_png(std::string_view file);
Array decode_jpeg(std::string_view file);

/// Takes grey, RGB or RGBA.
std::string encode_png(const Array& picture);

}  // namespace lutra::tools
