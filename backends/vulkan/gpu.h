// The device and shaders that a backend's delegates share.
#pragma once

#include "backends/vulkan/pipelines.h"
#include "backends/vulkan/timings.h"
#include "runtime/core/fork_safe.h"

namespace lutra::vulkan {

struct Gpu {
  Gpu() = default;
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  std::unique_ptr<Device> device;
  std::unique_ptr<Pipelines> pipelines;
  std::unique_ptr<Timings> timings;
};

/// Any thread may use it.
class GpuSource {
 public:
  explicit GpuSource(std::string cache_folder, std::optional<VulkanDevice> apps = {})
      : cache_folder_(std::move(cache_folder)), apps_(apps) {}

  /// Opens the GPU at first, and again whenever its device is lost. Only the app can reopen its
  /// own.
  Result<std::shared_ptr<const Gpu>> get();
  /// The name is empty until the GPU has been opened.
  std::string name() const;

 private:
  std::string cache_folder_;
  std::optional<VulkanDevice> apps_;
  mutable ForkSafeMutex mutex_;
  std::shared_ptr<const Gpu> gpu_;
};

}  // namespace lutra::vulkan
