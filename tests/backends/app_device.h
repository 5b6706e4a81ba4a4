// What an app that draws with Vulkan has: a device, and images and buffers on it.
#pragma once

#include "backends/vulkan/commands.h"
#include "backends/vulkan/texture.h"
#include "lutra/vulkan.h"
#include "tests/support/test_image.h"

namespace lutra::test {

class AppDevice {
 public:
  AppDevice();
  AppDevice(const AppDevice&) = delete;
  AppDevice& operator=(const AppDevice&) = delete;
  ~AppDevice();

  const VulkanDevice& description() const { return description_; }
  /// The runtime's own wrapper spares the tests some boilerplate.
  const vulkan::Device& device() const { return *device_; }
  template <class Function>
  Function find(const char* name) const {
    return reinterpret_cast<Function>(api_.vkGetDeviceProcAddr(description_.device, name));
  }

  vulkan::Owned<VkSemaphore> make_timeline() const;
  void signal(VulkanSemaphore point) const;
  /// With no patience, it only says whether the point has been reached.
  bool wait(VulkanSemaphore point, uint64_t nanoseconds = UINT64_MAX) const;

 private:
  vulkan::Api api_;
  std::mutex mutex_;
  VulkanDevice description_;
  std::unique_ptr<vulkan::Device> device_;
};

/// An image with optimal tiling, which the test fills and reads through a buffer.
class AppImage {
 public:
  /// With `shared`, it imports that image's memory. Any image's memory can be exported.
  AppImage(const AppDevice& app, VkFormat format, int32_t width, int32_t height,
           const AppImage* shared = nullptr);

  const VulkanImage& description() const { return description_; }
  /// The pixels in the buffer.
  const MutableImage& staged() const { return staged_; }

  /// Queues a copy from the buffer, which first waits for `gate`.
  void upload(VulkanSemaphore gate = {}, VulkanSemaphore ready = {}) const;
  /// Gives the image up to another device.
  void release() const;
  void download() const;

 private:
  void record_copy(bool uploads) const;

  const AppDevice& app_;
  vulkan::Texture texture_;
  vulkan::GpuBuffer staging_;
  VulkanImage description_;
  MutableImage staged_;
  vulkan::Commands commands_;
  vulkan::Fence uploaded_;
};

/// A buffer that holds a copy of a TestImage's planes, at odd offsets.
class AppBuffer {
 public:
  AppBuffer(const AppDevice& app, const TestImage& picture);

  const VulkanBuffer& description() const { return description_; }
  /// Copies all its bytes, padding too, into a clone of that picture.
  void read(const TestImage& picture) const;

 private:
  vulkan::GpuBuffer memory_;
  VulkanBuffer description_;
};

}  // namespace lutra::test
