#include "backends/vulkan/fence.h"

namespace lutra::vulkan {

Result<Fence> Fence::create(const Device& device) {
  const Api& vk = device.api();
  Fence fence;
  fence.device_ = &device;
  const auto request = make<VkFenceCreateInfo>(VK_STRUCTURE_TYPE_FENCE_CREATE_INFO);
  LUTRA_ASSIGN(fence.fence_,
               device.create(vk.vkCreateFence, vk.vkDestroyFence, request, "make a fence"));
  return fence;
}

Fence& Fence::operator=(Fence&& other) noexcept {
  std::swap(device_, other.device_);
  std::swap(fence_, other.fence_);
  std::swap(is_pending_, other.is_pending_);
  return *this;
}

Fence::~Fence() {
  if (!is_exiting()) std::ignore = no_throw([&] { return wait(); });
}

Status Fence::submit(VkCommandBuffer commands, VulkanSemaphore wait_for,
                     VulkanSemaphore signal) const {
  LUTRA_TRY(wait());
  LUTRA_TRY(device_->submit(commands, fence_.get(), wait_for, signal));
  is_pending_ = true;
  return {};
}

Status Fence::wait() const {
  if (!std::exchange(is_pending_, false)) return {};
  LUTRA_TRY(device_->wait(fence_.get()));
  return check(device_->api().vkResetFences(device_->handle(), 1, &fence_.get()), "run");
}

}  // namespace lutra::vulkan
