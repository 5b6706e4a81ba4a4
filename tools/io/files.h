// Reading inputs, and writing results so that a failure leaves nothing half-written.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "lutra/color_table.h"
#include "tools/io/array.h"

namespace lutra::tools {

/// Reads a PNG or JPEG file, going by its content, as upright RGBA.
Array read_picture(const std::filesystem::path& path);
/// Writes a JPEG if the name ends in .jpg or .jpeg, and otherwise a PNG.
void write_picture(const std::filesystem::path& path, const Array& picture);
/// Reads a .cube file, or a Hald CLUT as PNG or JPEG.
ColorTable read_color_table(const std::filesystem::path& path);

/// Reads a .npy, PNG or JPEG file. A picture is made to suit `input`, unless that takes an image.
Array read_input(const std::filesystem::path& path, const InputInfo& input, float white);

/// Refuses, with `complaint`, if both name one file.
void protect_input(const std::filesystem::path& input, const std::filesystem::path& output,
                   std::string_view complaint);

/// Files that appear together or not at all. Each is written under a temporary name first.
class OutputFiles {
 public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  /// Removes whatever was not committed.
  ~OutputFiles();

  /// Creates the file's folder if it is missing.
  void add(const std::filesystem::path& path, std::string_view content);
  void commit();

 private:
  struct Staged {
    std::filesystem::path temporary;
    std::filesystem::path target;
  };

  std::vector<Staged> staged_;
};

}  // namespace lutra::tools
