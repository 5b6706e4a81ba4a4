// Buffers, each with an allocation of its own. A delegate needs only a few.
#pragma once

#include <cstddef>

#include "backends/vulkan/device.h"

namespace lutra::vulkan {

/// Every device lets a binding start at a multiple of this.
inline constexpr size_t kBindingAlignment = 256;

/// It is never zero, since a binding cannot be empty.
constexpr size_t binding_size(size_t bytes) {
  return (std::max<size_t>(bytes, 1) + kBindingAlignment - 1) / kBindingAlignment *
         kBindingAlignment;
}

class GpuBuffer {
 public:
  enum class Access : uint8_t { kGpuOnly, kShared };

  GpuBuffer() = default;
  static Result<GpuBuffer> allocate(const Device& device, size_t bytes, Access access);

  VkBuffer handle() const { return buffer_.get(); }

  // These are for a shared buffer.
  std::byte* data() const { return data_; }
  /// Between the host's writes and the GPU's reads, and the reverse.
  Status publish() const;
  Status fetch() const;

 private:
  VkMappedMemoryRange whole_range() const;

  const Device* device_ = nullptr;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  std::byte* data_ = nullptr;
};

}  // namespace lutra::vulkan
