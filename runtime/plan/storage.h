// Decides which values share memory, and for how long.
//
// Crops, reshapes and concatenations become views, and elementwise steps overwrite an input
// that is about to die. The steps that this leaves with nothing to do are removed.
#pragma once

#include <vector>

#include "runtime/plan/arena.h"
#include "runtime/plan/step.h"

namespace lutra {

/// Where one value lives.
struct Slot {
  enum class Home : uint8_t {
    kNowhere,  // Empty, or never materialised.
    kFixed,    // In the data of value `index`: a constant or shape arithmetic.
    kInput,    // In the caller's input number `index`.
    kFrame,    // In the caller's frame number `index`.
    kBlock,    // In arena block `index`.
  };

  Home home = Home::kNowhere;
  size_t index = 0;
  Layout layout{};
};

struct Storage {
  /// A slot for each value.
  std::vector<Slot> slots;
  std::vector<Block> blocks;
};

/// With `has_prologue`, the invariant steps come first and run once, so what the others read of
/// their results lasts from run to run.
Storage assign_storage(const Method& method, Operands values, Steps& steps, bool has_prologue);

}  // namespace lutra
