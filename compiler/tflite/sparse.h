// Reads a sparse tensor. Kernels find the zeros of a weight by themselves.
#pragma once

#include "compiler/tflite/file.h"
#include "runtime/core/dims.h"

namespace lutra::compiler::tflite {

/// The dense bytes of a tensor whose stored elements, of `element_bytes` each, are `values`.
std::vector<std::byte> densify(const fb::Sparsity& sparsity, const Shape& shape,
                               size_t element_bytes, std::span<const std::byte> values);

}  // namespace lutra::compiler::tflite
