// An app's own device, images and buffers.
#include <bit>

#include "backends/vulkan/backend.h"
#include "backends/vulkan/frames.h"
#include "backends/vulkan/mirror.h"

namespace lutra::vulkan {

namespace {

class AppFrame final : public VulkanFrame, public Resident {
 public:
  AppFrame(std::shared_ptr<const Gpu> gpu, PixelFormat format, int32_t width, int32_t height,
           const DeviceFrame& pixels)
      : VulkanFrame(format, width, height, std::bit_cast<uint64_t>(pixels.image.image)),
        gpu_(std::move(gpu)),
        pixels_(pixels) {}

  Status create();

  void wait_for(VulkanSemaphore semaphore) override { wait_ = semaphore; }
  void signal(VulkanSemaphore semaphore) override { signal_ = semaphore; }

  void* native(std::string_view kind) override {
    return kind == kKind ? static_cast<Resident*>(this) : nullptr;
  }
  bool has_fence() const override { return signal_.semaphore != VK_NULL_HANDLE; }

  Result<const DeviceFrame*> use_on(const std::shared_ptr<const Gpu>& gpu, bool writes) override {
    if (gpu != gpu_ || (writes && pixels_.reader != nullptr)) return nullptr;
    is_used_ = true;
    if (wait_.semaphore != VK_NULL_HANDLE) {
      LUTRA_TRY(gpu_->device->submit(nullptr, VK_NULL_HANDLE, std::exchange(wait_, {})));
    }
    return &pixels_;
  }

 private:
  Result<Planes> map(bool writes) override {
    LUTRA_TRY(Device::claim_driver());
    LUTRA_ASSIGN(const DeviceFrame* pixels, use_on(gpu_, writes));
    if (pixels == nullptr) return invalid("a YUV image can only be read");
    return mirror_.read(*gpu_, pixels_, image(), writes);
  }

  Status end_run() override {
    LUTRA_TRY(Device::claim_driver());
    Status written = mirror_.write_back(*gpu_, pixels_, image());
    if (std::exchange(is_used_, false) || wait_.semaphore != VK_NULL_HANDLE || has_fence()) {
      LUTRA_TRY(done_.submit(nullptr, std::exchange(wait_, {}), std::exchange(signal_, {})));
    }
    return written;
  }

  std::shared_ptr<const Gpu> gpu_;
  DeviceFrame pixels_;
  Owned<VkImageView> view_;
  Mirror mirror_;
  VulkanSemaphore wait_;
  VulkanSemaphore signal_;
  bool is_used_ = false;
  Fence done_;
};

Status AppFrame::create() {
  const Device& device = *gpu_->device;
  LUTRA_ASSIGN(done_, Fence::create(device));
  if (pixels_.image.image == VK_NULL_HANDLE || !is_yuv(image().format)) return {};
  // Each sample is read at its own block, so either siting gives the same.
  const bool has_midpoint = (device.features_of(pixels_.image.format) &
                             VK_FORMAT_FEATURE_MIDPOINT_CHROMA_SAMPLES_BIT) != 0;
  const VkChromaLocation siting =
      has_midpoint ? VK_CHROMA_LOCATION_MIDPOINT : VK_CHROMA_LOCATION_COSITED_EVEN;
  LUTRA_ASSIGN(pixels_.reader,
               gpu_->pipelines->find_reader({pixels_.image.format, 0, {}, {siting, siting}}));
  LUTRA_ASSIGN(view_, pixels_.reader->view_of(device, pixels_.image.image));
  pixels_.view = view_.get();
  return {};
}

Result<PixelFormat> pixel_format_of(VkFormat format) {
  switch (format) {
    case VK_FORMAT_R8G8B8A8_UNORM:
    case VK_FORMAT_R8G8B8A8_SRGB:
      return PixelFormat::kRgba;
    case VK_FORMAT_B8G8R8A8_UNORM:
    case VK_FORMAT_B8G8R8A8_SRGB:
      return PixelFormat::kBgra;
    case VK_FORMAT_R8_UNORM:
    case VK_FORMAT_R8_SRGB:
      return PixelFormat::kGrey;
    case VK_FORMAT_G8_B8R8_2PLANE_420_UNORM:
    case VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM:
      return PixelFormat::kYuv420;
    case VK_FORMAT_R16_UNORM:
      return PixelFormat::kGrey16;
    case VK_FORMAT_R16G16B16A16_UNORM:
      return PixelFormat::kRgba16;
    case VK_FORMAT_R16G16B16A16_SFLOAT:
      return PixelFormat::kRgbaHalf;
    case VK_FORMAT_A2B10G10R10_UNORM_PACK32:
      return PixelFormat::kRgba1010102;
    case VK_FORMAT_A2R10G10B10_UNORM_PACK32:
      return PixelFormat::kBgra1010102;
    case VK_FORMAT_G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16:
    case VK_FORMAT_G10X6_B10X6_R10X6_3PLANE_420_UNORM_3PACK16:
      return PixelFormat::kYuv420High10;
    default:
      return unsupported("the image has VkFormat ", static_cast<int>(format),
                         ", and must be RGBA, BGRA, grey or 4:2:0, with 8, 10 or 16 bits");
  }
}

Status check_planes(const VulkanBuffer& buffer, const GpuTraits& gpu) {
  for (int index = 0; index < plane_count(buffer.format); ++index) {
    const auto [offset, row_stride, pixel_stride] = buffer.planes[index];
    const Position count = sample_counts({0, 0, buffer.width, buffer.height}, index);
    const int64_t pixel = pixel_bytes(buffer.format);
    if (pixel_stride < pixel || row_stride < (count.x - 1) * pixel_stride + pixel ||
        offset > buffer.size) {
      return invalid("plane ", index, " has offset ", offset, ", row stride ", row_stride,
                     " and pixel stride ", pixel_stride, ", which do not suit its rows of ",
                     count.x);
    }
  }
  const VkDescriptorBufferInfo bound = bound_range(buffer);
  if (bound.offset + bound.range > buffer.size) {
    return invalid("the buffer has ", buffer.size, " bytes, and its planes need ",
                   bound.offset + bound.range);
  }
  if (bound.range <= std::min(gpu.max_buffer_bytes, kMostAllocationBytes)) return {};
  return unsupported("the planes span ", bound.range, " bytes, which this GPU cannot bind");
}

Result<std::unique_ptr<VulkanFrame>> make_frame(GpuSource& source, PixelFormat format,
                                                int32_t width, int32_t height,
                                                const DeviceFrame& pixels) {
  LUTRA_TRY(check_geometry({format, width, height}));
  LUTRA_TRY(check_frame_size({height, width}, format));
  LUTRA_ASSIGN(std::shared_ptr<const Gpu> gpu, source.get());
  if (pixels.buffer.buffer != VK_NULL_HANDLE) {
    LUTRA_TRY(check_planes(pixels.buffer, gpu->device->traits()));
  }
  auto frame = std::make_unique<AppFrame>(std::move(gpu), format, width, height, pixels);
  LUTRA_TRY(frame->create());
  return frame;
}

}  // namespace

}  // namespace lutra::vulkan

namespace lutra {

Result<VulkanGpu> VulkanGpu::adopt(const VulkanDevice& device, const VulkanOptions& options) {
  return no_throw([&]() -> Result<VulkanGpu> {
    auto source = std::make_shared<vulkan::GpuSource>(options.cache_folder, device);
    LUTRA_TRY(source->get().error());
    return VulkanGpu(std::move(source));
  });
}

std::shared_ptr<Backend> VulkanGpu::backend() const {
  return or_null([&] { return vulkan::make_backend(source_); });
}

Result<std::unique_ptr<VulkanFrame>> VulkanGpu::wrap(const VulkanImage& image) const {
  return no_throw([&]() -> Result<std::unique_ptr<VulkanFrame>> {
    if (image.image == VK_NULL_HANDLE) return invalid("the image is null");
    if (image.layout == VK_IMAGE_LAYOUT_UNDEFINED ||
        image.layout == VK_IMAGE_LAYOUT_PREINITIALIZED) {
      return invalid("a run cannot leave an image in its initial layout; give it another first");
    }
    LUTRA_ASSIGN(const PixelFormat format, vulkan::pixel_format_of(image.format));
    return vulkan::make_frame(*source_, format, image.width, image.height, {.image = image});
  });
}

Result<std::unique_ptr<VulkanFrame>> VulkanGpu::wrap(const VulkanBuffer& buffer) const {
  return no_throw([&]() -> Result<std::unique_ptr<VulkanFrame>> {
    if (buffer.buffer == VK_NULL_HANDLE) return invalid("the buffer is null");
    return vulkan::make_frame(*source_, buffer.format, buffer.width, buffer.height,
                              {.buffer = buffer});
  });
}

}  // namespace lutra
