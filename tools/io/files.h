// Pictures, colour tables and arrays, as files of whichever format.
#pragma once

#include <filesystem>
#include <string>

#include "lutra/color_table.h"
#include "tools/io/array.h"

namespace lutra::tools {

/// With its dot.
std::string lowercase_extension(const std::filesystem::path& path);

/// Reads a PNG or JPEG file, going by its content, as upright RGBA.
Array read_picture(const std::filesystem::path& path);
/// Writes a JPEG if the name ends in .jpg or .jpeg, and otherwise a PNG.
void write_picture(const std::filesystem::path& path, const Array& picture);
/// Reads a .cube file, or a Hald CLUT as PNG or JPEG.
ColorTable read_color_table(const std::filesystem::path& path);

/// Reads a .npy, PNG or JPEG file. A picture is made to suit `input`, unless that takes an image.
Array read_input(const std::filesystem::path& path, const InputInfo& input, float white);

}  // namespace lutra::tools
