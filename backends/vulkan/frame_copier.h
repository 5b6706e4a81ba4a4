// Commands that move a resident picture to and from a slot, with no help from the CPU. Frames
// change from run to run, so these are recorded anew each time.
#pragma once

#include "backends/vulkan/commands.h"
#include "backends/vulkan/descriptor_sets.h"
#include "backends/vulkan/resident.h"

namespace lutra::vulkan {

class FrameCopier {
 public:
  using Slot = VkDescriptorBufferInfo;

  /// Waits for the last commands, and begins new ones that may copy so many frames.
  Status begin(const Gpu& gpu, size_t frames);
  const Commands& commands() const { return commands_; }

  void describe(const Image& picture, const Slot& slot) const;
  Status fetch(const DeviceFrame& frame, const Image& picture, const Slot& slot) const;
  /// Copies a part of the slot's picture.
  Status deliver(const DeviceFrame& frame, const Image& picture, const Image& part,
                 const Slot& slot) const;

  Status submit() const;
  Status wait() const { return commands_.wait(); }

 private:
  enum class Direction : uint8_t { kToSlot, kFromSlot };

  void hand_over(const VulkanImage& image, VkImageLayout working, bool is_taken) const;
  Status bind(VkPipeline pipeline, VkPipelineLayout layout, VkDescriptorSetLayout set_layout,
              std::span<VkWriteDescriptorSet> writes) const;
  void dispatch(VkPipelineLayout layout, int64_t threads,
                std::span<const std::byte> parameters) const;
  void copy_image(const VulkanImage& image, const Image& picture, const Image& part,
                  const Slot& slot, Direction direction) const;
  Status copy_planes(const VulkanBuffer& buffer, const Image& picture, const Image& part,
                     const Slot& slot, Direction direction) const;
  Status sample_planes(const DeviceFrame& frame, const Image& picture, const Slot& slot) const;

  const Gpu* gpu_ = nullptr;
  size_t capacity_ = 0;
  Owned<VkDescriptorPool> pool_;
  Commands commands_;
};

/// The bytes of an app's buffer that a shader must bind to reach all of its planes.
VkDescriptorBufferInfo bound_range(const VulkanBuffer& buffer);

}  // namespace lutra::vulkan
