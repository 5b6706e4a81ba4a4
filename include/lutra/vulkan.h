// For an app with a Vulkan device of its own: Lutra runs on that device, and uses the app's images
// and buffers in place. Only a build with the Vulkan backend has these.
#pragma once

#include <vulkan/vulkan_core.h>

#include <memory>
#include <mutex>

#include "lutra/accelerators.h"
#include "lutra/image_buffer.h"

namespace lutra {

namespace vulkan {
class GpuSource;
}

/// A device of Vulkan 1.2, or of 1.1 with VK_KHR_shader_float_controls enabled. It must outlive all
/// that is made from it.
struct VulkanDevice {
  VkInstance instance = nullptr;
  VkPhysicalDevice physical_device = nullptr;
  VkDevice device = nullptr;
  /// A queue that can compute.
  VkQueue queue = nullptr;
  uint32_t queue_family = 0;
  /// Lutra holds it to submit work. It may be null if no other thread uses the queue, and no
  /// executor is `checked`.
  std::mutex* queue_mutex = nullptr;

  // The optional features that the device was created with.
  bool shader_float16 = false;
  bool shader_integer_dot_product = false;
  bool sampler_ycbcr_conversion = false;
};

/// One layer and one level of a two-dimensional image with optimal tiling.
struct VulkanImage {
  VkImage image = VK_NULL_HANDLE;
  /// R8G8B8A8, B8G8R8A8, R8, R16, R16G16B16A16 as UNORM or SFLOAT, A2B10G10R10 and A2R10G10B10 need
  /// TRANSFER_SRC usage. To be drawn into, they also need TRANSFER_DST. 4:2:0 of 8 or 10 bits, in
  /// two planes or three, needs SAMPLED usage and `sampler_ycbcr_conversion`, and can only be read.
  VkFormat format = VK_FORMAT_UNDEFINED;
  int32_t width = 0;
  int32_t height = 0;
  /// The layout that each run finds, and leaves.
  VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;
  /// The queue family that each run takes the image from, and gives it back to, if any.
  uint32_t owner = VK_QUEUE_FAMILY_IGNORED;
};

/// Pixels of any format, in a buffer with STORAGE_BUFFER usage.
struct VulkanBuffer {
  /// All are in bytes.
  struct Plane {
    VkDeviceSize offset = 0;
    int32_t row_stride = 0;
    int32_t pixel_stride = 1;
  };

  VkBuffer buffer = VK_NULL_HANDLE;
  /// Shaders work in words, so only the whole words of this size count.
  VkDeviceSize size = 0;
  PixelFormat format = PixelFormat::kRgba;
  int32_t width = 0;
  int32_t height = 0;
  std::array<Plane, 3> planes{};
};

struct VulkanSemaphore {
  VkSemaphore semaphore = VK_NULL_HANDLE;
  /// The value of a timeline semaphore. It is zero for a binary one.
  uint64_t value = 0;
};

/// Its destructor waits for any work that a run left queued.
class VulkanFrame : public ImageBuffer {
 public:
  /// The next run waits for this semaphore before it touches the pixels.
  virtual void wait_for(VulkanSemaphore semaphore) = 0;
  /// The next run signals this semaphore when it is done with the pixels, even if it fails. It may
  /// then return while the GPU still works.
  virtual void signal(VulkanSemaphore semaphore) = 0;

 protected:
  using ImageBuffer::ImageBuffer;
};

/// Copies share the device's compiled shaders.
class VulkanGpu {
 public:
  static Result<VulkanGpu> adopt(const VulkanDevice& device, const VulkanOptions& options = {});

  /// A backend that runs on the device. It is null only with no memory left.
  std::shared_ptr<Backend> backend() const;

  Result<std::unique_ptr<VulkanFrame>> wrap(const VulkanImage& image) const;
  Result<std::unique_ptr<VulkanFrame>> wrap(const VulkanBuffer& buffer) const;

 private:
  explicit VulkanGpu(std::shared_ptr<vulkan::GpuSource> source) : source_(std::move(source)) {}

  std::shared_ptr<vulkan::GpuSource> source_;
};

}  // namespace lutra
