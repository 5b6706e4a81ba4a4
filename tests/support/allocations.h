// Counts heap allocations on every thread, at the level of malloc.
#pragma once

#include <cstdint>

namespace lutra::test {

int64_t allocations_so_far();

template <class Work>
int64_t count_allocations(const Work& work) {
  const int64_t before = allocations_so_far();
  work();
  return allocations_so_far() - before;
}

}  // namespace lutra::test
