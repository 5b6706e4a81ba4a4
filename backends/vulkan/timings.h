// The Tuning that was fastest for each step that has been timed on a device. Any thread may use it.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "backends/vulkan/cache_file.h"
#include "runtime/program/sha256.h"

namespace lutra::vulkan {

class Timings {
 public:
  /// A step is known by the digest of its dispatches under the first Tuning.
  using Ranks = std::map<Digest, uint8_t>;

  explicit Timings(CacheFile file);

  /// Timing repays its cost only if the result outlives the process.
  bool is_kept() const { return file_.is_kept(); }
  bool is_empty() const;
  std::optional<uint8_t> find(const Digest& step) const;
  /// Also writes the file.
  void add(const Ranks& found);

 private:
  CacheFile file_;
  mutable std::mutex mutex_;
  Ranks ranks_;
};

}  // namespace lutra::vulkan
