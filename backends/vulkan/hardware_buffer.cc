// Chooses between the GPU and the CPU for an AHardwareBuffer, and passes its fences on.
#include "lutra/hardware_buffer.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "backends/vulkan/frames.h"
#include "backends/vulkan/hardware_import.h"
#include "backends/vulkan/native_window.h"

namespace lutra::vulkan {

namespace {

void replace_fence(int& held, int fence) {
  if (held >= 0) close(held);
  held = fence;
}

/// Reads the buffers that only a GPU can, for executors that have no Vulkan backend.
GpuSource& spare_gpu() {
  // It is never destroyed, since the driver may have shut down by then.
  static GpuSource& source = *new GpuSource("");
  return source;
}

Result<PixelFormat> format_of_buffer(uint32_t format) {
  constexpr std::pair<uint32_t, PixelFormat> kFormats[] = {
      {NativeWindow::kRgba, PixelFormat::kRgba},
      {NativeWindow::kRgbaHalf, PixelFormat::kRgbaHalf},
      {NativeWindow::kRgba1010102, PixelFormat::kRgba1010102},
      {NativeWindow::kYuv420, PixelFormat::kYuv420},
      {NativeWindow::kP010, PixelFormat::kYuv420High10}};
  for (const auto& [known, pixels] : kFormats) {
    if (known == format) return pixels;
  }
  return unsupported("the hardware buffer has format ", format,
                     ", and must be R8G8B8A8_UNORM, R16G16B16A16_FLOAT, R10G10B10A2_UNORM, "
                     "Y8Cb8Cr8_420 or YCbCr_P010");
}

class AndroidBuffer final : public HardwareBuffer, public Resident {
 public:
  AndroidBuffer(const NativeWindow& window, AHardwareBuffer* buffer,
                const NativeWindow::Description& described, PixelFormat format)
      : HardwareBuffer(format, static_cast<int32_t>(described.width),
                       static_cast<int32_t>(described.height), reinterpret_cast<uintptr_t>(buffer)),
        window_(window),
        buffer_(buffer),
        usage_(described.usage) {
    window_.acquire(buffer_);
  }
  ~AndroidBuffer() override {
    import_.reset();
    replace_fence(ready_, -1);
    replace_fence(finished_, -1);
    window_.release(buffer_);
  }

  void wait_for(int fence) override { replace_fence(ready_, fence); }
  void request_fence() override { wants_fence_ = true; }
  int take_fence() override { return std::exchange(finished_, -1); }

  void* native(std::string_view kind) override {
    return kind == kKind ? static_cast<Resident*>(this) : nullptr;
  }
  bool has_fence() const override { return wants_fence_; }
  Result<const DeviceFrame*> use_on(const std::shared_ptr<const Gpu>& gpu, bool writes) override;

 private:
  Result<Planes> map(bool writes) override;
  Result<Planes> lock(uint64_t usage);
  Status end_run() override;

  const NativeWindow& window_;
  AHardwareBuffer* buffer_;
  uint64_t usage_;
  std::unique_ptr<HardwareImport> import_;
  bool has_failed_import_ = false;
  int ready_ = -1;
  int finished_ = -1;
  // These flags are about the current run.
  bool wants_fence_ = false;
  bool is_on_gpu_ = false;
  bool is_locked_ = false;
};

Result<const DeviceFrame*> AndroidBuffer::use_on(const std::shared_ptr<const Gpu>& gpu,
                                                 bool writes) {
  const bool is_yuv = lutra::is_yuv(image().format);
  const uint64_t uses = NativeWindow::kGpuSamples | (is_yuv ? 0 : NativeWindow::kGpuDraws);
  if (!gpu->device->traits().imports_hardware_buffers || has_failed_import_ ||
      (usage_ & (writes ? NativeWindow::kGpuDraws : uses)) == 0 || (writes && is_yuv)) {
    return nullptr;
  }
  if (!import_ || import_->gpu() != gpu) {
    import_.reset();
    is_on_gpu_ = false;
    Result<std::unique_ptr<HardwareImport>> made = HardwareImport::create(gpu, buffer_, image());
    has_failed_import_ = !made && !gpu->device->is_lost();
    if (!made) return nullptr;
    import_ = *std::move(made);
  }
  if (!is_on_gpu_ && ready_ >= 0) LUTRA_TRY(import_->wait_for(ready_));
  is_on_gpu_ = true;
  return &import_->pixels();
}

Result<ImageBuffer::Planes> AndroidBuffer::map(bool writes) {
  const uint64_t needed = writes ? NativeWindow::kCpuWrites : NativeWindow::kCpuReads;
  if ((usage_ & needed) != 0) return lock(usage_ & (needed | NativeWindow::kCpuReads));
  LUTRA_TRY(Device::claim_driver());
  std::shared_ptr<const Gpu> gpu = import_ ? import_->gpu() : nullptr;
  if (!gpu || gpu->device->is_lost()) {
    LUTRA_ASSIGN(gpu, spare_gpu().get());
  }
  LUTRA_ASSIGN(const DeviceFrame* pixels, use_on(gpu, writes));
  if (pixels == nullptr) return unsupported("its usage lets neither the CPU nor this GPU do so");
  return import_->mirror().read(*gpu, *pixels, image(), writes);
}

Result<ImageBuffer::Planes> AndroidBuffer::lock(uint64_t usage) {
  for (pollfd ready{ready_, POLLIN, 0}; ready_ >= 0 && poll(&ready, 1, -1) < 0;) {
    if (errno != EINTR && errno != EAGAIN) return unsupported("its fence failed");
  }
  // An earlier step of this run may have left its work queued.
  if (is_on_gpu_) LUTRA_TRY(import_->wait());
  NativeWindow::Planes locked{};
  if (const int error = window_.lock_planes(buffer_, usage, -1, nullptr, &locked); error != 0) {
    return unsupported("Android gave error ", error);
  }
  is_locked_ = true;
  const Image whole = image();
  Planes planes{};
  for (int index = 0; index < plane_count(whole.format); ++index) {
    const auto [data, pixel_stride, row_stride] = locked.planes[index];
    const Position count = sample_counts(stored_area(whole), index);
    const int64_t bytes =
        (count.y - 1) * row_stride + (count.x - 1) * pixel_stride + pixel_bytes(whole.format);
    planes[index] = {
        {static_cast<uint8_t*>(data), data != nullptr ? static_cast<size_t>(bytes) : 0},
        static_cast<int32_t>(row_stride),
        static_cast<int32_t>(pixel_stride)};
  }
  return planes;
}

Status AndroidBuffer::end_run() {
  const bool wants_fence = std::exchange(wants_fence_, false);
  if (std::exchange(is_locked_, false)) {
    window_.unlock(buffer_, nullptr);
    replace_fence(ready_, -1);
  }
  // If nothing has waited for the pixels, whoever comes next still must.
  replace_fence(finished_, wants_fence && !is_on_gpu_ ? std::exchange(ready_, -1) : -1);
  replace_fence(ready_, -1);
  if (!std::exchange(is_on_gpu_, false)) return {};
  LUTRA_TRY(import_->mirror().write_back(*import_->gpu(), import_->pixels(), image()));
  LUTRA_ASSIGN(finished_, import_->finish(wants_fence));
  return {};
}

}  // namespace

}  // namespace lutra::vulkan

namespace lutra {

Result<std::unique_ptr<HardwareBuffer>> HardwareBuffer::wrap(AHardwareBuffer* buffer) {
  using vulkan::NativeWindow;
  return no_throw([&]() -> Result<std::unique_ptr<HardwareBuffer>> {
    if (buffer == nullptr) return invalid("the hardware buffer is null");
    LUTRA_ASSIGN(const NativeWindow* window, NativeWindow::load());
    NativeWindow::Description described{};
    window->describe(buffer, &described);
    LUTRA_ASSIGN(const PixelFormat format, vulkan::format_of_buffer(described.format));
    if (described.layers != 1 || (described.usage & NativeWindow::kProtected) != 0) {
      return unsupported("the hardware buffer is protected, or has several layers");
    }
    LUTRA_TRY(vulkan::check_frame_size({described.height, described.width}, format));
    return std::make_unique<vulkan::AndroidBuffer>(*window, buffer, described, format);
  });
}

}  // namespace lutra
