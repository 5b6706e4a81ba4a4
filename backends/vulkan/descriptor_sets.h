// Descriptor sets, with the pool that they come from.
#pragma once

#include "backends/vulkan/device.h"

namespace lutra::vulkan {

/// `totals` count the descriptors of all its sets.
Result<Owned<VkDescriptorPool>> make_pool(const Device& device, size_t sets,
                                          std::span<const VkDescriptorPoolSize> totals,
                                          std::string_view action);
/// Writes a set for each layout.
Status allocate_sets(const Device& device, VkDescriptorPool pool,
                     std::span<const VkDescriptorSetLayout> layouts, VkDescriptorSet* sets,
                     std::string_view action);

struct DescriptorSets {
  /// Allocates a set for each layout. `totals` count the descriptors of them all.
  static Result<DescriptorSets> allocate(const Device& device,
                                         std::span<const VkDescriptorSetLayout> layouts,
                                         std::span<const VkDescriptorPoolSize> totals,
                                         std::string_view action);

  Owned<VkDescriptorPool> pool;
  std::vector<VkDescriptorSet> handles;
};

}  // namespace lutra::vulkan
