// The GPU, and its one compute queue.
#pragma once

#include <memory>
#include <mutex>

#include "backends/vulkan/api.h"

namespace lutra::vulkan {

/// The storage buffers that one shader may bind.
inline constexpr uint32_t kBindings = 7;

class Device {
 public:
  /// Takes a real GPU before one that is emulated.
  static Result<std::unique_ptr<Device>> open();
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  const Api& api() const { return api_; }
  VkDevice handle() const { return device_; }
  const VkPhysicalDeviceProperties& properties() const { return properties_; }
  const VkPhysicalDeviceMemoryProperties& memory() const { return memory_; }
  uint32_t queue_family() const { return queue_family_; }
  /// Zero if it cannot time its work.
  uint32_t timestamp_bits() const { return timestamp_bits_; }
  bool multiplies_halves() const { return multiplies_halves_; }

  /// Calls a vkCreate function, and pairs the result with its vkDestroy.
  template <class Request, class Handle>
  Result<Owned<Handle>> create(VkResult(VKAPI_PTR* function)(VkDevice, const Request*,
                                                             const VkAllocationCallbacks*, Handle*),
                               Owned<Handle>::Destroy destroy, const Request& request,
                               std::string_view action) const {
    Handle made = VK_NULL_HANDLE;
    LUTRA_TRY(check(function(device_, &request, nullptr, &made), action));
    return Owned<Handle>(device_, made, destroy);
  }

  /// Any thread may call it.
  Status submit(VkCommandBuffer commands, VkFence fence) const;

 private:
  Status choose_adapter();
  bool find_queue_family(VkPhysicalDevice adapter);
  bool has_extension(std::string_view name) const;
  Status connect();

  Api api_;
  VkInstance instance_ = nullptr;
  VkPhysicalDevice adapter_ = nullptr;
  VkDevice device_ = nullptr;
  VkQueue queue_ = nullptr;
  mutable std::mutex queue_mutex_;
  VkPhysicalDeviceProperties properties_{};
  VkPhysicalDeviceMemoryProperties memory_{};
  uint32_t queue_family_ = 0;
  uint32_t timestamp_bits_ = 0;
  bool multiplies_halves_ = false;
};

}  // namespace lutra::vulkan
