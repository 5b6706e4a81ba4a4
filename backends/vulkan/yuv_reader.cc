#include "backends/vulkan/yuv_reader.h"

#include "backends/vulkan/texture.h"

namespace lutra::vulkan {

namespace {

VkSamplerYcbcrConversionInfo link_to(VkSamplerYcbcrConversion conversion) {
  return {VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO, nullptr, conversion};
}

}  // namespace

Result<YuvReader> YuvReader::create(const Device& device, const YuvFormat& yuv) {
  if (!device.traits().samples_yuv) return unsupported("the GPU cannot sample YUV images");
  const Api& vk = device.api();
  auto external = make<VkExternalFormatANDROID>(VK_STRUCTURE_TYPE_EXTERNAL_FORMAT_ANDROID);
  external.externalFormat = yuv.android_format;
  auto request = make<VkSamplerYcbcrConversionCreateInfo>(
      VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_CREATE_INFO);
  request.pNext = yuv.android_format != 0 ? &external : nullptr;
  request.format = yuv.format;
  request.ycbcrModel = VK_SAMPLER_YCBCR_MODEL_CONVERSION_RGB_IDENTITY;
  request.components = {yuv.components[0], yuv.components[1], yuv.components[2], yuv.components[3]};
  request.xChromaOffset = yuv.chroma_offsets[0];
  request.yChromaOffset = yuv.chroma_offsets[1];
  request.chromaFilter = VK_FILTER_NEAREST;

  YuvReader reader{yuv.format};
  LUTRA_ASSIGN(reader.conversion,
               device.create(vk.vkCreateSamplerYcbcrConversion, vk.vkDestroySamplerYcbcrConversion,
                             request, "sample a YUV image"));
  const VkSamplerYcbcrConversionInfo link = link_to(reader.conversion.get());
  LUTRA_ASSIGN(reader.sampler, make_sampler(device, VK_FILTER_NEAREST, &link));
  return reader;
}

Result<Owned<VkImageView>> YuvReader::view_of(const Device& device, VkImage image) const {
  const VkSamplerYcbcrConversionInfo link = link_to(conversion.get());
  return make_view(device, image, VK_IMAGE_VIEW_TYPE_2D, format, &link);
}

}  // namespace lutra::vulkan
