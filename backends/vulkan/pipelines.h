// Compiles each variant of a shader once for a device. Any thread may use it.
#pragma once

#include <map>

#include "backends/vulkan/cache_file.h"
#include "backends/vulkan/device.h"
#include "backends/vulkan/shaders.h"
#include "backends/vulkan/yuv_reader.h"

namespace lutra::vulkan {

constexpr VkDescriptorType type_of_binding(uint32_t binding) {
  if (binding < kStorageBindings) return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  if (binding < kFlagsBinding) return VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
  return binding == kFlagsBinding ? VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER
                                  : VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
}

/// The descriptors of so many sets of the shared layout. The samplers come last.
std::vector<VkDescriptorPoolSize> descriptor_totals(uint32_t sets);

/// Tells one driver's cache files from another's.
std::vector<std::byte> identify_driver(const VkPhysicalDeviceProperties& properties);

class Pipelines {
 public:
  static Result<std::unique_ptr<Pipelines>> create(const Device& device,
                                                   const std::string& cache_folder);
  Pipelines(const Device& device, const std::string& cache_folder);

  // All shaders but one share a layout.
  VkDescriptorSetLayout set_layout() const { return set_layout_.get(); }
  VkPipelineLayout layout() const { return layout_.get(); }

  Result<VkPipeline> find(const Variant& variant);
  Result<const YuvReader*> find_reader(const YuvFormat& format);
  /// Writes the cache file, if it is out of date.
  void save();

 private:
  Status make_layouts(std::span<const VkDescriptorSetLayoutBinding> bindings,
                      Owned<VkDescriptorSetLayout>& set_layout,
                      Owned<VkPipelineLayout>& layout) const;
  Result<Owned<VkPipeline>> compile(const Variant& variant, VkPipelineLayout layout) const;
  Status make_shared_layout();
  Status load();

  const Device& device_;
  CacheFile file_;
  Owned<VkSampler> linear_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipelineCache> cache_;
  std::mutex mutex_;
  std::map<Variant, Owned<VkPipeline>> compiled_;
  std::map<YuvFormat, YuvReader> readers_;
  size_t saved_bytes_ = 0;
};

}  // namespace lutra::vulkan
