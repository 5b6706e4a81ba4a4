// The memory of a run, and the descriptor sets that point each dispatch of a list to its part.
#pragma once

#include "backends/vulkan/descriptor_sets.h"
#include "backends/vulkan/run_plan.h"
#include "backends/vulkan/weights.h"

namespace lutra::vulkan {

/// The plan's lists take turns with it.
struct Workspace {
  Status allocate(const Device& device);

  VkDescriptorBufferInfo range_of(const SharedSlot& slot) const {
    return {shared.handle(), plan.slots_offset() + slot.offset, slot.storage.bytes()};
  }
  std::byte* data_of(const SharedSlot& slot) const { return shared.data() + range_of(slot).offset; }
  /// The flags that shaders raise, or a queued run's copy of them.
  std::span<uint32_t> flags(size_t copy = 0) const {
    return {reinterpret_cast<uint32_t*>(shared.data() + plan.flags_offset(copy)),
            plan.flag_bytes / sizeof(uint32_t)};
  }

  RunPlan plan;
  GpuBuffer arena{};
  GpuBuffer shared{};
};

class Bindings {
 public:
  /// The list is one of the workspace's, which must outlive the bindings.
  Bindings(const Device& device, const Workspace& workspace, const DispatchList& list)
      : device_(device), workspace_(workspace), list_(list) {}

  /// Uploads the constants that `weights` lacks, and writes the sets.
  Status create(Weights& weights, VkDescriptorSetLayout layout);

  const VkDescriptorSet& set_of(size_t dispatch) const { return sets_.handles[dispatch]; }

 private:
  VkDescriptorBufferInfo range_of(Place place, const Weights& weights) const;
  Result<Owned<VkBufferView>> make_view(const VkDescriptorBufferInfo& range, VkFormat format) const;
  Result<VkBufferView> view_of(Place place, const Weights& weights);
  Status describe(size_t dispatch, const Weights& weights);

  const Device& device_;
  const Workspace& workspace_;
  const DispatchList& list_;
  std::map<Place, Owned<VkBufferView>> views_;
  Owned<VkBufferView> flags_view_;
  DescriptorSets sets_;
};

}  // namespace lutra::vulkan
