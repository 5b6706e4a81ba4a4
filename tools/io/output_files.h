// Writing results so that a failure leaves nothing half-written, and no input is lost.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace lutra::tools {

/// The file that writing to `path` would replace or make.
std::filesystem::path resolve_output(const std::filesystem::path& path);

/// Whether both lead to one file, by any links. It need not exist yet.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// Files that appear together or not at all. Each is written under a temporary name first.
class OutputFiles {
 public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  /// Removes whatever was not committed.
  ~OutputFiles();

  /// No later `add` or `remove` may touch this file. `role` is such as "the model".
  void protect(const std::filesystem::path& input, std::string role);
  /// Refuses a path that `add` would, so that a command can fail before its long work.
  void check(const std::filesystem::path& path) const;

  /// Creates the file's folder if it is missing. A file that it replaces keeps its permissions.
  void add(const std::filesystem::path& path, std::string_view content);
  /// Has `commit` remove an outdated file. False for an input or a read-only file, which stays.
  bool remove(const std::filesystem::path& path);
  void commit();

 private:
  struct Protected {
    std::filesystem::path path;
    std::string role;
  };
  struct Staged {
    std::filesystem::path temporary;
    std::filesystem::path target;
  };

  /// The reason that the file must not change. Empty if it may.
  std::string objection_to(const std::filesystem::path& path) const;

  /// By device and inode, which all links to a file share.
  std::map<std::pair<uint64_t, uint64_t>, Protected> inputs_;
  std::set<std::filesystem::path> targets_;
  /// Each comes before its parent, since only an empty one can be removed.
  std::set<std::filesystem::path, std::greater<>> new_folders_;
  std::vector<Staged> staged_;
  std::vector<std::filesystem::path> outdated_;
};

}  // namespace lutra::tools
