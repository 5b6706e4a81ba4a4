#include "tests/backends/app_device.h"

#include <map>

#include "host/error.h"
#include "runtime/core/image.h"
#include "tests/backends/picture_programs.h"

namespace lutra::test {

namespace {

using vulkan::check;
using vulkan::make;

constexpr auto kOpaqueFile = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
constexpr VkImageLayout kResting = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;

MutableImage describe_staging(VkFormat format, std::span<uint8_t> bytes, int32_t width,
                              int32_t height) {
  const std::map<VkFormat, decltype(&MutableImage::rgb)> layouts{
      {VK_FORMAT_R8G8B8A8_UNORM, MutableImage::rgba},
      {VK_FORMAT_B8G8R8A8_SRGB, MutableImage::bgra},
      {VK_FORMAT_R8_UNORM, MutableImage::grey},
      {VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, MutableImage::nv12}};
  return layouts.at(format)(bytes, width, height, 0);
}

}  // namespace

AppDevice::AppDevice() {
  description_.instance = or_refuse(api_.open(VK_API_VERSION_1_2));
  uint32_t count = 1;
  api_.vkEnumeratePhysicalDevices(description_.instance, &count, &description_.physical_device);
  auto older =
      make<VkPhysicalDeviceVulkan11Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  auto newer =
      make<VkPhysicalDeviceVulkan12Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &older, {}};
  older.pNext = &newer;
  api_.vkGetPhysicalDeviceFeatures2(description_.physical_device, &features);
  description_.shader_float16 = newer.shaderFloat16 == VK_TRUE;
  description_.sampler_ycbcr_conversion = older.samplerYcbcrConversion == VK_TRUE;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
  const char* const extension = VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME;
  const VkDeviceCreateInfo request{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                   &older,
                                   0,
                                   1,
                                   &queue,
                                   0,
                                   nullptr,
                                   1,
                                   &extension,
                                   nullptr};
  or_refuse(check(
      api_.vkCreateDevice(description_.physical_device, &request, nullptr, &description_.device),
      "open the GPU"));
  api_.vkGetDeviceQueue(description_.device, 0, 0, &description_.queue);
  description_.queue_mutex = &mutex_;
  device_ = or_refuse(vulkan::Device::adopt(description_));
}

AppDevice::~AppDevice() {
  device_->wait_until_idle();
  api_.vkDestroyDevice(description_.device, nullptr);
  api_.vkDestroyInstance(description_.instance, nullptr);
}

vulkan::Owned<VkSemaphore> AppDevice::make_timeline() const {
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE, 0};
  const VkSemaphoreCreateInfo request{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
  return or_refuse(
      device_->create(api_.vkCreateSemaphore, api_.vkDestroySemaphore, request, "make a timeline"));
}

void AppDevice::signal(VulkanSemaphore point) const {
  const VkSemaphoreSignalInfo request{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr,
                                      point.semaphore, point.value};
  or_refuse(check(find<PFN_vkSignalSemaphore>("vkSignalSemaphore")(description_.device, &request),
                  "signal"));
}

bool AppDevice::wait(VulkanSemaphore point, uint64_t nanoseconds) const {
  const VkSemaphoreWaitInfo request{
      VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &point.semaphore, &point.value};
  return find<PFN_vkWaitSemaphores>("vkWaitSemaphores")(description_.device, &request,
                                                        nanoseconds) == VK_SUCCESS;
}

AppImage::AppImage(const AppDevice& app, VkFormat format, int32_t width, int32_t height,
                   const AppImage* shared)
    : app_(app),
      staging_(or_refuse(vulkan::GpuBuffer::allocate(app.device(), size_t{4} * width * height,
                                                     vulkan::GpuBuffer::Access::kShared))),
      staged_(describe_staging(
          format, {reinterpret_cast<uint8_t*>(staging_.data()), size_t{4} * width * height}, width,
          height)),
      commands_(or_refuse(vulkan::Commands::begin(app.device()))),
      uploaded_(or_refuse(vulkan::Fence::create(app.device()))) {
  const vulkan::Device& device = app.device();
  const bool is_external = format == VK_FORMAT_R8G8B8A8_UNORM;
  const VkExternalMemoryImageCreateInfo external{
      VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, nullptr, kOpaqueFile};
  VkImageCreateInfo request = vulkan::Texture::request(
      format, {static_cast<uint32_t>(width), static_cast<uint32_t>(height), 1},
      VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
          VK_IMAGE_USAGE_TRANSFER_DST_BIT);
  request.pNext = is_external ? &external : nullptr;
  or_refuse(texture_.create_image(device, request));
  VkMemoryRequirements needs{};
  device.api().vkGetImageMemoryRequirements(device.handle(), texture_.image.get(), &needs);
  description_ = {texture_.image.get(), format, width, height, kResting};

  if (shared != nullptr) {
    const VkMemoryGetFdInfoKHR source{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr,
                                      shared->texture_.memory.allocation(), kOpaqueFile};
    VkImportMemoryFdInfoKHR import{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr,
                                   kOpaqueFile, -1};
    or_refuse(check(shared->app_.find<PFN_vkGetMemoryFdKHR>("vkGetMemoryFdKHR")(
                        shared->app_.description().device, &source, &import.fd),
                    "export memory"));
    or_refuse(texture_.bind(device, needs, &import));
    description_.owner = VK_QUEUE_FAMILY_EXTERNAL;
  } else {
    const VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                              nullptr, kOpaqueFile};
    or_refuse(texture_.bind(device, needs, is_external ? &exported : nullptr));
  }
  // Neither software driver changes an image's bytes here, so an imported one keeps its pixels.
  const VkImageMemoryBarrier first =
      vulkan::transition(description_.image, VK_IMAGE_LAYOUT_UNDEFINED, kResting);
  commands_.full_barrier(&first);
  or_refuse(commands_.end());
  or_refuse(commands_.run());
  const TestTensor noise = TestTensor::random(DType::kUint8, {int64_t{4} * width * height});
  if (staged_.format == PixelFormat::kYuv420) keep_to_exact_yuv(noise.bytes());
  std::ranges::copy(noise.bytes(), reinterpret_cast<uint8_t*>(staging_.data()));
  if (shared == nullptr) upload();
  or_refuse(uploaded_.wait());
}

void AppImage::record_copy(bool uploads) const {
  const vulkan::Api& vk = app_.device().api();
  const auto width = static_cast<uint32_t>(staged_.width);
  const auto height = static_cast<uint32_t>(staged_.height);
  std::vector<VkBufferImageCopy> regions{
      {0, 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, {}, {width, height, 1}}};
  if (staged_.format == PixelFormat::kYuv420) {
    regions[0].imageSubresource.aspectMask = VK_IMAGE_ASPECT_PLANE_0_BIT;
    regions.push_back({VkDeviceSize{width} * height,
                       0,
                       0,
                       {VK_IMAGE_ASPECT_PLANE_1_BIT, 0, 0, 1},
                       {},
                       {width / 2, height / 2, 1}});
  }
  const VkImageMemoryBarrier before =
      vulkan::transition(description_.image, kResting, VK_IMAGE_LAYOUT_GENERAL);
  const VkImageMemoryBarrier after =
      vulkan::transition(description_.image, VK_IMAGE_LAYOUT_GENERAL, kResting);
  or_refuse(uploaded_.wait());
  or_refuse(commands_.restart());
  commands_.full_barrier(&before);
  if (uploads) {
    vk.vkCmdCopyBufferToImage(commands_.handle(), staging_.handle(), description_.image,
                              VK_IMAGE_LAYOUT_GENERAL, regions.size(), regions.data());
  } else {
    vk.vkCmdCopyImageToBuffer(commands_.handle(), description_.image, VK_IMAGE_LAYOUT_GENERAL,
                              staging_.handle(), regions.size(), regions.data());
  }
  commands_.full_barrier(&after);
  commands_.full_barrier();
  or_refuse(commands_.end());
}

void AppImage::upload(VulkanSemaphore gate, VulkanSemaphore ready) const {
  record_copy(true);
  or_refuse(staging_.publish());
  or_refuse(uploaded_.submit(commands_.handle(), gate, ready));
}

void AppImage::release() const {
  VkImageMemoryBarrier away = vulkan::transition(description_.image, kResting, kResting);
  away.srcQueueFamilyIndex = app_.description().queue_family;
  away.dstQueueFamilyIndex = VK_QUEUE_FAMILY_EXTERNAL;
  or_refuse(commands_.restart());
  commands_.full_barrier(&away);
  or_refuse(commands_.end());
  or_refuse(commands_.run());
}

void AppImage::download() const {
  record_copy(false);
  or_refuse(commands_.run());
  or_refuse(staging_.fetch());
}

AppBuffer::AppBuffer(const AppDevice& app, const TestImage& picture) {
  const MutableImage& frame = picture.frame();
  description_ = {VK_NULL_HANDLE, 0, frame.format, frame.width, frame.height};
  for (int index = 0; index < plane_count(frame.format); ++index) {
    const auto [bytes, row_stride, pixel_stride] = frame.planes[index];
    description_.planes[index] = {description_.size + random_between(0, 300), row_stride,
                                  pixel_stride};
    description_.size = description_.planes[index].offset + bytes.size();
  }
  description_.size += 3;
  memory_ = or_refuse(vulkan::GpuBuffer::allocate(app.device(), description_.size,
                                                  vulkan::GpuBuffer::Access::kShared));
  description_.buffer = memory_.handle();
  for (int index = 0; index < plane_count(frame.format); ++index) {
    std::ranges::copy(std::as_bytes(frame.planes[index].bytes),
                      memory_.data() + description_.planes[index].offset);
  }
  or_refuse(memory_.publish());
}

void AppBuffer::read(const TestImage& picture) const {
  or_refuse(memory_.fetch());
  for (int index = 0; index < plane_count(description_.format); ++index) {
    const std::span bytes = std::as_writable_bytes(picture.frame().planes[index].bytes);
    std::copy_n(memory_.data() + description_.planes[index].offset, bytes.size(), bytes.begin());
  }
}

}  // namespace lutra::test
