// A camera's YUV image may have a format that only the driver knows, so only a sampler can read it.
#pragma once

#include "backends/vulkan/device.h"

namespace lutra::vulkan {

/// What a sampler must be told of a YUV image.
struct YuvFormat {
  /// It is undefined where the format is one of Android's.
  VkFormat format = VK_FORMAT_UNDEFINED;
  uint64_t android_format = 0;
  std::array<VkComponentSwizzle, 4> components{};
  std::array<VkChromaLocation, 2> chroma_offsets{};

  friend auto operator<=>(const YuvFormat&, const YuvFormat&) = default;
};

/// The pipeline of fetch_yuv.comp for one format.
struct YuvReader {
  /// Makes the sampler. `Pipelines` adds the rest.
  static Result<YuvReader> create(const Device& device, const YuvFormat& yuv);

  Result<Owned<VkImageView>> view_of(const Device& device, VkImage image) const;

  VkFormat format = VK_FORMAT_UNDEFINED;
  Owned<VkSamplerYcbcrConversion> conversion{};
  Owned<VkSampler> sampler{};
  Owned<VkDescriptorSetLayout> set_layout{};
  Owned<VkPipelineLayout> layout{};
  Owned<VkPipeline> pipeline{};
};

}  // namespace lutra::vulkan
