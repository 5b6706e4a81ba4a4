// Pictures, colour tables and arrays, as files of whichever format.
#pragma once

#include <filesystem>
#include <string>

#include "lutra/color_table.h"
#include "tools/io/colors.h"

namespace lutra::tools {

inline constexpr std::string_view kPictureKinds = "PNG, JPEG, WebP, HEIC or AVIF";

/// Reads a picture's file, going by its content, and turns it upright.
Photo read_photo(const std::filesystem::path& path, Extras extras = Extras::kNone);
/// As `read_photo`, but gives only the pixels, as 8-bit RGBA in sRGB.
Array read_picture(const std::filesystem::path& path);

/// The content of a PNG, JPEG or WebP file, as the name asks. Refuses the name of any other format.
std::string encode_picture(const std::filesystem::path& path, const Array& picture,
                           const KeptMetadata& metadata = {});
void write_picture(const std::filesystem::path& path, const Array& picture);

/// The layouts' names, as `--lut-layout` spells them.
inline constexpr std::pair<std::string_view, TableLayout> kLayoutNames[] = {
    {"hald", TableLayout::kHald},
    {"tiles", TableLayout::kTiles},
    {"strip", TableLayout::kStrip},
    {"flipped-strip", TableLayout::kFlippedStrip}};

/// Reads a .cube file, or a table that is stored as a picture.
ColorTable read_color_table(const std::filesystem::path& path,
                            TableLayout layout = TableLayout::kAuto);

/// Reads a .npy file or a picture, for an input that takes a tensor. A picture is converted to
/// sRGB, and made to suit `input`.
Array read_input(const std::filesystem::path& path, const InputInfo& input, float white);
/// The same for an input that takes an image.
TaggedPicture read_image_input(const std::filesystem::path& path);

/// The weights file of a program that was loaded so. Empty if the program holds its own weights.
std::filesystem::path weights_file_of(const Program& program, const std::filesystem::path& path,
                                      const LoadOptions& options = {});

}  // namespace lutra::tools
