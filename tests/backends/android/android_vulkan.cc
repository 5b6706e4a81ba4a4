// A Vulkan library that passes on to the real one, at LUTRA_REAL_VULKAN, and adds Android's
// extensions. An imported buffer becomes a linear image, and its planes move into that image's
// memory. A sync file is an eventfd, for which the CPU waits.
#include <dlfcn.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <span>
#include <string_view>

#include "backends/vulkan/api.h"
#include "tests/backends/android/fake_native_window.h"

namespace {

constexpr const char* kAdded[] = {VK_ANDROID_EXTERNAL_MEMORY_ANDROID_HARDWARE_BUFFER_EXTENSION_NAME,
                                  VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME,
                                  VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME};
constexpr VkFormat kNv12 = VK_FORMAT_G8_B8R8_2PLANE_420_UNORM;
constexpr uint64_t kExternalFormat = 0x7FA30C06;

struct State {
  VkInstance instance = nullptr;
  std::map<VkDeviceMemory, AHardwareBuffer*> imported;
};

State& state() {
  static State all;
  return all;
}

PFN_vkVoidFunction find_real(VkInstance instance, const char* name) {
  // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): its own caller names the library.
  static void* const library = dlopen(std::getenv("LUTRA_REAL_VULKAN"), RTLD_NOW);
  // The first instance lasts as long as the tests.
  if (state().instance == nullptr) state().instance = instance;
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(library, "vkGetInstanceProcAddr"))(
      instance, name);
}

#define REAL(name) reinterpret_cast<PFN_##name>(find_real(state().instance, #name))

template <class Structure>
const Structure* find_in(const void* chain, VkStructureType type) {
  const auto* link = static_cast<const VkBaseInStructure*>(chain);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<const Structure*>(link);
}

bool has_external_format(const void* chain) {
  const auto* external =
      find_in<VkExternalFormatANDROID>(chain, VK_STRUCTURE_TYPE_EXTERNAL_FORMAT_ANDROID);
  return external != nullptr && external->externalFormat == kExternalFormat;
}

void submit(VkDevice device, VkSemaphore semaphore, bool signals) {
  constexpr VkPipelineStageFlags kStage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const uint32_t count = signals ? 1 : 0;
  const VkSubmitInfo work{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          nullptr,
                          1 - count,
                          &semaphore,
                          &kStage,
                          0,
                          nullptr,
                          count,
                          &semaphore};
  VkQueue queue = nullptr;
  REAL(vkGetDeviceQueue)(device, 0, 0, &queue);
  REAL(vkQueueSubmit)(queue, 1, &work, VK_NULL_HANDLE);
  REAL(vkQueueWaitIdle)(queue);
}

/// Copies the pixels from the planes that the buffer had to those that it has.
void carry_pixels(const AHardwareBuffer& buffer, const AHardwareBuffer::NativeWindow::Planes& old) {
  for (uint32_t index = 0; index < std::min(old.count, 2U); ++index) {
    const auto& [to, to_step, to_stride] = buffer.planes.planes[index];
    const auto& [from, from_step, from_stride] = old.planes[index];
    for (size_t row = 0; row < buffer.description.height >> index; ++row) {
      std::memcpy(static_cast<char*>(to) + row * to_stride,
                  static_cast<char*>(from) + row * from_stride,
                  size_t{buffer.description.width >> index} * to_step);
    }
  }
}

VkResult list_extensions(VkPhysicalDevice adapter, const char* layer, uint32_t* count,
                         VkExtensionProperties* list) {
  if (list != nullptr) *count -= std::size(kAdded);
  const VkResult result = REAL(vkEnumerateDeviceExtensionProperties)(adapter, layer, count, list);
  for (const char* name : kAdded) {
    if (list != nullptr) std::ranges::copy(std::string_view(name), list[*count].extensionName);
    ++*count;
  }
  return result;
}

void describe_semaphores(VkPhysicalDevice /*adapter*/,
                         const VkPhysicalDeviceExternalSemaphoreInfo* /*kind*/,
                         VkExternalSemaphoreProperties* support) {
  support->externalSemaphoreFeatures =
      VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT;
}

VkResult create_device(VkPhysicalDevice adapter, const VkDeviceCreateInfo* given,
                       const VkAllocationCallbacks* allocator, VkDevice* device) {
  std::vector names(given->ppEnabledExtensionNames,
                    given->ppEnabledExtensionNames + given->enabledExtensionCount);
  std::erase_if(names, [](std::string_view name) { return std::ranges::count(kAdded, name) > 0; });
  VkDeviceCreateInfo request = *given;
  request.enabledExtensionCount = names.size();
  request.ppEnabledExtensionNames = names.data();
  return REAL(vkCreateDevice)(adapter, &request, allocator, device);
}

VkResult describe_buffer(VkDevice /*device*/, const AHardwareBuffer* buffer,
                         VkAndroidHardwareBufferPropertiesANDROID* properties) {
  using Window = AHardwareBuffer::NativeWindow;
  if ((buffer->description.usage & (Window::kGpuSamples | Window::kGpuDraws)) == 0) std::abort();
  properties->allocationSize = buffer->storage.size();
  properties->memoryTypeBits = 1;
  auto* format = static_cast<VkAndroidHardwareBufferFormatPropertiesANDROID*>(properties->pNext);
  format->format = buffer->is_yuv() ? VK_FORMAT_UNDEFINED : VK_FORMAT_R8G8B8A8_UNORM;
  format->externalFormat = kExternalFormat;
  return VK_SUCCESS;
}

VkResult create_image(VkDevice device, const VkImageCreateInfo* given,
                      const VkAllocationCallbacks* allocator, VkImage* image) {
  VkImageCreateInfo request = *given;
  if (has_external_format(given->pNext)) request.format = kNv12;
  if (std::exchange(request.pNext, nullptr) != nullptr) request.tiling = VK_IMAGE_TILING_LINEAR;
  return REAL(vkCreateImage)(device, &request, allocator, image);
}

VkResult create_conversion(VkDevice device, const VkSamplerYcbcrConversionCreateInfo* given,
                           const VkAllocationCallbacks* allocator, VkSamplerYcbcrConversion* made) {
  VkSamplerYcbcrConversionCreateInfo request = *given;
  if (has_external_format(std::exchange(request.pNext, nullptr))) request.format = kNv12;
  return REAL(vkCreateSamplerYcbcrConversion)(device, &request, allocator, made);
}

VkResult create_view(VkDevice device, const VkImageViewCreateInfo* given,
                     const VkAllocationCallbacks* allocator, VkImageView* view) {
  VkImageViewCreateInfo request = *given;
  if (request.format == VK_FORMAT_UNDEFINED) request.format = kNv12;
  return REAL(vkCreateImageView)(device, &request, allocator, view);
}

VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* given,
                  const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
  const auto* import = find_in<VkImportAndroidHardwareBufferInfoANDROID>(
      given->pNext, VK_STRUCTURE_TYPE_IMPORT_ANDROID_HARDWARE_BUFFER_INFO_ANDROID);
  if (import == nullptr) return REAL(vkAllocateMemory)(device, given, allocator, memory);
  VkImage image = find_in<VkMemoryDedicatedAllocateInfo>(
                      given->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO)
                      ->image;
  VkMemoryRequirements needs{};
  REAL(vkGetImageMemoryRequirements)(device, image, &needs);
  const VkMemoryAllocateInfo request{given->sType, nullptr, needs.size, given->memoryTypeIndex};
  const VkResult result = REAL(vkAllocateMemory)(device, &request, allocator, memory);
  void* mapped = nullptr;
  REAL(vkMapMemory)(device, *memory, 0, VK_WHOLE_SIZE, 0, &mapped);

  AHardwareBuffer& buffer = *(state().imported[*memory] = import->buffer);
  const AHardwareBuffer::NativeWindow::Planes old = buffer.planes;
  for (uint32_t index = 0; index < old.count; ++index) {
    const VkImageAspectFlags plane =
        index == 0 ? VK_IMAGE_ASPECT_PLANE_0_BIT : VK_IMAGE_ASPECT_PLANE_1_BIT;
    const VkImageSubresource part{
        buffer.is_yuv() ? plane : VkImageAspectFlags{VK_IMAGE_ASPECT_COLOR_BIT}, 0, 0};
    VkSubresourceLayout layout{};
    REAL(vkGetImageSubresourceLayout)(device, image, &part, &layout);
    buffer.planes.planes[index].data = static_cast<char*>(mapped) + layout.offset + index / 2;
    buffer.planes.planes[index].row_stride = layout.rowPitch;
  }
  carry_pixels(buffer, old);
  ++buffer.imports;
  return result;
}

void free_memory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks* allocator) {
  if (const auto entry = state().imported.extract(memory)) {
    AHardwareBuffer& buffer = *entry.mapped();
    const AHardwareBuffer::NativeWindow::Planes old = buffer.planes;
    buffer.go_home();
    carry_pixels(buffer, old);
  }
  REAL(vkFreeMemory)(device, memory, allocator);
}

VkResult create_semaphore(VkDevice device, const VkSemaphoreCreateInfo* given,
                          const VkAllocationCallbacks* allocator, VkSemaphore* semaphore) {
  const VkSemaphoreCreateInfo request{given->sType, nullptr, 0};
  return REAL(vkCreateSemaphore)(device, &request, allocator, semaphore);
}

VkResult import_fence(VkDevice device, const VkImportSemaphoreFdInfoKHR* request) {
  pollfd fence{request->fd, POLLIN, 0};
  poll(&fence, 1, -1);
  close(request->fd);
  submit(device, request->semaphore, true);
  return VK_SUCCESS;
}

VkResult export_fence(VkDevice device, const VkSemaphoreGetFdInfoKHR* request, int* fence) {
  submit(device, request->semaphore, false);
  *fence = eventfd(1, EFD_CLOEXEC);
  return VK_SUCCESS;
}

PFN_vkVoidFunction find_for_device(VkDevice device, const char* name);

PFN_vkVoidFunction stand_in_for(std::string_view name) {
  const auto any = [](auto function) { return reinterpret_cast<PFN_vkVoidFunction>(function); };
  static const std::map<std::string_view, PFN_vkVoidFunction> stand_ins{
      {"vkGetDeviceProcAddr", any(find_for_device)},
      {"vkEnumerateDeviceExtensionProperties", any(list_extensions)},
      {"vkGetPhysicalDeviceExternalSemaphoreProperties", any(describe_semaphores)},
      {"vkCreateDevice", any(create_device)},
      {"vkGetAndroidHardwareBufferPropertiesANDROID", any(describe_buffer)},
      {"vkCreateImage", any(create_image)},
      {"vkCreateSamplerYcbcrConversion", any(create_conversion)},
      {"vkCreateImageView", any(create_view)},
      {"vkAllocateMemory", any(allocate)},
      {"vkFreeMemory", any(free_memory)},
      {"vkCreateSemaphore", any(create_semaphore)},
      {"vkImportSemaphoreFdKHR", any(import_fence)},
      {"vkGetSemaphoreFdKHR", any(export_fence)}};
  const auto found = stand_ins.find(name);
  return found != stand_ins.end() ? found->second : nullptr;
}

PFN_vkVoidFunction find_for_device(VkDevice device, const char* name) {
  const PFN_vkVoidFunction own = stand_in_for(name);
  return own != nullptr ? own : REAL(vkGetDeviceProcAddr)(device, name);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  const PFN_vkVoidFunction real = find_real(instance, name);
  const PFN_vkVoidFunction own = stand_in_for(name);
  return own != nullptr ? own : real;
}
