#include "backends/vulkan/descriptor_sets.h"

namespace lutra::vulkan {

Result<Owned<VkDescriptorPool>> make_pool(const Device& device, size_t sets,
                                          std::span<const VkDescriptorPoolSize> totals,
                                          std::string_view action) {
  const Api& vk = device.api();
  auto room = make<VkDescriptorPoolCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO);
  room.maxSets = sets;
  room.poolSizeCount = totals.size();
  room.pPoolSizes = totals.data();
  return device.create(vk.vkCreateDescriptorPool, vk.vkDestroyDescriptorPool, room, action);
}

Status allocate_sets(const Device& device, VkDescriptorPool pool,
                     std::span<const VkDescriptorSetLayout> layouts, VkDescriptorSet* sets,
                     std::string_view action) {
  const Api& vk = device.api();
  auto request = make<VkDescriptorSetAllocateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO);
  request.descriptorPool = pool;
  request.descriptorSetCount = layouts.size();
  request.pSetLayouts = layouts.data();
  return check(vk.vkAllocateDescriptorSets(device.handle(), &request, sets), action);
}

Result<DescriptorSets> DescriptorSets::allocate(const Device& device,
                                                std::span<const VkDescriptorSetLayout> layouts,
                                                std::span<const VkDescriptorPoolSize> totals,
                                                std::string_view action) {
  DescriptorSets sets;
  LUTRA_ASSIGN(sets.pool, make_pool(device, layouts.size(), totals, action));
  sets.handles.resize(layouts.size());
  LUTRA_TRY(allocate_sets(device, sets.pool.get(), layouts, sets.handles.data(), action));
  return sets;
}

}  // namespace lutra::vulkan
