// The extensions that outputs may have. A name with none promises nothing, and is always allowed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace lutra::tools {

/// A path's extension, with its dot.
std::string lowercase_extension(const std::filesystem::path& path);

enum class PictureFormat : uint8_t { kPng, kJpeg, kWebp, kHeif };

/// The format that the extension names, if Lutra reads it.
std::optional<PictureFormat> picture_format_of(const std::filesystem::path& path);

// Each of these refuses a name whose extension promises other bytes.
void check_picture_name(const std::filesystem::path& path);
void check_cube_name(const std::filesystem::path& path);
void check_program_name(const std::filesystem::path& path);
void check_weights_name(const std::filesystem::path& path);

}  // namespace lutra::tools
