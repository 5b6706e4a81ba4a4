// Vulkan's functions, looked up at run time so that a device without Vulkan can still load Lutra.
// They sit in a table, not in globals, so they cannot clash with an app's own use of Vulkan.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>
// This header has only declarations, and so serves on any system. It must come second.
#include <vulkan/vulkan_android.h>

#include <string_view>
#include <utility>

#include "runtime/core/error.h"

// clang-format off
#define LUTRA_VULKAN_FUNCTIONS(X)                                                                 \
  X(vkDestroyInstance) X(vkEnumeratePhysicalDevices) X(vkGetPhysicalDeviceProperties)             \
  X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties)                          \
  X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkEnumerateDeviceExtensionProperties)             \
  X(vkCreateDevice) X(vkDestroyDevice) X(vkGetDeviceQueue) X(vkQueueSubmit)                       \
  X(vkCreateBuffer) X(vkDestroyBuffer) X(vkGetBufferMemoryRequirements) X(vkAllocateMemory)       \
  X(vkFreeMemory) X(vkBindBufferMemory) X(vkMapMemory) X(vkFlushMappedMemoryRanges)               \
  X(vkInvalidateMappedMemoryRanges) X(vkCreateShaderModule) X(vkDestroyShaderModule)              \
  X(vkCreatePipelineCache) X(vkDestroyPipelineCache) X(vkGetPipelineCacheData)                    \
  X(vkCreateDescriptorSetLayout) X(vkDestroyDescriptorSetLayout) X(vkCreatePipelineLayout)        \
  X(vkDestroyPipelineLayout) X(vkCreateComputePipelines) X(vkDestroyPipeline)                     \
  X(vkCreateDescriptorPool) X(vkDestroyDescriptorPool) X(vkAllocateDescriptorSets)                \
  X(vkUpdateDescriptorSets) X(vkCreateCommandPool) X(vkDestroyCommandPool)                        \
  X(vkAllocateCommandBuffers) X(vkBeginCommandBuffer) X(vkEndCommandBuffer) X(vkCreateFence)      \
  X(vkDestroyFence) X(vkResetFences) X(vkWaitForFences) X(vkCreateQueryPool)                      \
  X(vkDestroyQueryPool) X(vkGetQueryPoolResults) X(vkCmdBindPipeline) X(vkCmdBindDescriptorSets)  \
  X(vkCmdPushConstants) X(vkCmdDispatch) X(vkCmdPipelineBarrier) X(vkCmdCopyBuffer)               \
  X(vkCmdResetQueryPool) X(vkCmdWriteTimestamp) X(vkGetDeviceProcAddr)                            \
  X(vkGetPhysicalDeviceProperties2) X(vkCreateBufferView) X(vkDestroyBufferView)                  \
  X(vkCreateImage) X(vkDestroyImage) X(vkGetImageMemoryRequirements) X(vkBindImageMemory)         \
  X(vkCreateImageView) X(vkDestroyImageView) X(vkCreateSampler) X(vkDestroySampler)               \
  X(vkCreateSamplerYcbcrConversion) X(vkDestroySamplerYcbcrConversion) X(vkCmdCopyImageToBuffer)  \
  X(vkCmdCopyBufferToImage) X(vkCmdUpdateBuffer) X(vkCmdFillBuffer) X(vkResetCommandPool)         \
  X(vkResetDescriptorPool) X(vkCreateSemaphore) X(vkDestroySemaphore) X(vkQueueWaitIdle)          \
  X(vkGetPhysicalDeviceFormatProperties) X(vkGetPhysicalDeviceExternalSemaphoreProperties)

/// These are null unless the device imports hardware buffers.
#define LUTRA_ANDROID_FUNCTIONS(X) \
  X(vkGetAndroidHardwareBufferPropertiesANDROID) X(vkImportSemaphoreFdKHR) X(vkGetSemaphoreFdKHR)
// clang-format on

namespace lutra::vulkan {

struct Api {
#define LUTRA_DECLARE(name) PFN_##name name = nullptr;
  LUTRA_VULKAN_FUNCTIONS(LUTRA_DECLARE)
  LUTRA_ANDROID_FUNCTIONS(LUTRA_DECLARE)
#undef LUTRA_DECLARE

  /// Makes an instance, which the caller destroys, and fills the table for it.
  Result<VkInstance> open(uint32_t version);
  /// Fills the table for an instance that exists.
  Status load(VkInstance instance);
  void load_for_android(VkDevice device);
};

/// `action` is as in "allocate memory".
Status check(VkResult result, std::string_view action);

/// A zeroed structure of the given type.
template <class Structure>
Structure make(VkStructureType type) {
  Structure structure{};
  structure.sType = type;
  return structure;
}

/// An app's globals can outlive the driver's, and a call to the driver then crashes. So once the
/// process is exiting, destructors leave the driver's objects to the system.
bool is_exiting();
/// Makes is_exiting() true before any global that exists by now is destroyed.
void watch_for_exit();

/// Owns one of a device's objects.
template <class Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy)
      : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (destroy_ != nullptr && !is_exiting()) destroy_(device_, handle_, nullptr);
  }

  const Handle& get() const { return handle_; }

 private:
  VkDevice device_ = nullptr;
  Handle handle_{};
  Destroy destroy_ = nullptr;
};

}  // namespace lutra::vulkan
