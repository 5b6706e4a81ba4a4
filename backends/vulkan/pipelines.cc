#include "backends/vulkan/pipelines.h"

#include "backends/vulkan/texture.h"

namespace lutra::vulkan {

namespace {

constexpr std::string_view kCompileAction = "compile a shader";

}  // namespace

std::vector<VkDescriptorPoolSize> descriptor_totals(uint32_t sets) {
  return {{type_of_binding(0), sets * kStorageBindings},
          {type_of_binding(kStorageBindings), sets * kTexelBindings},
          {type_of_binding(kFlagsBinding), sets},
          {type_of_binding(kCubeBinding), sets}};
}

std::vector<std::byte> identify_driver(const VkPhysicalDeviceProperties& properties) {
  const uint32_t numbers[] = {properties.vendorID, properties.deviceID, properties.driverVersion,
                              sizeof(void*)};
  std::vector<std::byte> identity;
  std::ranges::copy(std::as_bytes(std::span(numbers)), std::back_inserter(identity));
  std::ranges::copy(std::as_bytes(std::span(properties.pipelineCacheUUID)),
                    std::back_inserter(identity));
  return identity;
}

Pipelines::Pipelines(const Device& device, const std::string& cache_folder)
    : device_(device), file_(cache_folder, identify_driver(device.properties())) {}

Result<std::unique_ptr<Pipelines>> Pipelines::create(const Device& device,
                                                     const std::string& cache_folder) {
  auto pipelines = std::make_unique<Pipelines>(device, cache_folder);
  LUTRA_TRY(pipelines->make_shared_layout());
  LUTRA_TRY(pipelines->load());
  return pipelines;
}

Status Pipelines::make_shared_layout() {
  LUTRA_ASSIGN(linear_, make_sampler(device_, VK_FILTER_LINEAR));
  std::array<VkDescriptorSetLayoutBinding, kBindings> bindings{};
  for (uint32_t slot = 0; slot < kBindings; ++slot) {
    bindings[slot] = {slot, type_of_binding(slot), 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
  }
  bindings[kCubeBinding].pImmutableSamplers = &linear_.get();
  return make_layouts(bindings, set_layout_, layout_);
}

Status Pipelines::make_layouts(std::span<const VkDescriptorSetLayoutBinding> bindings,
                               Owned<VkDescriptorSetLayout>& set_layout,
                               Owned<VkPipelineLayout>& layout) const {
  const Api& vk = device_.api();
  auto set =
      make<VkDescriptorSetLayoutCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
  set.bindingCount = bindings.size();
  set.pBindings = bindings.data();
  LUTRA_ASSIGN(set_layout, device_.create(vk.vkCreateDescriptorSetLayout,
                                          vk.vkDestroyDescriptorSetLayout, set, kCompileAction));

  const VkPushConstantRange push{VK_SHADER_STAGE_COMPUTE_BIT, 0, kPushBytes};
  auto request = make<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
  request.setLayoutCount = 1;
  request.pSetLayouts = &set_layout.get();
  request.pushConstantRangeCount = 1;
  request.pPushConstantRanges = &push;
  LUTRA_ASSIGN(layout, device_.create(vk.vkCreatePipelineLayout, vk.vkDestroyPipelineLayout,
                                      request, kCompileAction));
  return {};
}

Status Pipelines::load() {
  const Api& vk = device_.api();
  const auto create_from = [&](std::span<const std::byte> bytes) {
    auto request = make<VkPipelineCacheCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO);
    request.initialDataSize = saved_bytes_ = bytes.size();
    request.pInitialData = bytes.empty() ? nullptr : bytes.data();
    return device_.create(vk.vkCreatePipelineCache, vk.vkDestroyPipelineCache, request,
                          kCompileAction);
  };
  Result<Owned<VkPipelineCache>> cache = create_from(file_.read());
  if (!cache) cache = create_from({});
  LUTRA_ASSIGN(cache_, std::move(cache));
  return {};
}

Result<Owned<VkPipeline>> Pipelines::compile(const Variant& variant,
                                             VkPipelineLayout layout) const {
  const Api& vk = device_.api();
  const std::span words = code_of(variant.shader).words;
  auto source = make<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
  source.codeSize = words.size_bytes();
  source.pCode = words.data();
  LUTRA_ASSIGN(
      const Owned<VkShaderModule> module,
      device_.create(vk.vkCreateShaderModule, vk.vkDestroyShaderModule, source, kCompileAction));

  std::vector<VkSpecializationMapEntry> entries(variant.constants.size());
  for (uint32_t id = 0; id < entries.size(); ++id) entries[id] = {id, id * 4, 4};
  const VkSpecializationInfo constants{static_cast<uint32_t>(entries.size()), entries.data(),
                                       sizeof variant.constants, variant.constants.data()};
  auto request = make<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
  request.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
  request.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
  request.stage.module = module.get();
  request.stage.pName = "main";
  request.stage.pSpecializationInfo = &constants;
  request.layout = layout;
  VkPipeline pipeline = VK_NULL_HANDLE;
  LUTRA_TRY(check(
      vk.vkCreateComputePipelines(device_.handle(), cache_.get(), 1, &request, nullptr, &pipeline),
      kCompileAction));
  return Owned<VkPipeline>(device_.handle(), pipeline, vk.vkDestroyPipeline);
}

Result<VkPipeline> Pipelines::find(const Variant& variant) {
  const std::lock_guard lock(mutex_);
  if (const auto found = compiled_.find(variant); found != compiled_.end()) {
    return found->second.get();
  }
  LUTRA_ASSIGN(Owned<VkPipeline> pipeline, compile(variant, layout()));
  return (compiled_[variant] = std::move(pipeline)).get();
}

Result<const YuvReader*> Pipelines::find_reader(const YuvFormat& format) {
  const std::lock_guard lock(mutex_);
  if (const auto found = readers_.find(format); found != readers_.end()) return &found->second;
  LUTRA_ASSIGN(YuvReader reader, YuvReader::create(device_, format));
  const VkDescriptorSetLayoutBinding bindings[] = {
      {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr},
      {1, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 1, VK_SHADER_STAGE_COMPUTE_BIT,
       &reader.sampler.get()}};
  LUTRA_TRY(make_layouts(bindings, reader.set_layout, reader.layout));
  LUTRA_ASSIGN(reader.pipeline, compile({Shader::kFetchYuv}, reader.layout.get()));
  return &(readers_[format] = std::move(reader));
}

void Pipelines::save() {
  const std::lock_guard lock(mutex_);
  size_t size = 0;
  const auto fetch = [&](void* bytes) {
    return device_.api().vkGetPipelineCacheData(device_.handle(), cache_.get(), &size, bytes) ==
           VK_SUCCESS;
  };
  // A cache only grows.
  if (!file_.is_kept() || !fetch(nullptr) || size == saved_bytes_) return;
  saved_bytes_ = size;
  std::vector<std::byte> cache(size);
  if (fetch(cache.data())) file_.write(std::span(cache).first(size));
}

}  // namespace lutra::vulkan
