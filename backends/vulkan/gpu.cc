#include "backends/vulkan/gpu.h"

namespace lutra::vulkan {

Gpu::~Gpu() {
  if (Device::claim_driver()) return;
  // The driver's threads are in the parent process, so destroying its objects could hang.
  std::ignore = pipelines.release();
  std::ignore = device.release();
}

Result<std::shared_ptr<const Gpu>> GpuSource::get() {
  LUTRA_TRY(Device::claim_driver());
  const std::lock_guard lock(mutex_);
  if (gpu_ && !gpu_->device->is_lost()) return gpu_;
  if (gpu_ && apps_) return unsupported("the app's device is lost");
  const auto gpu = std::make_shared<Gpu>();
  LUTRA_ASSIGN(gpu->device, apps_ ? Device::adopt(*apps_) : Device::open({}));
  LUTRA_ASSIGN(gpu->pipelines, Pipelines::create(*gpu->device, cache_folder_));
  gpu->timings = std::make_unique<Timings>(
      CacheFile(cache_folder_, identify_driver(gpu->device->properties()), "lutra-vulkan.timings"));
  return gpu_ = gpu;
}

std::string GpuSource::name() const {
  const std::lock_guard lock(mutex_);
  return gpu_ ? gpu_->device->properties().deviceName : "";
}

}  // namespace lutra::vulkan
