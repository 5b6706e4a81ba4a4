// The backends that come with Lutra, for ExecutorOptions::backends.
//
// Making one is quick and cannot fail. If the build or the device lacks what it needs, executors
// use the next backend or the CPU, and `Executor::placement` says why.
#pragma once

#include <memory>
#include <string>

namespace lutra {

class Backend;

/// Google's CPU library, on the executor's threads.
std::shared_ptr<Backend> xnnpack_backend();

struct VulkanOptions {
  /// An existing folder in which to keep compiled shaders for the next process. Empty means none.
  std::string cache_folder{};
};

/// The GPU, through Vulkan 1.1. Executors that share the backend share its device and shaders.
std::shared_ptr<Backend> vulkan_backend(const VulkanOptions& options = {});

}  // namespace lutra
