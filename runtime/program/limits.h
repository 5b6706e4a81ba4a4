// The most that a program may hold. docs/safety.md lists them. They may rise, but never fall.
#pragma once

#include "runtime/core/error.h"

namespace lutra {

namespace fb {
struct Program;
}

inline constexpr uint64_t kMaxFileBytes = uint64_t{16} << 30;
inline constexpr uint64_t kMaxGraphBytes = 256 << 20;
inline constexpr uint64_t kMaxNodes = 1'000'000;
inline constexpr uint64_t kMaxMethods = 256;
/// A method's inputs, its outputs, or the ranges of one input.
inline constexpr uint64_t kMaxPorts = 4096;
inline constexpr uint64_t kMaxPayloads = 1024;
inline constexpr uint64_t kMaxStages = 1024;
/// How often all the loops of one run may repeat.
inline constexpr uint64_t kMaxIterations = 100'000;

/// `things` is plural.
Status check_limit(std::string_view things, uint64_t count, uint64_t limit);

/// This check comes before reading. Tables can share a string or a list, so a small graph could
/// otherwise unfold into any amount of memory.
Status check_graph_limits(const fb::Program& stored, uint64_t graph_bytes);

}  // namespace lutra
