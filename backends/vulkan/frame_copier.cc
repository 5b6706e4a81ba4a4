#include "backends/vulkan/frame_copier.h"

#include "backends/vulkan/frames.h"
#include "backends/vulkan/memory.h"

namespace lutra::vulkan {

namespace {

constexpr std::string_view kCopyAction = "copy a frame";

VkWriteDescriptorSet write_of(uint32_t binding, const VkDescriptorBufferInfo& range) {
  auto write = make<VkWriteDescriptorSet>(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET);
  write.dstBinding = binding;
  write.descriptorCount = 1;
  write.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  write.pBufferInfo = &range;
  return write;
}

}  // namespace

VkDescriptorBufferInfo bound_range(const VulkanBuffer& buffer) {
  VkDeviceSize first = UINT64_MAX;
  VkDeviceSize end = 0;
  for (int index = 0; index < plane_count(buffer.format); ++index) {
    const VulkanBuffer::Plane& plane = buffer.planes[index];
    const Position count = sample_counts({0, 0, buffer.width, buffer.height}, index);
    const int64_t bytes = (count.y - 1) * plane.row_stride + (count.x - 1) * plane.pixel_stride +
                          pixel_bytes(buffer.format);
    first = std::min(first, plane.offset / kBindingAlignment * kBindingAlignment);
    end = std::max(end, (plane.offset + bytes + 3) / 4 * 4);
  }
  return {buffer.buffer, first, end - first};
}

Status FrameCopier::begin(const Gpu& gpu, size_t frames) {
  const Device& device = *gpu.device;
  if (gpu_ == nullptr) {
    LUTRA_ASSIGN(commands_, Commands::begin(device));
    gpu_ = &gpu;
  } else {
    LUTRA_TRY(commands_.restart());
  }
  if (frames > capacity_) {
    // A sampler of YUV may take a descriptor for each plane, and one more on Android.
    constexpr uint32_t kSamplers = 4;
    const auto count = static_cast<uint32_t>(frames);
    std::vector totals = descriptor_totals(count);
    totals.back().descriptorCount *= kSamplers;
    LUTRA_ASSIGN(pool_, make_pool(device, count, totals, kCopyAction));
    capacity_ = frames;
  } else if (capacity_ > 0) {
    device.api().vkResetDescriptorPool(device.handle(), pool_.get(), 0);
  }
  commands_.full_barrier();
  return {};
}

Status FrameCopier::submit() const {
  commands_.full_barrier();
  LUTRA_TRY(commands_.end());
  return commands_.submit();
}

void FrameCopier::describe(const Image& picture, const Slot& slot) const {
  const FrameHeader header = header_of(picture);
  gpu_->device->api().vkCmdUpdateBuffer(commands_.handle(), slot.buffer, slot.offset, sizeof header,
                                        &header);
}

Status FrameCopier::fetch(const DeviceFrame& frame, const Image& picture, const Slot& slot) const {
  if (frame.buffer.buffer != VK_NULL_HANDLE) {
    return copy_planes(frame.buffer, picture, sampled_part(picture), slot, Direction::kToSlot);
  }
  if (frame.reader != nullptr) return sample_planes(frame, picture, slot);
  copy_image(frame.image, picture, picture, slot, Direction::kToSlot);
  return {};
}

Status FrameCopier::deliver(const DeviceFrame& frame, const Image& picture, const Image& part,
                            const Slot& slot) const {
  if (frame.buffer.buffer != VK_NULL_HANDLE) {
    return copy_planes(frame.buffer, picture, part, slot, Direction::kFromSlot);
  }
  copy_image(frame.image, picture, part, slot, Direction::kFromSlot);
  return {};
}

void FrameCopier::hand_over(const VulkanImage& image, VkImageLayout working, bool is_taken) const {
  VkImageMemoryBarrier change = transition(image.image, image.layout, working);
  if (image.owner != VK_QUEUE_FAMILY_IGNORED) {
    change.srcQueueFamilyIndex = image.owner;
    change.dstQueueFamilyIndex = gpu_->device->queue_family();
  }
  if (!is_taken) {
    std::swap(change.oldLayout, change.newLayout);
    std::swap(change.srcQueueFamilyIndex, change.dstQueueFamilyIndex);
  }
  commands_.full_barrier(&change);
}

Status FrameCopier::bind(VkPipeline pipeline, VkPipelineLayout layout,
                         VkDescriptorSetLayout set_layout,
                         std::span<VkWriteDescriptorSet> writes) const {
  const Device& device = *gpu_->device;
  const Api& vk = device.api();
  VkDescriptorSet set = VK_NULL_HANDLE;
  LUTRA_TRY(allocate_sets(device, pool_.get(), {&set_layout, 1}, &set, kCopyAction));
  for (VkWriteDescriptorSet& write : writes) write.dstSet = set;
  vk.vkUpdateDescriptorSets(device.handle(), writes.size(), writes.data(), 0, nullptr);
  vk.vkCmdBindPipeline(commands_.handle(), VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vk.vkCmdBindDescriptorSets(commands_.handle(), VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set,
                             0, nullptr);
  return {};
}

void FrameCopier::dispatch(VkPipelineLayout layout, int64_t threads,
                           std::span<const std::byte> parameters) const {
  // Every device allows so many workgroups.
  constexpr int64_t kMostThreads = int64_t{65535} * kWorkgroupSize;
  for (int64_t first = 0; first < threads; first += kMostThreads) {
    commands_.barrier();
    commands_.dispatch(layout, {}, {first, std::min(first + kMostThreads, threads)}, parameters);
  }
}

void FrameCopier::copy_image(const VulkanImage& image, const Image& picture, const Image& part,
                             const Slot& slot, Direction direction) const {
  const Api& vk = gpu_->device->api();
  const StagedPlane staged(picture, part, 0);
  const auto [left, top, width, height] = stored_area(part);
  const VkBufferImageCopy region{slot.offset + staged.offset,
                                 static_cast<uint32_t>(stored_area(picture).width),
                                 0,
                                 {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                 {left, top, 0},
                                 {static_cast<uint32_t>(width), static_cast<uint32_t>(height), 1}};
  const bool reads = direction == Direction::kToSlot;
  const VkImageLayout working =
      reads ? VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL : VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
  hand_over(image, working, true);
  if (reads) {
    vk.vkCmdCopyImageToBuffer(commands_.handle(), image.image, working, slot.buffer, 1, &region);
  } else {
    vk.vkCmdCopyBufferToImage(commands_.handle(), slot.buffer, image.image, working, 1, &region);
  }
  hand_over(image, working, false);
}

Status FrameCopier::copy_planes(const VulkanBuffer& buffer, const Image& picture, const Image& part,
                                const Slot& slot, Direction direction) const {
  Pipelines& pipelines = *gpu_->pipelines;
  const bool reads = direction == Direction::kToSlot;
  const VkDescriptorBufferInfo apps = bound_range(buffer);
  std::array writes{write_of(0, reads ? slot : apps), write_of(1, reads ? apps : slot)};
  LUTRA_ASSIGN(VkPipeline pipeline, pipelines.find({Shader::kCopyPlane}));
  LUTRA_TRY(bind(pipeline, pipelines.layout(), pipelines.set_layout(), writes));
  for (int index = 0; index < plane_count(part.format); ++index) {
    const StagedPlane staged(picture, part, index);
    const auto [offset, row_stride, pixel_stride] = buffer.planes[index];
    const PlaneLayout in_buffer{static_cast<int64_t>(offset - apps.offset) +
                                    staged.first.y * row_stride + staged.first.x * pixel_stride,
                                row_stride, pixel_stride};
    const PlaneLayout in_slot{staged.offset, staged.row_stride, staged.sample_bytes};
    const PlaneLayout& target = reads ? in_slot : in_buffer;
    const int64_t words = ceil_div(staged.count.x * target.pixel_stride.value, 4) + 1;
    const PlaneCopyParameters parameters{reads ? in_buffer : in_slot, target, staged.count.x,
                                         staged.sample_bytes, words};
    dispatch(pipelines.layout(), staged.count.y * words, std::as_bytes(std::span(&parameters, 1)));
  }
  return {};
}

Status FrameCopier::sample_planes(const DeviceFrame& frame, const Image& picture,
                                  const Slot& slot) const {
  constexpr VkImageLayout kSampled = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
  constexpr int kComponents[] = {1, 2, 0};
  const YuvReader& reader = *frame.reader;
  const VkDescriptorImageInfo view{VK_NULL_HANDLE, frame.view, kSampled};
  std::array writes{write_of(0, slot), write_of(1, slot)};
  writes[1].descriptorType = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  writes[1].pImageInfo = &view;
  LUTRA_TRY(bind(reader.pipeline.get(), reader.layout.get(), reader.set_layout.get(), writes));
  hand_over(frame.image, kSampled, true);
  for (int index = 0; index < plane_count(picture.format); ++index) {
    const StagedPlane staged(picture, sampled_part(picture), index);
    const int64_t step = index == 0 ? 1 : 2;
    const int64_t samples = staged.count.x * staged.count.y;
    const YuvPlaneParameters parameters{staged.first.x * step,
                                        staged.first.y * step,
                                        step,
                                        staged.count.x,
                                        samples,
                                        kComponents[index],
                                        layout_of(picture.format).bits,
                                        staged.offset / 4,
                                        static_cast<float>(picture.width),
                                        static_cast<float>(picture.height)};
    dispatch(reader.layout.get(), ceil_div(samples * staged.sample_bytes, 4),
             std::as_bytes(std::span(&parameters, 1)));
  }
  hand_over(frame.image, kSampled, false);
  return {};
}

}  // namespace lutra::vulkan
