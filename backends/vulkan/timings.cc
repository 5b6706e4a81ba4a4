#include "backends/vulkan/timings.h"

#include <cstring>

namespace lutra::vulkan {

namespace {

struct RankRecord {
  Digest step;
  uint8_t rank;
};
static_assert(sizeof(RankRecord) == sizeof(Digest) + 1);

}  // namespace

Timings::Timings(CacheFile file) : file_(std::move(file)) {
  const std::vector<std::byte> bytes = file_.read();
  for (size_t at = 0; at + sizeof(RankRecord) <= bytes.size(); at += sizeof(RankRecord)) {
    RankRecord record{};
    std::memcpy(&record, &bytes[at], sizeof record);
    ranks_[record.step] = record.rank;
  }
}

bool Timings::is_empty() const {
  const std::lock_guard lock(mutex_);
  return ranks_.empty();
}

std::optional<uint8_t> Timings::find(const Digest& step) const {
  const std::lock_guard lock(mutex_);
  const auto found = ranks_.find(step);
  return found != ranks_.end() ? std::optional(found->second) : std::nullopt;
}

void Timings::add(const Ranks& found) {
  // An app that meets ever new sizes would otherwise grow the file without end.
  constexpr size_t kMostSteps = 1 << 14;
  const std::lock_guard lock(mutex_);
  if (ranks_.size() > kMostSteps) ranks_.clear();
  ranks_.insert(found.begin(), found.end());
  std::vector<RankRecord> records;
  records.reserve(ranks_.size());
  for (const auto& [step, rank] : ranks_) records.push_back({step, rank});
  file_.write(std::as_bytes(std::span(records)));
}

}  // namespace lutra::vulkan
