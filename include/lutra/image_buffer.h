// Pictures in a platform's own buffers, which a GPU can use where they lie. lutra/vulkan.h and
// lutra/hardware_buffer.h have two kinds, and an app can add its own.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <string_view>

#include "lutra/image.h"
#include "lutra/status.h"

namespace lutra {

/// A run maps it only if the CPU has to touch its pixels. It takes part in one run at a time, which
/// either reads it or draws into it.
class ImageBuffer {
 public:
  using Planes = std::array<MutableImage::Plane, 3>;

  ImageBuffer(const ImageBuffer&) = delete;
  ImageBuffer& operator=(const ImageBuffer&) = delete;
  virtual ~ImageBuffer() = default;

  // Both describe all of the buffer, which must outlive them. They can be cropped and turned.
  MutableImage frame() {
    return {.format = format_, .width = width_, .height = height_, .buffer = this};
  }
  Image image() { return frame(); }

  /// Gives a backend the platform's object, if the buffer is of that kind.
  virtual void* native(std::string_view /*kind*/) { return nullptr; }

 protected:
  /// `handle` is the platform's, if it has one. A run refuses to draw over what it reads, and so
  /// must know when two objects stand for the same pixels.
  ImageBuffer(PixelFormat format, int32_t width, int32_t height, uint64_t handle = 0)
      : format_(format), width_(width), height_(height), handle_(handle) {}

  /// Shows the pixels to the CPU until `end_run`. A run that has mapped them does not ask again.
  virtual Result<Planes> map(bool writes) = 0;
  /// Ends every run that was given the buffer, even one that failed or never mapped it.
  virtual Status end_run() = 0;

 private:
  friend struct BufferAccess;

  PixelFormat format_;
  int32_t width_;
  int32_t height_;
  uint64_t handle_;
  /// The executor whose run has the buffer.
  std::atomic<const void*> user_{nullptr};
  bool is_drawn_ = false;
  std::optional<Planes> planes_;
};

}  // namespace lutra
