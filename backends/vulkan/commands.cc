#include "backends/vulkan/commands.h"

#include "backends/vulkan/shaders.h"

namespace lutra::vulkan {

namespace {

constexpr std::string_view kRecordAction = "record commands";

}  // namespace

Result<Commands> Commands::begin(const Device& device, VkCommandBufferUsageFlags usage) {
  const Api& vk = device.api();
  Commands commands;
  commands.device_ = &device;
  auto pool = make<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
  pool.queueFamilyIndex = device.queue_family();
  LUTRA_ASSIGN(commands.pool_,
               device.create(vk.vkCreateCommandPool, vk.vkDestroyCommandPool, pool, kRecordAction));
  LUTRA_ASSIGN(commands.fence_, Fence::create(device));

  auto request = make<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
  request.commandPool = commands.pool_.get();
  request.commandBufferCount = 1;
  LUTRA_TRY(check(vk.vkAllocateCommandBuffers(device.handle(), &request, &commands.buffer_),
                  kRecordAction));
  LUTRA_TRY(commands.begin_buffer(usage));
  return commands;
}

Status Commands::begin_buffer(VkCommandBufferUsageFlags usage) const {
  auto request = make<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
  request.flags = usage;
  return check(device_->api().vkBeginCommandBuffer(buffer_, &request), kRecordAction);
}

Status Commands::restart() const {
  LUTRA_TRY(wait());
  LUTRA_TRY(
      check(device_->api().vkResetCommandPool(device_->handle(), pool_.get(), 0), kRecordAction));
  return begin_buffer(0);
}

void Commands::barrier(bool for_host) const {
  auto memory = make<VkMemoryBarrier>(VK_STRUCTURE_TYPE_MEMORY_BARRIER);
  memory.srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  memory.dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
  if (for_host) memory.dstAccessMask = VK_ACCESS_HOST_READ_BIT;
  device_->api().vkCmdPipelineBarrier(
      buffer_, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
      for_host ? VK_PIPELINE_STAGE_HOST_BIT : VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &memory,
      0, nullptr, 0, nullptr);
}

void Commands::full_barrier(const VkImageMemoryBarrier* image) const {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                               VK_ACCESS_MEMORY_WRITE_BIT,
                               VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  // A barrier that changes an image's owner must leave the host out.
  const VkPipelineStageFlags host = image == nullptr ? VK_PIPELINE_STAGE_HOST_BIT : 0;
  device_->api().vkCmdPipelineBarrier(buffer_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                      VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | host, 0, 1, &memory, 0,
                                      nullptr, image != nullptr ? 1 : 0, image);
}

void Commands::dispatch(VkPipelineLayout layout, Head head, Range threads,
                        std::span<const std::byte> parameters) const {
  const Api& vk = device_->api();
  head.first_thread = threads.begin;
  head.end_thread = threads.end;
  std::array<std::byte, kPushBytes> push{};
  std::ranges::copy(parameters,
                    std::ranges::copy(std::as_bytes(std::span(&head, 1)), push.begin()).out);
  vk.vkCmdPushConstants(buffer_, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, kPushBytes, push.data());
  vk.vkCmdDispatch(buffer_, ceil_div(threads.size(), kWorkgroupSize), 1, 1);
}

Status Commands::end() const {
  return check(device_->api().vkEndCommandBuffer(buffer_), kRecordAction);
}

Status Commands::run() const {
  LUTRA_TRY(submit());
  return wait();
}

VkImageMemoryBarrier transition(VkImage image, VkImageLayout from, VkImageLayout to) {
  return {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
          nullptr,
          VK_ACCESS_MEMORY_WRITE_BIT,
          VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
          from,
          to,
          VK_QUEUE_FAMILY_IGNORED,
          VK_QUEUE_FAMILY_IGNORED,
          image,
          {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
}

}  // namespace lutra::vulkan
