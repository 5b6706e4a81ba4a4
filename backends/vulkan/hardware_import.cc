#include "backends/vulkan/hardware_import.h"

#include <fcntl.h>
#include <unistd.h>

#include "runtime/core/pixel_format.h"

namespace lutra::vulkan {

namespace {

constexpr auto kSyncFile = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_SYNC_FD_BIT;
constexpr std::string_view kFenceAction = "share a fence";

}  // namespace

Result<std::unique_ptr<HardwareImport>> HardwareImport::create(std::shared_ptr<const Gpu> gpu,
                                                               AHardwareBuffer* buffer,
                                                               const Image& whole) {
  auto made = std::make_unique<HardwareImport>(std::move(gpu));
  LUTRA_TRY(made->import(buffer, whole));
  LUTRA_TRY(made->create_semaphores());
  LUTRA_ASSIGN(made->done_, Fence::create(*made->gpu_->device));
  return made;
}

Status HardwareImport::import(AHardwareBuffer* buffer, const Image& whole) {
  const Device& device = *gpu_->device;
  auto format = make<VkAndroidHardwareBufferFormatPropertiesANDROID>(
      VK_STRUCTURE_TYPE_ANDROID_HARDWARE_BUFFER_FORMAT_PROPERTIES_ANDROID);
  auto properties = make<VkAndroidHardwareBufferPropertiesANDROID>(
      VK_STRUCTURE_TYPE_ANDROID_HARDWARE_BUFFER_PROPERTIES_ANDROID);
  properties.pNext = &format;
  LUTRA_TRY(check(device.api().vkGetAndroidHardwareBufferPropertiesANDROID(device.handle(), buffer,
                                                                           &properties),
                  "import a hardware buffer"));

  const bool is_sampled = is_yuv(whole.format);
  const VkExternalFormatANDROID external{VK_STRUCTURE_TYPE_EXTERNAL_FORMAT_ANDROID, nullptr,
                                         is_sampled ? format.externalFormat : 0};
  const VkExternalMemoryImageCreateInfo kind{
      VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, &external,
      VK_EXTERNAL_MEMORY_HANDLE_TYPE_ANDROID_HARDWARE_BUFFER_BIT_ANDROID};
  VkImageCreateInfo request = Texture::request(
      is_sampled ? VK_FORMAT_UNDEFINED : format.format,
      {static_cast<uint32_t>(whole.width), static_cast<uint32_t>(whole.height), 1},
      is_sampled ? VK_IMAGE_USAGE_SAMPLED_BIT
                 : VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
  request.pNext = &kind;
  LUTRA_TRY(texture_.create_image(device, request));

  const VkImportAndroidHardwareBufferInfoANDROID source{
      VK_STRUCTURE_TYPE_IMPORT_ANDROID_HARDWARE_BUFFER_INFO_ANDROID, nullptr, buffer};
  const VkMemoryDedicatedAllocateInfo dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                                &source, texture_.image.get(), VK_NULL_HANDLE};
  LUTRA_TRY(
      texture_.bind(device, {properties.allocationSize, 0, properties.memoryTypeBits}, &dedicated));
  pixels_.image = {texture_.image.get(), request.format,          whole.width,
                   whole.height,         VK_IMAGE_LAYOUT_GENERAL, VK_QUEUE_FAMILY_FOREIGN_EXT};
  if (!is_sampled) return {};

  const auto [r, g, b, a] = format.samplerYcbcrConversionComponents;
  const YuvFormat yuv{VK_FORMAT_UNDEFINED,
                      format.externalFormat,
                      {r, g, b, a},
                      {format.suggestedXChromaOffset, format.suggestedYChromaOffset}};
  LUTRA_ASSIGN(pixels_.reader, gpu_->pipelines->find_reader(yuv));
  LUTRA_ASSIGN(texture_.view, pixels_.reader->view_of(device, texture_.image.get()));
  pixels_.view = texture_.view.get();
  return {};
}

Status HardwareImport::create_semaphores() {
  const Device& device = *gpu_->device;
  const Api& vk = device.api();
  auto request = make<VkSemaphoreCreateInfo>(VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO);
  LUTRA_ASSIGN(ready_,
               device.create(vk.vkCreateSemaphore, vk.vkDestroySemaphore, request, kFenceAction));
  const VkExportSemaphoreCreateInfo exported{VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
                                             nullptr, kSyncFile};
  request.pNext = &exported;
  LUTRA_ASSIGN(finished_,
               device.create(vk.vkCreateSemaphore, vk.vkDestroySemaphore, request, kFenceAction));
  return {};
}

Status HardwareImport::wait_for(int fence) {
  const Device& device = *gpu_->device;
  // The semaphore may still be in use from the run before.
  LUTRA_TRY(done_.wait());
  const VkImportSemaphoreFdInfoKHR request{VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_FD_INFO_KHR,
                                           nullptr,
                                           ready_.get(),
                                           VK_SEMAPHORE_IMPORT_TEMPORARY_BIT,
                                           kSyncFile,
                                           fcntl(fence, F_DUPFD_CLOEXEC, 0)};
  if (request.fd < 0) return invalid("a hardware buffer's fence cannot be duplicated");
  const VkResult result = device.api().vkImportSemaphoreFdKHR(device.handle(), &request);
  if (result != VK_SUCCESS) close(request.fd);
  LUTRA_TRY(check(result, kFenceAction));
  return done_.submit(nullptr, {ready_.get()});
}

Status HardwareImport::wait() {
  LUTRA_TRY(done_.submit(nullptr));
  return done_.wait();
}

Result<int> HardwareImport::finish(bool gives_fence) {
  const Device& device = *gpu_->device;
  LUTRA_TRY(done_.submit(nullptr, {}, {gives_fence ? finished_.get() : VK_NULL_HANDLE}));
  if (!gives_fence) return -1;
  const VkSemaphoreGetFdInfoKHR request{VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, nullptr,
                                        finished_.get(), kSyncFile};
  int fence = -1;
  if (device.api().vkGetSemaphoreFdKHR(device.handle(), &request, &fence) == VK_SUCCESS)
    return fence;
  // The app gets no fence, so the work must be done. The semaphore stays signalled.
  LUTRA_TRY(done_.wait());
  LUTRA_TRY(create_semaphores());
  return -1;
}

}  // namespace lutra::vulkan
