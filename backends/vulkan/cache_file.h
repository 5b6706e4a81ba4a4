// A driver's pipeline cache, or its timings, on disk. Drivers have crashed on damaged caches and on
// those of other drivers, so the file's digest covers both the bytes and who made them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/platform/disk_cache.h"

namespace lutra::vulkan {

class CacheFile {
 public:
  /// An empty `folder` means no file.
  CacheFile(const std::string& folder, std::vector<std::byte> maker,
            std::string_view name = "lutra-vulkan.cache");

  bool is_kept() const { return !disk_.folder().empty(); }
  /// The result is empty if the file is missing, stale or damaged.
  std::vector<std::byte> read() const;
  /// The file is replaced whole or not at all. A failure only costs the next process some time.
  void write(std::span<const std::byte> cache) const;

 private:
  std::vector<std::byte> digest_of(std::span<const std::byte> cache) const;

  std::string_view name_;
  DiskCache disk_;
  std::vector<std::byte> maker_;
};

}  // namespace lutra::vulkan
