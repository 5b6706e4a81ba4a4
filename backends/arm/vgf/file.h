// A VGF file, checked and taken apart. It holds a graph as SPIR-V, with its constants.
#pragma once

#include <string>
#include <vector>

#include "backends/arm/npu.h"
#include "backends/byte_reader.h"

namespace lutra::arm {

struct VgfTensor {
  /// A VkFormat.
  uint32_t format = 0;
  Shape shape;
  /// In bytes. It is dense.
  size_t size = 0;
};

struct VgfPort {
  VgfTensor tensor;
  uint32_t set = 0;
  uint32_t binding = 0;
};

struct VgfConstant {
  VgfTensor tensor;
  /// What the code calls it.
  uint32_t id = 0;
  /// In the payload.
  const std::byte* data = nullptr;
};

struct VgfFile {
  std::vector<uint32_t> code;
  std::string entry_point;
  uint32_t set_count = 0;
  std::vector<VgfPort> inputs;
  std::vector<VgfPort> outputs;
  std::vector<VgfConstant> constants;

  /// Fails unless it is sound, it is one graph with no shaders, and its ports have these sizes.
  static Result<VgfFile> read(Bytes payload, const PortSizes& sizes);
};

}  // namespace lutra::arm
