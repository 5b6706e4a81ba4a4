// These have their own file, so that a static link takes Vulkan only if it uses them.
#include "bindings/c/values.h"

namespace {

lutra::HardwareBuffer* from_handle(lutra_hardware_buffer* buffer) {
  return reinterpret_cast<lutra::HardwareBuffer*>(buffer);
}

}  // namespace

lutra_status lutra_hardware_buffer_wrap(AHardwareBuffer* given, lutra_hardware_buffer** buffer) {
  return lutra::c::attempt([&]() -> lutra::Status {
    LUTRA_TRY(lutra::c::expect_pointers(given, buffer));
    LUTRA_ASSIGN(std::unique_ptr wrapped, lutra::HardwareBuffer::wrap(given));
    *buffer = reinterpret_cast<lutra_hardware_buffer*>(wrapped.release());
    return {};
  });
}

void lutra_hardware_buffer_free(lutra_hardware_buffer* buffer) { delete from_handle(buffer); }

lutra_image lutra_hardware_buffer_image(lutra_hardware_buffer* buffer) {
  return buffer != nullptr ? lutra::c::to_c(*from_handle(buffer)) : lutra_image{};
}

void lutra_hardware_buffer_wait_for(lutra_hardware_buffer* buffer, int fence) {
  if (buffer != nullptr) from_handle(buffer)->wait_for(fence);
}

void lutra_hardware_buffer_request_fence(lutra_hardware_buffer* buffer) {
  if (buffer != nullptr) from_handle(buffer)->request_fence();
}

int lutra_hardware_buffer_take_fence(lutra_hardware_buffer* buffer) {
  return buffer != nullptr ? from_handle(buffer)->take_fence() : -1;
}
