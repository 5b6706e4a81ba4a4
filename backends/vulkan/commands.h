// A command buffer that is recorded once, and run any number of times.
#pragma once

#include "backends/vulkan/fence.h"
#include "backends/vulkan/shaders/interface.h"
#include "runtime/core/tensor_view.h"

namespace lutra::vulkan {

/// Its destructor waits for what it has submitted.
class Commands {
 public:
  static Result<Commands> begin(const Device& device, VkCommandBufferUsageFlags usage = 0);
  /// Waits, drops what was recorded, and begins again.
  Status restart() const;

  VkCommandBuffer handle() const { return buffer_; }
  /// Later shaders, or else the host, see all that shaders and copies have written so far.
  void barrier(bool for_host = false) const;
  /// All later work, and the host, come after all earlier work. An image may change its layout or
  /// its owner meanwhile.
  void full_barrier(const VkImageMemoryBarrier* image = nullptr) const;
  /// Runs `threads` of the bound pipeline, whose push constants are `head` and then `parameters`.
  void dispatch(VkPipelineLayout layout, Head head, Range threads,
                std::span<const std::byte> parameters) const;
  Status end() const;

  Status submit() const { return fence_.submit(buffer_); }
  Status wait() const { return fence_.wait(); }
  /// Submits, and waits.
  Status run() const;

 private:
  Status begin_buffer(VkCommandBufferUsageFlags usage) const;

  const Device* device_ = nullptr;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer buffer_ = nullptr;
  Fence fence_;
};

/// Describes a change to all of an image, for `full_barrier`.
VkImageMemoryBarrier transition(VkImage image, VkImageLayout from, VkImageLayout to);

}  // namespace lutra::vulkan
