// A VGF file's graph on the GPU: compiled, given its memory, and recorded once.
#pragma once

#include "backends/arm/vgf/extensions.h"
#include "backends/arm/vgf/file.h"
#include "backends/vulkan/device.h"

namespace lutra::arm {

/// The device, the functions and the file's constants must outlive the delegate.
Result<std::unique_ptr<Delegate>> compile_graph(const vulkan::Device& device,
                                                const ext::Functions& functions,
                                                const VgfFile& file);

}  // namespace lutra::arm
