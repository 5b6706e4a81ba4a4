// A command buffer that is recorded once, and run any number of times.
#pragma once

#include "backends/vulkan/device.h"

namespace lutra::vulkan {

class Commands {
 public:
  static Result<Commands> begin(const Device& device);

  VkCommandBuffer handle() const { return buffer_; }
  /// Later shaders, or else the host, see all that shaders and copies have written so far.
  void barrier(bool for_host = false) const;
  Status end() const;

  /// Waits for the work to finish.
  Status run() const;

 private:
  const Device* device_ = nullptr;
  Owned<VkCommandPool> pool_;
  Owned<VkFence> fence_;
  VkCommandBuffer buffer_ = nullptr;
};

}  // namespace lutra::vulkan
