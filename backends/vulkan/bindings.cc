#include "backends/vulkan/bindings.h"

#include "backends/vulkan/pipelines.h"

namespace lutra::vulkan {

namespace {

constexpr std::string_view kDescribeAction = "describe buffers";

}  // namespace

Status Workspace::allocate(const Device& device) {
  using enum GpuBuffer::Access;
  LUTRA_ASSIGN(arena, GpuBuffer::allocate(device, plan.device_bytes(), kGpuOnly));
  LUTRA_ASSIGN(shared, GpuBuffer::allocate(device, plan.shared_bytes(), kShared));
  return {};
}

Status Bindings::create(Weights& weights, VkDescriptorSetLayout layout) {
  LUTRA_TRY(weights.add(list_.constants));
  const auto count = static_cast<uint32_t>(list_.dispatches.size());
  if (count == 0) return {};
  const VkDescriptorBufferInfo flags{workspace_.shared.handle(), workspace_.plan.flags_offset(),
                                     list_.flags.size() * sizeof(uint32_t)};
  LUTRA_ASSIGN(flags_view_, make_view(flags, VK_FORMAT_R32_UINT));
  LUTRA_ASSIGN(sets_, DescriptorSets::allocate(device_, std::vector(count, layout),
                                               descriptor_totals(count), kDescribeAction));
  for (size_t index = 0; index < count; ++index) LUTRA_TRY(describe(index, weights));
  return {};
}

VkDescriptorBufferInfo Bindings::range_of(Place place, const Weights& weights) const {
  const RunPlan& plan = workspace_.plan;
  // The first bytes of shared memory stand in for the bindings that a shader does not use.
  VkDescriptorBufferInfo range{workspace_.shared.handle(), 0, 0};
  switch (place.home) {
    case Place::Home::kArena:
      range = {workspace_.arena.handle(), plan.stored_bytes + list_.temporaries[place.index].offset,
               0};
      break;
    case Place::Home::kStored:
      range = {workspace_.arena.handle(),
               plan.stored_offsets.find(static_cast<ValueId>(place.index))->second, 0};
      break;
    case Place::Home::kShared:
      range = workspace_.range_of(list_.slots[place.index]);
      break;
    case Place::Home::kWeights:
      range = weights.find(list_.constants[place.index].key);
      break;
    case Place::Home::kNowhere:
      break;
  }
  const Storage storage = list_.storage_of(place);
  return {range.buffer, range.offset + storage.offset_of(place.first), storage.bytes()};
}

Result<Owned<VkBufferView>> Bindings::make_view(const VkDescriptorBufferInfo& range,
                                                VkFormat format) const {
  const Api& vk = device_.api();
  auto request = make<VkBufferViewCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO);
  request.buffer = range.buffer;
  request.format = format;
  request.offset = range.offset;
  request.range = range.range;
  return device_.create(vk.vkCreateBufferView, vk.vkDestroyBufferView, request, kDescribeAction);
}

Result<VkBufferView> Bindings::view_of(Place place, const Weights& weights) {
  if (const auto found = views_.find(place); found != views_.end()) return found->second.get();
  const VkFormat format = list_.storage_of(place).format == kHalves ? VK_FORMAT_R16G16B16A16_SFLOAT
                                                                    : VK_FORMAT_R32G32B32A32_SFLOAT;
  LUTRA_ASSIGN(Owned<VkBufferView> view, make_view(range_of(place, weights), format));
  return (views_[place] = std::move(view)).get();
}

Status Bindings::describe(size_t dispatch, const Weights& weights) {
  const auto& places = list_.dispatches[dispatch].bindings;
  const Place cube = list_.dispatches[dispatch].cube;
  VkDescriptorImageInfo image{VK_NULL_HANDLE, VK_NULL_HANDLE,
                              VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
  if (cube.exists()) image.imageView = weights.find_cube(list_.constants[cube.index].key);
  for (uint32_t binding = 0; binding < (cube.exists() ? kBindings : kCubeBinding); ++binding) {
    auto write = make<VkWriteDescriptorSet>(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET);
    write.dstSet = set_of(dispatch);
    write.dstBinding = binding;
    write.descriptorCount = 1;
    write.descriptorType = type_of_binding(binding);
    VkDescriptorBufferInfo range{};
    VkBufferView view = flags_view_.get();
    if (binding < kStorageBindings) {
      range = range_of(places[binding], weights);
    } else if (binding < places.size()) {
      LUTRA_ASSIGN(view, view_of(places[binding], weights));
    }
    write.pImageInfo = &image;
    write.pBufferInfo = &range;
    write.pTexelBufferView = &view;
    device_.api().vkUpdateDescriptorSets(device_.handle(), 1, &write, 0, nullptr);
  }
  return {};
}

}  // namespace lutra::vulkan
