#include "backends/vulkan/cache_file.h"

#include <algorithm>

#include "runtime/platform/file_tree.h"
#include "runtime/program/file_bytes.h"
#include "runtime/program/sha256.h"

namespace lutra::vulkan {

CacheFile::CacheFile(const std::string& folder, std::vector<std::byte> maker, std::string_view name)
    : name_(name), disk_(folder, std::string(name) + ".partial"), maker_(std::move(maker)) {}

std::vector<std::byte> CacheFile::digest_of(std::span<const std::byte> cache) const {
  std::vector<std::byte> both = maker_;
  for (const uint8_t byte : sha256(cache)) both.push_back(std::byte{byte});
  std::vector<std::byte> digest;
  for (const uint8_t byte : sha256(both)) digest.push_back(std::byte{byte});
  return digest;
}

std::vector<std::byte> CacheFile::read() const {
  constexpr size_t kMaxBytes = 256 << 20;
  if (!is_kept()) return {};
  const Result<FileBytes> file = FileBytes::map(disk_.path_of(name_));
  if (!file || file->bytes.size() <= sizeof(Digest) || file->bytes.size() > kMaxBytes) return {};
  std::vector<std::byte> cache(file->bytes.begin() + sizeof(Digest), file->bytes.end());
  if (!std::ranges::equal(digest_of(cache), file->bytes.first(sizeof(Digest)))) return {};
  return cache;
}

void CacheFile::write(std::span<const std::byte> cache) const {
  if (!is_kept()) return;
  // The latest writer wins in any case, so it need not spare another's staging folder.
  disk_.remove_abandoned(std::chrono::seconds(0));
  std::vector<std::byte> content = digest_of(cache);
  content.insert(content.end(), cache.begin(), cache.end());
  static_cast<void>(
      disk_.add(name_, [&](const std::string& path) { return write_new_file(path, content); }));
}

}  // namespace lutra::vulkan
