#include "backends/vulkan/traits.h"

namespace lutra::vulkan {

namespace {

// Larger tiles would leave too few waves to hide the texture unit's latency.
constexpr Tuning kTextureFirst[] = {{{4, 1}, {4, 2}, true, 1, 1, 3, 4},
                                    {{4, 1}, {4, 2}, false, 2, 2, 4, 6},
                                    {{4, 2}, {2, 2}, true, 1, 1, 1, 2}};
// A thread has 64 registers, and larger tiles spill.
constexpr Tuning kFewRegisters[] = {{{2, 2}, {4, 1}, false, 1, 1, 2, 2},
                                    {{4, 1}, {2, 2}, false, 1, 1, 1, 1},
                                    {{2, 2}, {4, 1}, true, 1, 1, 2, 2}};
constexpr Tuning kManyRegisters[] = {{{8, 2}, {4, 2}, false, 6, 4, 4, 4},
                                     {{4, 2}, {8, 1}, false, 2, 2, 2, 2},
                                     {{4, 4}, {4, 2}, true, 1, 1, 6, 8}};

}  // namespace

std::span<const Tuning> Tuning::for_vendor(uint32_t vendor_id) {
  constexpr uint32_t kArm = 0x13B5;
  constexpr uint32_t kImagination = 0x1010;
  constexpr uint32_t kQualcomm = 0x5143;
  if (vendor_id == kQualcomm || vendor_id == kImagination) return kTextureFirst;
  return vendor_id == kArm ? kFewRegisters : kManyRegisters;
}

}  // namespace lutra::vulkan
