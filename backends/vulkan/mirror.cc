#include "backends/vulkan/mirror.h"

#include "backends/vulkan/frames.h"

namespace lutra::vulkan {

Result<ImageBuffer::Planes> Mirror::read(const Gpu& gpu, const DeviceFrame& frame,
                                         const Image& whole, bool writes) {
  const size_t bytes = sizeof(FrameHeader) + header_of(whole).frame.starts[3].value;
  if (memory_.data() == nullptr) {
    LUTRA_ASSIGN(memory_, GpuBuffer::allocate(*gpu.device, bytes, GpuBuffer::Access::kShared));
  }
  LUTRA_TRY(copier_.begin(gpu, 1));
  LUTRA_TRY(copier_.fetch(frame, whole, slot()));
  LUTRA_TRY(copier_.submit());
  LUTRA_TRY(copier_.wait());
  LUTRA_TRY(memory_.fetch());
  is_written_ = writes;

  ImageBuffer::Planes planes{};
  const std::span all(reinterpret_cast<uint8_t*>(memory_.data()), bytes);
  for (int index = 0; index < plane_count(whole.format); ++index) {
    const StagedPlane staged(whole, whole, index);
    planes[index] = {all.subspan(staged.offset, staged.count.y * staged.row_stride),
                     static_cast<int32_t>(staged.row_stride),
                     static_cast<int32_t>(staged.sample_bytes)};
  }
  return planes;
}

Status Mirror::write_back(const Gpu& gpu, const DeviceFrame& frame, const Image& whole) {
  if (!std::exchange(is_written_, false)) return {};
  LUTRA_TRY(memory_.publish());
  LUTRA_TRY(copier_.begin(gpu, 1));
  LUTRA_TRY(copier_.deliver(frame, whole, whole, slot()));
  LUTRA_TRY(copier_.submit());
  return copier_.wait();
}

}  // namespace lutra::vulkan
