// Android's functions for an AHardwareBuffer. They are looked up at run time, since the library
// also loads on versions that lack them.
#pragma once

#include <cstdint>

#include "lutra/status.h"

struct AHardwareBuffer;

namespace lutra::vulkan {

struct NativeWindow {
  // These mirror the NDK's structures and numbers, which are stable.
  struct Description {
    uint32_t width;
    uint32_t height;
    uint32_t layers;
    uint32_t format;
    uint64_t usage;
    uint32_t stride;
    uint32_t reserved[3];
  };
  struct Plane {
    void* data;
    uint32_t pixel_stride;
    uint32_t row_stride;
  };
  struct Planes {
    uint32_t count;
    Plane planes[4];
  };

  static constexpr uint32_t kRgba = 1;
  static constexpr uint32_t kRgbaHalf = 0x16;
  static constexpr uint32_t kYuv420 = 0x23;
  static constexpr uint32_t kRgba1010102 = 0x2B;
  static constexpr uint32_t kP010 = 0x36;

  static constexpr uint64_t kCpuReads = 0xF;
  static constexpr uint64_t kCpuWrites = 0xF0;
  static constexpr uint64_t kGpuSamples = 1 << 8;
  static constexpr uint64_t kGpuDraws = 1 << 9;
  static constexpr uint64_t kProtected = 1 << 14;

  static Result<const NativeWindow*> load();

  void (*acquire)(AHardwareBuffer* buffer);
  void (*release)(AHardwareBuffer* buffer);
  void (*describe)(const AHardwareBuffer* buffer, Description* description);
  int (*lock_planes)(AHardwareBuffer* buffer, uint64_t usage, int32_t fence, const void* area,
                     Planes* planes);
  int (*unlock)(AHardwareBuffer* buffer, int32_t* fence);
};

}  // namespace lutra::vulkan
