// Makes allocations fail, and threads fail to start.
#pragma once

#include <cstdint>

namespace lutra::test {

struct Fault {
  /// How many succeed first.
  int64_t after = 0;
  /// Whether all the later ones fail too.
  bool lasts = false;
  /// Leaves out what shared libraries allocate. A GPU's driver may not survive that.
  bool spares_libraries = false;
};

/// While it lives, on any thread. It covers `new`, and Lutra's own aligned buffers.
class FailingAllocations {
 public:
  explicit FailingAllocations(Fault fault);
  FailingAllocations(const FailingAllocations&) = delete;
  FailingAllocations& operator=(const FailingAllocations&) = delete;
  ~FailingAllocations();

  static bool has_struck();
};

/// Made and not yet freed.
int64_t live_allocations();

/// How many more of Lutra's threads may start. Negative means any number.
void allow_threads(int count);

}  // namespace lutra::test
