#include "backends/vulkan/texture.h"

namespace lutra::vulkan {

namespace {

constexpr std::string_view kImageAction = "make an image";

}  // namespace

VkImageCreateInfo Texture::request(VkFormat format, VkExtent3D extent, VkImageUsageFlags usage) {
  auto request = make<VkImageCreateInfo>(VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO);
  request.imageType = extent.depth > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D;
  request.format = format;
  request.extent = extent;
  request.mipLevels = request.arrayLayers = 1;
  request.samples = VK_SAMPLE_COUNT_1_BIT;
  request.usage = usage;
  return request;
}

Status Texture::create_image(const Device& device, const VkImageCreateInfo& request) {
  const Api& vk = device.api();
  LUTRA_ASSIGN(image, device.create(vk.vkCreateImage, vk.vkDestroyImage, request, kImageAction));
  return {};
}

Status Texture::bind(const Device& device, const VkMemoryRequirements& needs, const void* import) {
  const Api& vk = device.api();
  LUTRA_ASSIGN(memory, GpuMemory::allocate(device, needs, GpuMemory::Access::kGpuOnly, import));
  return check(vk.vkBindImageMemory(device.handle(), image.get(), memory.allocation(), 0),
               kImageAction);
}

Result<Texture> Texture::cube(const Device& device, uint32_t side) {
  // Every GPU can filter this format.
  constexpr VkFormat kFormat = VK_FORMAT_R16G16B16A16_SFLOAT;
  Texture texture;
  LUTRA_TRY(texture.create_image(
      device, request(kFormat, {side, side, side},
                      VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT)));
  VkMemoryRequirements needs{};
  device.api().vkGetImageMemoryRequirements(device.handle(), texture.image.get(), &needs);
  LUTRA_TRY(texture.bind(device, needs));
  LUTRA_ASSIGN(texture.view,
               make_view(device, texture.image.get(), VK_IMAGE_VIEW_TYPE_3D, kFormat));
  return texture;
}

Result<Owned<VkImageView>> make_view(const Device& device, VkImage image, VkImageViewType type,
                                     VkFormat format, const void* next) {
  const Api& vk = device.api();
  auto request = make<VkImageViewCreateInfo>(VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO);
  request.pNext = next;
  request.image = image;
  request.viewType = type;
  request.format = format;
  request.subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
  return device.create(vk.vkCreateImageView, vk.vkDestroyImageView, request, kImageAction);
}

Result<Owned<VkSampler>> make_sampler(const Device& device, VkFilter filter, const void* next) {
  const Api& vk = device.api();
  auto request = make<VkSamplerCreateInfo>(VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO);
  request.pNext = next;
  request.magFilter = request.minFilter = filter;
  request.addressModeU = request.addressModeV = request.addressModeW =
      VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
  return device.create(vk.vkCreateSampler, vk.vkDestroySampler, request, "make a sampler");
}

}  // namespace lutra::vulkan
