// Opens a GPU for running graphs.
#include "backends/arm/vgf/graph.h"

namespace lutra::arm {

namespace {

/// Enables the two extensions, and what the SPIR-V of an integer graph may declare.
Status enable_graphs(vulkan::Device& device) {
  using vulkan::make;
  std::vector<const char*> extensions = {ext::kTensors, ext::kDataGraph};
  auto all = make<VkPhysicalDeviceFeatures2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  const VkPhysicalDeviceFeatures offered = device.query_features(nullptr);
  all.features.shaderInt16 = offered.shaderInt16;
  all.features.shaderInt64 = offered.shaderInt64;
  const auto chain = [&](auto& features, auto& next) {
    next = all.pNext;
    all.pNext = &features;
  };

  auto core =
      make<VkPhysicalDeviceVulkan12Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  core.shaderInt8 = core.vulkanMemoryModel = VK_TRUE;
  chain(core, core.pNext);
  ext::TensorFeatures tensors;
  tensors.tensors = VK_TRUE;
  chain(tensors, tensors.next);
  ext::GraphFeatures graphs;
  graphs.graphs = graphs.shader_modules = VK_TRUE;
  chain(graphs, graphs.next);

  // A real driver has these three. Arm's emulation layer does without them.
  const auto enable = [&](const char* name) {
    if (!device.has_extension(name)) return false;
    extensions.push_back(name);
    return true;
  };
  enable("VK_KHR_deferred_host_operations");
  ext::Maintenance5Features maintenance;
  if (enable("VK_KHR_maintenance5")) chain(maintenance, maintenance.next);
  ext::ReplicatedCompositesFeatures composites;
  if (enable("VK_EXT_shader_replicated_composites")) chain(composites, composites.next);
  return device.connect(extensions, &all);
}

Result<ext::Functions> find_functions(const vulkan::Device& device) {
  ext::Functions functions{};
  Status status;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(device.api().vkGetDeviceProcAddr(device.handle(), name));
    if (function == nullptr) status = unsupported("the GPU's driver lacks ", name);
  };
  find(functions.create_tensor, "vkCreateTensorARM");
  find(functions.destroy_tensor, "vkDestroyTensorARM");
  find(functions.measure_tensor, "vkGetTensorMemoryRequirementsARM");
  find(functions.bind_tensor, "vkBindTensorMemoryARM");
  find(functions.create_view, "vkCreateTensorViewARM");
  find(functions.destroy_view, "vkDestroyTensorViewARM");
  find(functions.create_graphs, "vkCreateDataGraphPipelinesARM");
  find(functions.create_session, "vkCreateDataGraphPipelineSessionARM");
  find(functions.destroy_session, "vkDestroyDataGraphPipelineSessionARM");
  find(functions.list_session_needs, "vkGetDataGraphPipelineSessionBindPointRequirementsARM");
  find(functions.measure_session, "vkGetDataGraphPipelineSessionMemoryRequirementsARM");
  find(functions.bind_session, "vkBindDataGraphPipelineSessionMemoryARM");
  find(functions.dispatch, "vkCmdDispatchDataGraphARM");
  LUTRA_TRY(status);
  return functions;
}

class GraphGpu final : public Npu {
 public:
  GraphGpu(std::unique_ptr<vulkan::Device> device, const ext::Functions& functions)
      : device_(std::move(device)), functions_(functions) {}

  std::string name() const override { return device_->properties().deviceName; }

  Result<std::unique_ptr<Delegate>> load(Bytes payload, const PortSizes& sizes) const override {
    LUTRA_ASSIGN(const VgfFile file, VgfFile::read(payload, sizes));
    return compile_graph(*device_, functions_, file);
  }

 private:
  std::unique_ptr<vulkan::Device> device_;
  ext::Functions functions_;
};

}  // namespace

Result<std::unique_ptr<Npu>> open_graph_gpu() {
  LUTRA_ASSIGN(auto device, vulkan::Device::open({.version = VK_API_VERSION_1_3,
                                                  .queue = ext::kQueueRunsGraphs,
                                                  .extension = ext::kDataGraph,
                                                  .enable = enable_graphs}));
  LUTRA_ASSIGN(const ext::Functions functions, find_functions(*device));
  return std::make_unique<GraphGpu>(std::move(device), functions);
}

}  // namespace lutra::arm
