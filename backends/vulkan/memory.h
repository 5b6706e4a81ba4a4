// Buffers, each with an allocation of its own. A delegate needs only a few.
#pragma once

#include <cstddef>

#include "backends/vulkan/device.h"

namespace lutra::vulkan {

/// Every device lets a binding start at a multiple of this.
inline constexpr size_t kBindingAlignment = 256;

/// Vulkan 1.1 promises no more for one allocation.
inline constexpr size_t kMostAllocationBytes = size_t{1} << 30;

/// A binding's size is never zero, since Vulkan forbids an empty one.
constexpr size_t binding_size(size_t bytes) {
  return (std::max<size_t>(bytes, 1) + kBindingAlignment - 1) / kBindingAlignment *
         kBindingAlignment;
}

class GpuMemory {
 public:
  enum class Access : uint8_t { kGpuOnly, kShared };

  /// `import` is a chain of Vulkan's structures, for memory that exists already.
  static Result<GpuMemory> allocate(const Device& device, const VkMemoryRequirements& needs,
                                    Access access, const void* import = nullptr);

  VkDeviceMemory allocation() const { return memory_.get(); }

  // Only shared memory has `data`, `publish` and `fetch`.
  std::byte* data() const { return data_; }
  /// `publish` shows the host's writes to the GPU, and `fetch` the GPU's writes to the host.
  Status publish() const;
  Status fetch() const;

 private:
  VkMappedMemoryRange whole_range() const;

  const Device* device_ = nullptr;
  Owned<VkDeviceMemory> memory_;
  std::byte* data_ = nullptr;
};

class GpuBuffer : public GpuMemory {
 public:
  GpuBuffer() = default;
  static Result<GpuBuffer> allocate(const Device& device, size_t bytes, Access access);

  VkBuffer handle() const { return buffer_.get(); }

 private:
  GpuBuffer(GpuMemory memory, Owned<VkBuffer> buffer)
      : GpuMemory(std::move(memory)), buffer_(std::move(buffer)) {}

  Owned<VkBuffer> buffer_;
};

}  // namespace lutra::vulkan
