#include "backends/vulkan/weights.h"

namespace lutra::vulkan {

Status Weights::add(std::span<const Constant> constants) {
  // A batch needs staging memory of its own size, so batches are limited.
  constexpr size_t kBatchBytes = 16 << 20;
  std::vector<const Constant*> batch;
  size_t bytes = 0;
  for (const Constant& constant : constants) {
    if (ranges_.contains(constant.key) || cubes_.contains(constant.key)) continue;
    if (constant.cube_side > 0) {
      LUTRA_TRY(upload_cube(constant));
      continue;
    }
    batch.push_back(&constant);
    bytes += constant.storage.bytes();
    if (bytes >= kBatchBytes) LUTRA_TRY(upload(std::exchange(batch, {}), std::exchange(bytes, 0)));
  }
  return batch.empty() ? Status() : upload(batch, bytes);
}

Result<GpuBuffer> Weights::stage(std::span<const Constant* const> batch, size_t bytes) const {
  LUTRA_ASSIGN(GpuBuffer staging, GpuBuffer::allocate(device_, bytes, GpuBuffer::Access::kShared));
  std::fill_n(staging.data(), bytes, std::byte{});
  for (std::byte* next = staging.data(); const Constant* constant : batch) {
    constant->fill(std::exchange(next, next + constant->storage.bytes()));
  }
  LUTRA_TRY(staging.publish());
  return staging;
}

Status Weights::upload(std::span<const Constant* const> batch, size_t bytes) {
  LUTRA_ASSIGN(const GpuBuffer staging, stage(batch, bytes));
  LUTRA_ASSIGN(GpuBuffer buffer, GpuBuffer::allocate(device_, bytes, GpuBuffer::Access::kGpuOnly));
  std::map<Constant::Key, VkDescriptorBufferInfo> ranges;
  for (size_t offset = 0; const Constant* constant : batch) {
    ranges[constant->key] = {buffer.handle(), offset, constant->storage.bytes()};
    offset += constant->storage.bytes();
  }

  LUTRA_ASSIGN(const Commands commands, Commands::begin(device_));
  const VkBufferCopy everything{0, 0, bytes};
  device_.api().vkCmdCopyBuffer(commands.handle(), staging.handle(), buffer.handle(), 1,
                                &everything);
  commands.barrier();
  LUTRA_TRY(commands.end());
  LUTRA_TRY(commands.run());
  buffers_.push_back(std::move(buffer));
  ranges_.merge(ranges);
  return {};
}

Status Weights::upload_cube(const Constant& constant) {
  const auto side = static_cast<uint32_t>(constant.cube_side);
  LUTRA_ASSIGN(const GpuBuffer staging, stage(std::array{&constant}, constant.storage.bytes()));
  LUTRA_ASSIGN(Texture cube, Texture::cube(device_, side));

  LUTRA_ASSIGN(const Commands commands, Commands::begin(device_));
  constexpr VkImageLayout kFilled = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
  const VkImageMemoryBarrier before =
      transition(cube.image.get(), VK_IMAGE_LAYOUT_UNDEFINED, kFilled);
  const VkImageMemoryBarrier after =
      transition(cube.image.get(), kFilled, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
  const VkBufferImageCopy everything{
      0, 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, {}, {side, side, side}};
  commands.full_barrier(&before);
  device_.api().vkCmdCopyBufferToImage(commands.handle(), staging.handle(), cube.image.get(),
                                       kFilled, 1, &everything);
  commands.full_barrier(&after);
  LUTRA_TRY(commands.end());
  LUTRA_TRY(commands.run());
  cubes_.emplace(constant.key, std::move(cube));
  return {};
}

}  // namespace lutra::vulkan
