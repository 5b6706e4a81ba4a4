// Stands in for Android's libnativewindow.
#include "tests/backends/android/fake_native_window.h"

#include <cerrno>

using lutra::vulkan::NativeWindow;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void AHardwareBuffer_acquire(AHardwareBuffer* buffer) { ++buffer->references; }
void AHardwareBuffer_release(AHardwareBuffer* buffer) { --buffer->references; }

void AHardwareBuffer_describe(const AHardwareBuffer* buffer,
                              NativeWindow::Description* description) {
  *description = buffer->description;
}

int AHardwareBuffer_lockPlanes(AHardwareBuffer* buffer, uint64_t usage, int32_t /*fence*/,
                               const void* /*area*/, NativeWindow::Planes* planes) {
  const uint64_t allowed = NativeWindow::kCpuReads | NativeWindow::kCpuWrites;
  if (buffer->is_locked || (usage & ~(buffer->description.usage & allowed)) != 0) return -EINVAL;
  buffer->is_locked = true;
  ++buffer->locks;
  *planes = buffer->planes;
  return 0;
}

int AHardwareBuffer_unlock(AHardwareBuffer* buffer, int32_t* /*fence*/) {
  buffer->is_locked = false;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
