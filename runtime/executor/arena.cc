#include "runtime/executor/arena.h"

#include <algorithm>
#include <compare>
#include <cstdlib>
#include <iterator>
#include <numeric>
#include <vector>

#include "runtime/core/buffer.h"

namespace lutra {

namespace {

// Optimal packing is NP-hard. This bounds the search for graphs where no order is perfect.
constexpr int kMaxAttempts = 24;

bool live_together(const Block& a, const Block& b) {
  return a.first_step <= b.last_step && b.first_step <= a.last_step;
}

size_t end_of(const Block& block) {
  return saturated_size(uint64_t{block.offset} + aligned_size(block.bytes));
}

/// std::sort would add 1.4 KB to every app for each order.
template <class Order>
void sort_blocks(std::vector<Block*>& blocks, Order /*order*/) {
  if (blocks.empty()) return;
  std::qsort(static_cast<void*>(blocks.data()), blocks.size(), sizeof(Block*),
             [](const void* a, const void* b) {
               const auto order =
                   Order{}(*static_cast<Block* const*>(a), *static_cast<Block* const*>(b));
               return static_cast<int>(std::is_gt(order)) - static_cast<int>(std::is_lt(order));
             });
}

size_t peak_live_bytes(std::span<const Block> blocks) {
  std::vector<size_t> live;
  for (const Block& block : blocks) {
    live.resize(std::max(live.size(), block.last_step + 1));
    for (size_t step = block.first_step; step <= block.last_step; ++step) {
      live[step] = saturated_size(uint64_t{live[step]} + aligned_size(block.bytes));
    }
  }
  return live.empty() ? 0 : std::ranges::max(live);
}

/// Gives each block in turn the lowest offset that is free for its whole life.
size_t place_in_order(std::span<Block* const> order) {
  // Placed blocks are listed under each period in which they live, so that a block meets only its
  // neighbours in time.
  constexpr size_t kStepsInPeriod = 32;
  std::vector<std::vector<Block*>> by_period;
  std::vector<Block*> rivals;
  size_t total = 0;
  for (Block* block : order) {
    block->offset = 0;
    if (block->bytes == 0) continue;
    const size_t last = block->last_step / kStepsInPeriod;
    by_period.resize(std::max(by_period.size(), last + 1));
    rivals.clear();
    for (size_t period = block->first_step / kStepsInPeriod; period <= last; ++period) {
      std::ranges::copy_if(by_period[period], std::back_inserter(rivals),
                           [&](const Block* placed) { return live_together(*block, *placed); });
      by_period[period].push_back(block);
    }
    sort_blocks(rivals, [](const Block* a, const Block* b) { return a->offset <=> b->offset; });
    for (const Block* rival : rivals) {
      if (end_of(*block) <= rival->offset) break;
      block->offset = std::max(block->offset, end_of(*rival));
    }
    total = std::max(total, end_of(*block));
  }
  return total;
}

}  // namespace

MemoryUse place_blocks(std::span<Block> blocks) {
  std::vector<Block*> order(blocks.size());
  std::iota(order.begin(), order.end(), blocks.data());
  sort_blocks(order, [](const Block* a, const Block* b) {
    return a->bytes != b->bytes ? b->bytes <=> a->bytes : a <=> b;
  });

  MemoryUse use{.arena_bytes = SIZE_MAX, .live_bytes = peak_live_bytes(blocks)};
  std::vector<Block*> best;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const size_t total = place_in_order(order);
    if (total == use.live_bytes) return {total, total};
    if (total < use.arena_bytes) {
      use.arena_bytes = total;
      best = order;
    }
    // Largest first is usually perfect. Where not, the block left on top chooses first next time.
    const auto top = std::ranges::max_element(order, {}, [](Block* b) { return end_of(*b); });
    std::rotate(order.begin(), top, top + 1);
  }
  place_in_order(best);
  return use;
}

}  // namespace lutra
