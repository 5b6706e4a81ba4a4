// Tracks one submission at a time.
#pragma once

#include "backends/vulkan/device.h"

namespace lutra::vulkan {

/// Its destructor waits, so the objects that the work uses must be declared before it.
class Fence {
 public:
  static Result<Fence> create(const Device& device);
  Fence() = default;
  Fence(Fence&& other) noexcept { *this = std::move(other); }
  Fence& operator=(Fence&& other) noexcept;
  ~Fence();

  /// Waits for the last submission, and makes another. The commands may be null.
  Status submit(VkCommandBuffer commands, VulkanSemaphore wait_for = {},
                VulkanSemaphore signal = {}) const;
  /// Returns once the last submission, and all before it on the queue, are done.
  Status wait() const;

 private:
  const Device* device_ = nullptr;
  Owned<VkFence> fence_;
  mutable bool is_pending_ = false;
};

}  // namespace lutra::vulkan
