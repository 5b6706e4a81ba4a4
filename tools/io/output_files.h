// Writing results so that a failure leaves nothing half-written.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace lutra::tools {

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
