#include "backends/vulkan/native_window.h"

#include <dlfcn.h>

#include <optional>

#include "runtime/core/error.h"

#ifdef __ANDROID__
#include <android/hardware_buffer.h>

static_assert(sizeof(lutra::vulkan::NativeWindow::Description) == sizeof(AHardwareBuffer_Desc));
static_assert(sizeof(lutra::vulkan::NativeWindow::Planes) == sizeof(AHardwareBuffer_Planes));
#endif

namespace lutra::vulkan {

namespace {

std::optional<NativeWindow> open_native_window() {
  void* library = dlopen("libnativewindow.so", RTLD_NOW | RTLD_LOCAL);
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  };
  NativeWindow window{};
  const bool has_all = library != nullptr && find(window.acquire, "AHardwareBuffer_acquire") &&
                       find(window.release, "AHardwareBuffer_release") &&
                       find(window.describe, "AHardwareBuffer_describe") &&
                       find(window.lock_planes, "AHardwareBuffer_lockPlanes") &&
                       find(window.unlock, "AHardwareBuffer_unlock");
  return has_all ? std::optional(window) : std::nullopt;
}

}  // namespace

Result<const NativeWindow*> NativeWindow::load() {
  static const std::optional<NativeWindow> window = open_native_window();
  if (!window) return unsupported("a hardware buffer needs Android 10");
  return &*window;
}

}  // namespace lutra::vulkan
