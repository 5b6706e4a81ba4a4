// An AHardwareBuffer as one GPU's image, and Android's fences as its semaphores.
#pragma once

#include "backends/vulkan/mirror.h"
#include "backends/vulkan/texture.h"

namespace lutra::vulkan {

class HardwareImport {
 public:
  /// The GPU's traits must say that it imports hardware buffers.
  static Result<std::unique_ptr<HardwareImport>> create(std::shared_ptr<const Gpu> gpu,
                                                        AHardwareBuffer* buffer,
                                                        const Image& whole);
  explicit HardwareImport(std::shared_ptr<const Gpu> gpu) : gpu_(std::move(gpu)) {}

  const std::shared_ptr<const Gpu>& gpu() const { return gpu_; }
  const DeviceFrame& pixels() const { return pixels_; }
  Mirror& mirror() { return mirror_; }

  /// Makes the GPU's later work wait for a sync file, which stays the caller's.
  Status wait_for(int fence);
  /// Marks the end of the work that has been submitted. If asked, it gives a sync file for that.
  Result<int> finish(bool gives_fence);
  /// Waits for the work that has been submitted.
  Status wait();

 private:
  Status import(AHardwareBuffer* buffer, const Image& whole);
  Status create_semaphores();

  std::shared_ptr<const Gpu> gpu_;
  Texture texture_;
  DeviceFrame pixels_;
  Mirror mirror_;
  Owned<VkSemaphore> ready_;
  Owned<VkSemaphore> finished_;
  Fence done_;
};

}  // namespace lutra::vulkan
