// What the runtime does with an ImageBuffer during a run.
#pragma once

#include "lutra/image_buffer.h"

namespace lutra {

struct BufferAccess {
  /// Checks that an image describes its buffer, and has a sound crop.
  static Status check(const Image& image);

  /// Whether both images lie in one buffer.
  static bool share_buffer(const Image& a, const Image& b);

  /// Gives the buffer to `user` until `end_run`, unless another has it.
  static Status begin_run(ImageBuffer& buffer, const void* user, bool is_drawn);
  /// Does nothing if `user` does not have the buffer.
  static Status end_run(ImageBuffer& buffer, const void* user);

  /// The same picture with planes, which last until the run ends. It may have no buffer.
  static Result<Image> map(const Image& image);
  /// As `ImageBuffer::native`. It is null once the CPU has the pixels, and for plain memory.
  static void* native(const Image& image, std::string_view kind);
};

/// As `check_image`, for a run's images, which may lie in buffers.
Status check_frame(const Image& image);

}  // namespace lutra
