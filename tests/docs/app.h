// What the manual's C++ samples take for granted.
#pragma once

#include <lutra/lutra.h>
#include <lutra/vulkan.h>

// NOLINTBEGIN(readability-identifier-naming): Arm's names.
void SCB_CleanDCache_by_Addr(void* at, size_t size);
void SCB_InvalidateDCache_by_Addr(void* at, size_t size);
// NOLINTEND(readability-identifier-naming)
void show(float done);
void present(AHardwareBuffer* buffer, int fence);
template <class... Parts>
void log(const Parts&...) {}

extern lutra::Result<lutra::Program> program;
extern lutra::Result<lutra::Executor> detector, enhancer;
extern lutra::Image photo, camera_frame;
extern lutra::MutableImage frame, preview;
extern lutra::Image::Plane y, u, v;
extern lutra::Box found;
extern std::span<uint8_t> bytes, bitmap;
extern const float* pixels;
extern int width, height, row_stride;
extern std::string cache;
extern VkInstance instance;
extern VkPhysicalDevice physical_device;
extern VkDevice device;
extern VkQueue queue;
extern std::mutex queue_mutex;
extern VkImage source, target;
extern VkSemaphore captured, drawn;
extern AHardwareBuffer *from_camera, *to_screen;
extern int acquire_fence;
