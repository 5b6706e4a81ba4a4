// Lays out what Vela made as an "ethos-u" payload.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backends/arm/ethos_u_payload.h"

namespace lutra::ethos_u {

struct Contents {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  uint32_t scratch_size = 0;
  uint32_t fast_scratch_size = 0;
  std::span<const std::byte> stream;
  std::span<const std::byte> weights;
};

std::vector<std::byte> write_payload(const Contents& contents);

}  // namespace lutra::ethos_u
