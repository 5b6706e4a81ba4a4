// The test's side of a stand-in for Android's libnativewindow.
#pragma once

#include <vector>

#include "backends/vulkan/native_window.h"

// NOLINTNEXTLINE(readability-identifier-naming): Android names it.
struct AHardwareBuffer {
  using NativeWindow = lutra::vulkan::NativeWindow;

  /// YUV is NV12. Rows have padding.
  AHardwareBuffer(uint32_t format, uint32_t width, uint32_t height, uint64_t usage)
      : description{width, height, 1, format, usage, width + 6, {}},
        storage(size_t{4} * description.stride * height) {
    go_home();
  }

  bool is_yuv() const { return description.format == NativeWindow::kYuv420; }

  /// Points the planes at `storage`. While it is imported, they lie in the GPU's memory instead.
  void go_home() {
    const uint32_t stride = description.stride;
    uint8_t* chroma = storage.data() + size_t{stride} * description.height;
    planes = is_yuv() ? NativeWindow::Planes{3,
                                             {{storage.data(), 1, stride},
                                              {chroma, 2, stride},
                                              {chroma + 1, 2, stride}}}
                      : NativeWindow::Planes{1, {{storage.data(), 4, 4 * stride}}};
  }

  NativeWindow::Description description;
  std::vector<uint8_t> storage;
  NativeWindow::Planes planes{};
  int references = 1;
  int locks = 0;
  int imports = 0;
  bool is_locked = false;
};
