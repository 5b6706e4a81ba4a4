// All the GPU's work for one set of shapes, as plain data.
#pragma once

#include "backends/vulkan/lowering.h"

namespace lutra::vulkan {

/// The host fills some slots, the GPU runs a list, and the host reads other slots. A run that fits
/// the GPU whole is one round. Otherwise each tile is one.
struct Round {
  size_t list;
  std::vector<Transfer> uploads;
  std::vector<Transfer> downloads;
};

struct RunPlan {
  /// The list must be finished. It is dropped if the plan has one that does the same.
  void add(DispatchList list);

  /// The memory that only the GPU uses has the stored values, and then each list's arena in turn.
  size_t device_bytes() const { return saturated_size(uint64_t{stored_bytes} + arena_bytes); }
  /// The memory that the host shares has a spare binding, the flags, a copy of them for each queued
  /// run, and then each list's slots in turn.
  size_t flags_offset(size_t copy = 0) const { return kBindingAlignment + copy * flag_bytes; }
  size_t slots_offset() const { return flags_offset(1 + kQueuedRuns); }
  size_t shared_bytes() const { return saturated_size(uint64_t{slots_offset()} + slot_bytes); }
  size_t bytes() const { return saturated_size(uint64_t{device_bytes()} + shared_bytes()); }

  /// The runs that may be on the GPU at once.
  static constexpr size_t kQueuedRuns = 2;

  std::vector<DispatchList> lists{};
  std::vector<Round> rounds{};
  std::vector<StepTime> steps{};
  std::map<ValueId, size_t> stored_offsets{};
  size_t stored_bytes = 0;
  // These are the most that any list needs.
  size_t arena_bytes = 0;
  size_t slot_bytes = 0;
  size_t flag_bytes = 0;
  std::map<Digest, size_t> list_numbers{};
};

/// Makes one round, or fails if that does not fit `budget` or the GPU.
Result<RunPlan> plan_whole(Lowering& lowering, size_t budget);

Status check_memory(size_t bytes, size_t budget);

}  // namespace lutra::vulkan
