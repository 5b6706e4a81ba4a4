// Android's AHardwareBuffer as an image.
#pragma once

#include <memory>

#include "lutra/image_buffer.h"

struct AHardwareBuffer;

namespace lutra {

/// The Vulkan backend uses its pixels in place, if its usage lets a GPU. Keep one for each buffer
/// that comes round again, since the first use costs an import.
class HardwareBuffer : public ImageBuffer {
 public:
  /// Takes RGBA of 8, 10 or 16 bits and YUV 4:2:0 of 8 or 10, and holds a reference. It needs
  /// Android 10, and a build with the Vulkan backend.
  static Result<std::unique_ptr<HardwareBuffer>> wrap(AHardwareBuffer* buffer);

  /// The next run waits for this sync file before it touches the pixels, and closes it.
  virtual void wait_for(int fence) = 0;
  /// Lets the next run return while the GPU still works on the buffer.
  virtual void request_fence() = 0;
  /// After that run, gives a sync file that the caller closes, or -1 if the work is done.
  virtual int take_fence() = 0;

 protected:
  using ImageBuffer::ImageBuffer;
};

}  // namespace lutra
