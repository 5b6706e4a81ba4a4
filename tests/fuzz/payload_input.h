// What comes before the payload in an input of payload_fuzzer.
#pragma once

#include <cstdint>

namespace lutra::test {

/// The bytes of a region's one input and one output.
struct PayloadPorts {
  uint32_t input = 0;
  uint32_t output = 0;
};

}  // namespace lutra::test
