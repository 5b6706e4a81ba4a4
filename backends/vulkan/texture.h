// An image with its memory, and views of images.
#pragma once

#include "backends/vulkan/memory.h"

namespace lutra::vulkan {

struct Texture {
  /// A request for one level and one layer, with optimal tiling.
  static VkImageCreateInfo request(VkFormat format, VkExtent3D extent, VkImageUsageFlags usage);
  /// Makes a 3D image of halves, which can be filled by a copy and then sampled.
  static Result<Texture> cube(const Device& device, uint32_t side);

  Status create_image(const Device& device, const VkImageCreateInfo& request);
  Status bind(const Device& device, const VkMemoryRequirements& needs,
              const void* import = nullptr);

  GpuMemory memory{};
  Owned<VkImage> image{};
  Owned<VkImageView> view{};
};

/// `next` is a chain of Vulkan's structures.
Result<Owned<VkImageView>> make_view(const Device& device, VkImage image, VkImageViewType type,
                                     VkFormat format, const void* next = nullptr);
/// The sampler clamps to the edge.
Result<Owned<VkSampler>> make_sampler(const Device& device, VkFilter filter,
                                      const void* next = nullptr);

}  // namespace lutra::vulkan
