// The backend, for any source of a GPU.
#pragma once

#include "backends/vulkan/gpu.h"
#include "lutra/backend.h"

namespace lutra::vulkan {

std::shared_ptr<Backend> make_backend(std::shared_ptr<GpuSource> source);

}  // namespace lutra::vulkan
