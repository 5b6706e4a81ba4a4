// Pictures that the GPU can use where they lie.
#pragma once

#include "backends/vulkan/gpu.h"
#include "backends/vulkan/yuv_reader.h"

namespace lutra::vulkan {

/// Where the pixels are on one GPU. It has an image or a buffer.
struct DeviceFrame {
  VulkanImage image{};
  // Only a YUV image has a reader and a view.
  const YuvReader* reader = nullptr;
  VkImageView view = VK_NULL_HANDLE;
  VulkanBuffer buffer{};
};

/// What `ImageBuffer::native` gives for `kKind`.
class Resident {
 public:
  static constexpr std::string_view kKind = "vulkan";

  /// Makes this GPU's later work wait until the pixels are ready. It gives null if the GPU cannot
  /// use them so, and they must be mapped. A run may ask many times.
  virtual Result<const DeviceFrame*> use_on(const std::shared_ptr<const Gpu>& gpu, bool writes) = 0;
  /// Whether the app will learn from a fence when this run is done with the pixels.
  virtual bool has_fence() const = 0;

 protected:
  ~Resident() = default;
};

}  // namespace lutra::vulkan
