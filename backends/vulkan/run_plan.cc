#include "backends/vulkan/run_plan.h"

namespace lutra::vulkan {

void RunPlan::add(DispatchList list) {
  const auto [known, is_new] = list_numbers.emplace(list.digest(), lists.size());
  rounds.push_back({known->second, std::move(list.uploads), std::move(list.downloads)});
  if (!is_new) return;
  arena_bytes = std::max(arena_bytes, list.arena_bytes);
  slot_bytes = std::max(slot_bytes, list.slot_bytes);
  flag_bytes = std::max(flag_bytes, binding_size(list.flags.size() * sizeof(uint32_t)));
  lists.push_back(std::move(list));
}

Result<RunPlan> plan_whole(Lowering& lowering, size_t budget) {
  DispatchList list(lowering.table);
  for (size_t step = 0; step < lowering.steps().size(); ++step) {
    LUTRA_TRY(lowering.lower(list, step));
  }
  LUTRA_TRY(list.finish(lowering.gpu()));
  RunPlan plan{.steps = lowering.descriptions};
  plan.add(std::move(list));
  LUTRA_TRY(check_memory(plan.bytes(), budget));
  return plan;
}

Status check_memory(size_t bytes, size_t budget) {
  if (bytes <= std::min(budget, kMostAllocationBytes)) return {};
  if (budget < kMostAllocationBytes) {
    return unsupported("it needs ", bytes, " bytes, and the memory budget leaves it ", budget);
  }
  return unsupported("it needs ", bytes, " bytes, and the most is ", kMostAllocationBytes);
}

}  // namespace lutra::vulkan
