// How the GPU holds a tensor, and the copies between that and the host's form.
//
// Shaders compute with floats. So int32 and int64 tensors are held as floats too, which is exact up
// to kIntegerLimit.
#pragma once

#include "backends/vulkan/box.h"
#include "backends/vulkan/memory.h"
#include "backends/vulkan/shaders/interface.h"
#include "lutra/mutable_tensor.h"
#include "runtime/core/buffer.h"
#include "runtime/ops/operand.h"

namespace lutra::vulkan {

/// Every type that shaders take, but for images.
inline constexpr DTypeSet kNumberTypes = kFloat32Only | kIntegerTypes | dtype_set(DType::kBool);

struct Storage {
  /// A table or a frame counts its words, as if they were floats.
  int64_t elements = 0;
  int format = kFloats;

  /// The storage that `upload` fills.
  static Storage of(const Operand& tensor);

  int64_t element_bits() const {
    constexpr int64_t kBits[] = {32, 16, 8, 8, 4};
    return kBits[format];
  }
  size_t offset_of(int64_t element) const { return element * element_bits() / 8; }
  /// The size of its binding, and the quads in that.
  size_t bytes() const {
    return binding_size(saturated_size(ceil_div(elements * element_bits(), 8)));
  }
  size_t texels() const { return bytes() / offset_of(4); }
};

/// False if the tensor has an integer that a float may not hold.
bool fits_shaders(const Operand& tensor);
float number_at(const Operand& tensor, int64_t position);

void upload(const Operand& tensor, std::byte* target);
/// Copies a box of the tensor, densely. It gives false if that does not fit the shaders.
bool upload(const Operand& tensor, const Box& box, std::byte* target);
/// The source holds the box densely. It has the format that `upload` gives, or else floats.
void download(const std::byte* source, int format, const MutableTensor& tensor, const Box& box);

}  // namespace lutra::vulkan
