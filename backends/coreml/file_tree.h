// The few things that the cache does with folders. Links are never followed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backends/byte_reader.h"
#include "lutra/status.h"

namespace lutra::coreml {

struct TreeEntry {
  /// From the root, with a leading slash. The root's own is empty.
  std::string path;
  bool is_folder;
  uint64_t bytes;
};

/// Sorted. Empty if the folder cannot be read.
std::vector<std::string> names_in(const std::string& folder);
/// A folder comes before what it holds, and the order is repeatable.
std::vector<TreeEntry> list_tree(const std::string& root);
void remove_tree(const std::string& root);

/// Creates its parents too.
Status make_folder(const std::string& path);
/// Creates a folder whose name is `prefix` and some random letters.
Result<std::string> make_unique_folder(const std::string& prefix);
/// Creates its folder too.
Status write_file(const std::string& path, Bytes content);

}  // namespace lutra::coreml
