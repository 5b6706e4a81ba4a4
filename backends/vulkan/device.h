// The GPU, and its one compute queue.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backends/vulkan/api.h"
#include "backends/vulkan/traits.h"
#include "lutra/vulkan.h"

namespace lutra::vulkan {

/// Calls `list(&count, items)` twice, as Vulkan's enumerations want.
template <class Item>
std::vector<Item> list_all(const auto& list, const Item& blank = {}) {
  uint32_t count = 0;
  list(&count, nullptr);
  std::vector<Item> items(count, blank);
  if (count > 0) list(&count, items.data());
  items.resize(std::min<size_t>(count, items.size()));
  return items;
}

class Device {
 public:
  /// What a GPU is wanted for. The defaults are those of Lutra's own shaders.
  struct Purpose {
    uint32_t version = VK_API_VERSION_1_1;
    VkQueueFlags queue = VK_QUEUE_COMPUTE_BIT;
    /// An extension that the GPU must have, or empty.
    std::string_view extension{};
    /// An optional hook that chooses the features and extensions, and calls `connect`.
    Status (*enable)(Device& device) = nullptr;
  };

  /// Fails in a process forked from one that uses Vulkan, whose driver does not survive that.
  static Status claim_driver();
  /// Takes a real GPU before one that is emulated.
  static Result<std::unique_ptr<Device>> open(const Purpose& purpose);
  /// Uses an app's own device, and never destroys it.
  static Result<std::unique_ptr<Device>> adopt(const VulkanDevice& given);
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  const Api& api() const { return api_; }
  VkDevice handle() const { return device_; }
  const VkPhysicalDeviceProperties& properties() const { return properties_; }
  const VkPhysicalDeviceMemoryProperties& memory() const { return memory_; }
  uint32_t queue_family() const { return queue_family_; }
  /// The valid bits of a timestamp, or zero if the queue cannot time its work.
  uint32_t timestamp_bits() const { return timestamp_bits_; }
  const GpuTraits& traits() const { return traits_; }
  /// A lost device fails all later work.
  bool is_lost() const { return is_lost_; }

  /// Calls a vkCreate function, and pairs the result with its vkDestroy.
  template <class Request, class Handle>
  Result<Owned<Handle>> create(VkResult(VKAPI_PTR* function)(VkDevice, const Request*,
                                                             const VkAllocationCallbacks*, Handle*),
                               Owned<Handle>::Destroy destroy, const Request& request,
                               std::string_view action) const {
    Handle made{};
    LUTRA_TRY(check(function(device_, &request, nullptr, &made), action));
    return Owned<Handle>(device_, made, destroy);
  }

  VkFormatFeatureFlags features_of(VkFormat format) const;

  /// Any thread may call it. Each argument may be null, and later work also waits for `wait_for`.
  Status submit(VkCommandBuffer commands, VkFence fence, VulkanSemaphore wait_for = {},
                VulkanSemaphore signal = {}) const;
  Status wait(VkFence fence) const;
  void wait_until_idle() const;

  // Purpose::enable uses the next three. `features` is a chain of Vulkan's structures.
  bool has_extension(std::string_view name) const { return has_extension(adapter_, name); }
  VkPhysicalDeviceFeatures query_features(void* features) const;
  Status connect(std::span<const char* const> extensions, const void* features);

 private:
  Status choose_adapter(const Purpose& purpose);
  bool find_queue_family(VkPhysicalDevice adapter, VkQueueFlags flags);
  bool has_extension(VkPhysicalDevice adapter, std::string_view name) const;
  void query_properties(void* properties) const;
  Status find_traits();
  bool has_android_extensions() const;
  Status connect_for_shaders();
  Status check_work(VkResult result, std::string_view action) const;

  Api api_;
  VkInstance instance_ = nullptr;
  VkPhysicalDevice adapter_ = nullptr;
  VkDevice device_ = nullptr;
  VkQueue queue_ = nullptr;
  std::mutex own_mutex_;
  std::mutex* queue_mutex_ = &own_mutex_;
  VkPhysicalDeviceProperties properties_{};
  VkPhysicalDeviceMemoryProperties memory_{};
  uint32_t queue_family_ = 0;
  uint32_t timestamp_bits_ = 0;
  GpuTraits traits_;
  bool is_adopted_ = false;
  mutable std::atomic<bool> is_lost_{false};
  mutable std::atomic<bool> has_worked_{false};
};

}  // namespace lutra::vulkan
