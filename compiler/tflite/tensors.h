// A tensor's type, its quantization, and its elements if it is a constant.
#pragma once

#include "compiler/ir/builder.h"
#include "compiler/tflite/file.h"

namespace lutra::compiler::tflite {

/// The dtype in which a program holds a type. Narrow integers are widened, and a complex tensor is
/// float32 with one more axis.
DType held_dtype(fb::Type type);
/// The dtype of a model's input or output, for the types that a program has.
DType outer_dtype(fb::Type type);
Shape shape_of(const fb::Tensor& tensor);

/// An integer q stands for (q - zero) * scale. Several of each lie along `axis`.
struct Quantization {
  std::vector<float> scales;
  std::vector<int64_t> zeros;
  int64_t axis = 0;

  /// Gives nothing for a tensor of floats or of plain integers.
  static std::optional<Quantization> of(const fb::Tensor& tensor);
  friend bool operator==(const Quantization&, const Quantization&) = default;

  ValueId dequantize(Builder& graph, ValueId integers) const;
  ValueId quantize(Builder& graph, ValueId reals, fb::Type type) const;
};

/// Gives nothing unless the tensor is a constant. A sparse one becomes dense.
std::optional<ValueId> import_constant(Builder& graph, const File& file, const fb::Tensor& tensor);

/// Dequantizes a layer's weight, whose first axis is its output, from int8 with no zero point. Only
/// that form can join an integer layer.
///
/// Legacy uint8 weights span 255 steps around any zero, so a few in each layer lie over 127 steps
/// from it. Their channels are rounded to a coarser scale, and all others keep their integers.
ValueId dequantize_weight(Builder& graph, ValueId integers, const Quantization& quantization);

}  // namespace lutra::compiler::tflite
