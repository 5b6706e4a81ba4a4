#include "backends/arm/offline/ethos_u_writer.h"

#include <cstring>

#include "runtime/core/dims.h"

namespace lutra::ethos_u {

std::vector<std::byte> write_payload(const Contents& contents) {
  std::vector<std::byte> payload(sizeof(Header));
  const auto append = [&](std::span<const std::byte> part, int64_t alignment) {
    payload.resize(round_up(std::ssize(payload), alignment));
    const Extent extent{static_cast<uint32_t>(payload.size()), static_cast<uint32_t>(part.size())};
    payload.insert(payload.end(), part.begin(), part.end());
    return extent;
  };
  append(std::as_bytes(std::span(contents.inputs)), 1);
  append(std::as_bytes(std::span(contents.outputs)), 1);
  const Header header{.input_count = static_cast<uint32_t>(contents.inputs.size()),
                      .output_count = static_cast<uint32_t>(contents.outputs.size()),
                      .scratch_size = contents.scratch_size,
                      .fast_scratch_size = contents.fast_scratch_size,
                      .stream = append(contents.stream, kAlignment),
                      .weights = append(contents.weights, kAlignment)};
  std::memcpy(payload.data(), &header, sizeof header);
  return payload;
}

}  // namespace lutra::ethos_u
