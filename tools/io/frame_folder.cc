#include "tools/io/frame_folder.h"

#include <algorithm>
#include <map>

#include "host/error.h"
#include "tools/io/file_names.h"

namespace lutra::tools {

namespace {

/// The stem with each number at one width, so that text sorts as the numbers do.
std::string playing_order(const std::string& stem) {
  constexpr size_t kWidth = 20;
  constexpr std::string_view kDigits = "0123456789";
  std::string key = stem;
  for (size_t start = 0; (start = key.find_first_of(kDigits, start)) != std::string::npos;) {
    const size_t digits = std::min(key.find_first_not_of(kDigits, start), key.size()) - start;
    key.insert(start, kWidth - std::min(digits, kWidth), '0');
    start += std::max(digits, kWidth);
  }
  return key + '\0' + stem;
}

}  // namespace

std::vector<std::filesystem::path> list_frames(const std::filesystem::path& folder) {
  std::error_code error;
  const std::filesystem::directory_iterator entries(folder, error);
  if (error) refuse("cannot read the folder ", folder.string(), ": ", error.message());
  std::map<std::string, std::filesystem::path> frames;
  for (const std::filesystem::path& path : entries) {
    const bool is_frame = lowercase_extension(path) == ".npy" || picture_format_of(path);
    if (!is_frame || path.filename().string().starts_with('.')) continue;
    const auto [entry, is_new] = frames.emplace(playing_order(path.stem().string()), path);
    if (!is_new) refuse(entry->second.string(), " and ", path.string(), " are the same frame");
  }
  if (frames.empty()) refuse("the folder ", folder.string(), " has no picture or .npy file");
  return map_list(frames, [](const auto& entry) { return entry.second; });
}

}  // namespace lutra::tools
