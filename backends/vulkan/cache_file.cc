#include "backends/vulkan/cache_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "runtime/program/file_bytes.h"
#include "runtime/program/sha256.h"

namespace lutra::vulkan {

namespace {

bool write_all(int descriptor, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written <= 0) return false;
    bytes = bytes.subspan(written);
  }
  return true;
}

/// Negative if another process is writing it, or has just renamed it.
int open_alone(const std::string& path) {
  const int descriptor = open(
      path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
  struct stat opened{};
  struct stat named{};
  if (descriptor < 0 ||
      (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && fstat(descriptor, &opened) == 0 &&
       lstat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino)) {
    return descriptor;
  }
  close(descriptor);
  return -1;
}

}  // namespace

CacheFile::CacheFile(const std::string& folder, std::vector<std::byte> maker)
    : path_(folder.empty() ? "" : folder + "/lutra-vulkan.cache"), maker_(std::move(maker)) {}

std::vector<std::byte> CacheFile::digest_of(std::span<const std::byte> cache) const {
  std::vector<std::byte> both = maker_;
  for (const uint8_t byte : sha256(cache)) both.push_back(std::byte{byte});
  std::vector<std::byte> digest;
  for (const uint8_t byte : sha256(both)) digest.push_back(std::byte{byte});
  return digest;
}

std::vector<std::byte> CacheFile::read() const {
  constexpr size_t kMaxBytes = 256 << 20;
  const Result<FileBytes> file = FileBytes::map(path_);
  if (!file || file->bytes.size() <= sizeof(Digest) || file->bytes.size() > kMaxBytes) return {};
  std::vector<std::byte> cache(file->bytes.begin() + sizeof(Digest), file->bytes.end());
  if (!std::ranges::equal(digest_of(cache), file->bytes.first(sizeof(Digest)))) return {};
  return cache;
}

void CacheFile::write(std::span<const std::byte> cache) const {
  // One name for all writers, so that killed ones leave no more than one file behind.
  const std::string partial = path_ + ".partial";
  const std::vector<std::byte> digest = digest_of(cache);
  const int descriptor = is_kept() ? open_alone(partial) : -1;
  if (descriptor < 0) return;
  const bool is_whole = ftruncate(descriptor, 0) == 0 && write_all(descriptor, digest) &&
                        write_all(descriptor, cache);
  if (!is_whole || std::rename(partial.c_str(), path_.c_str()) != 0) unlink(partial.c_str());
  close(descriptor);
}

}  // namespace lutra::vulkan
