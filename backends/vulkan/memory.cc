#include "backends/vulkan/memory.h"

#include <optional>

namespace lutra::vulkan {

namespace {

std::optional<uint32_t> choose_type(const VkPhysicalDeviceMemoryProperties& memory,
                                    uint32_t allowed_types, GpuMemory::Access access) {
  constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
  // The host reads uncached memory many times more slowly.
  constexpr VkMemoryPropertyFlags kCached = kVisible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  using Wishes = std::array<VkMemoryPropertyFlags, 3>;
  const Wishes wishes = access == GpuMemory::Access::kShared
                            ? Wishes{kCached | kLocal, kCached, kVisible}
                            : Wishes{kLocal, 0, 0};
  for (const VkMemoryPropertyFlags wish : wishes) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      const bool is_allowed = (allowed_types >> type & 1U) != 0;
      if (is_allowed && (memory.memoryTypes[type].propertyFlags & wish) == wish) return type;
    }
  }
  return std::nullopt;
}

}  // namespace

Result<GpuBuffer> GpuBuffer::allocate(const Device& device, size_t bytes, Access access) {
  if (bytes > kMostAllocationBytes) {
    return make_error(ErrorCode::kOutOfMemory, "it would need ", bytes, " bytes in one piece");
  }
  const Api& vk = device.api();
  auto request = make<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  request.size = binding_size(bytes);
  request.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
                  VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                  VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  LUTRA_ASSIGN(Owned<VkBuffer> buffer,
               device.create(vk.vkCreateBuffer, vk.vkDestroyBuffer, request, "make a buffer"));

  VkMemoryRequirements needs{};
  vk.vkGetBufferMemoryRequirements(device.handle(), buffer.get(), &needs);
  LUTRA_ASSIGN(GpuMemory memory, GpuMemory::allocate(device, needs, access));
  LUTRA_TRY(check(vk.vkBindBufferMemory(device.handle(), buffer.get(), memory.allocation(), 0),
                  "bind memory"));
  return GpuBuffer(std::move(memory), std::move(buffer));
}

Result<GpuMemory> GpuMemory::allocate(const Device& device, const VkMemoryRequirements& needs,
                                      Access access, const void* import) {
  const Api& vk = device.api();
  GpuMemory memory;
  memory.device_ = &device;
  const std::optional<uint32_t> type = choose_type(device.memory(), needs.memoryTypeBits, access);
  if (!type) return unsupported("the GPU has no suitable memory");
  auto allocation = make<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
  allocation.pNext = import;
  allocation.allocationSize = needs.size;
  allocation.memoryTypeIndex = *type;
  LUTRA_ASSIGN(memory.memory_,
               device.create(vk.vkAllocateMemory, vk.vkFreeMemory, allocation, "allocate"));
  if (access == Access::kShared) {
    void* address = nullptr;
    LUTRA_TRY(
        check(vk.vkMapMemory(device.handle(), memory.allocation(), 0, VK_WHOLE_SIZE, 0, &address),
              "map memory"));
    memory.data_ = static_cast<std::byte*>(address);
  }
  return memory;
}

VkMappedMemoryRange GpuMemory::whole_range() const {
  return {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory_.get(), 0, VK_WHOLE_SIZE};
}

Status GpuMemory::publish() const {
  const VkMappedMemoryRange range = whole_range();
  return check(device_->api().vkFlushMappedMemoryRanges(device_->handle(), 1, &range), "upload");
}

Status GpuMemory::fetch() const {
  const VkMappedMemoryRange range = whole_range();
  return check(device_->api().vkInvalidateMappedMemoryRanges(device_->handle(), 1, &range),
               "download");
}

}  // namespace lutra::vulkan
