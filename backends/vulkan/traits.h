// What the lowering knows of a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lutra::vulkan {

/// The pixels, and the quads of channels, whose sums one thread keeps in registers.
struct LayerTile {
  int64_t pixels;
  int64_t quads;
};

/// The shapes of work that suit a family of GPUs. `make estimate-gpu` shows what they compile to.
struct Tuning {
  LayerTile floats;
  LayerTile halves;
  /// Whether the texture unit reads faster than a load from a buffer.
  bool prefers_texels;
  /// The rows of a tile that a thread transforms, from the image and back to it.
  int64_t winograd_input_rows;
  int64_t winograd_output_rows;
  /// The queries that one thread of an attention takes, in floats and in halves. More than 6 and 8
  /// would exceed the 16 KiB of shared memory that every GPU has.
  int64_t attention_rows;
  int64_t half_attention_rows;

  /// The candidates, best first. Only timing them on the device chooses a later one.
  static std::span<const Tuning> for_vendor(uint32_t vendor_id);
};

struct GpuTraits {
  std::span<const Tuning> tunings{};
  bool multiplies_halves = false;
  bool has_dot_products = false;
  bool samples_yuv = false;
  bool imports_hardware_buffers = false;
  size_t max_buffer_bytes = 0;
  size_t max_texels = 0;
  /// The bits of a position between two texels that the GPU's filter heeds.
  uint32_t filter_bits = 0;
};

}  // namespace lutra::vulkan
