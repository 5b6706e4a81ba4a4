// A copy of a resident picture that the CPU can touch, for when it must.
#pragma once

#include "backends/vulkan/frame_copier.h"
#include "backends/vulkan/memory.h"

namespace lutra::vulkan {

/// It serves one picture, on one GPU.
class Mirror {
 public:
  /// Copies all of the picture, since a run may draw over only a crop.
  Result<ImageBuffer::Planes> read(const Gpu& gpu, const DeviceFrame& frame, const Image& whole,
                                   bool writes);
  /// Copies the pixels back, if they were read for writing.
  Status write_back(const Gpu& gpu, const DeviceFrame& frame, const Image& whole);

 private:
  FrameCopier::Slot slot() const { return {memory_.handle(), 0, VK_WHOLE_SIZE}; }

  GpuBuffer memory_;
  bool is_written_ = false;
  FrameCopier copier_;
};

}  // namespace lutra::vulkan
