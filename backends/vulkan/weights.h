// A delegate's constants, in the GPU's own memory.
#pragma once

#include <map>

#include "backends/vulkan/commands.h"
#include "backends/vulkan/dispatch_list.h"
#include "backends/vulkan/texture.h"

namespace lutra::vulkan {

class Weights {
 public:
  explicit Weights(const Device& device) : device_(device) {}

  /// Uploads the constants that the GPU does not have yet.
  Status add(std::span<const Constant> constants);
  VkDescriptorBufferInfo find(const Constant::Key& key) const { return ranges_.find(key)->second; }
  VkImageView find_cube(const Constant::Key& key) const {
    return cubes_.find(key)->second.view.get();
  }

 private:
  Result<GpuBuffer> stage(std::span<const Constant* const> batch, size_t bytes) const;
  Status upload_cube(const Constant& constant);
  Status upload(std::span<const Constant* const> batch, size_t bytes);

  const Device& device_;
  std::vector<GpuBuffer> buffers_;
  std::map<Constant::Key, VkDescriptorBufferInfo> ranges_;
  std::map<Constant::Key, Texture> cubes_;
};

}  // namespace lutra::vulkan
