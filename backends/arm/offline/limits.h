// What a target can do with a TOSA graph.
#pragma once

#include "backends/arm/offline/tosa_graph.h"

namespace lutra::tosa {

inline constexpr int64_t kU55MaxFilterRows = 64;
inline constexpr int64_t kU55MaxFilterTaps = 4096;

enum class Level : uint8_t {
  /// TOSA's level "8K", which the Ethos-U85 and Vulkan's graphs support in full.
  kFull,
  /// What Vela documents for the Ethos-U55 and U65, which is less.
  kEthosU55,
};

Status check_limits(const Graph& graph, Level level);

}  // namespace lutra::tosa
