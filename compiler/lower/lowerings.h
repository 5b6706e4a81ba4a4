// The table from ONNX's operator names to the functions that lower them.
#pragma once

#include "compiler/ir/reshaping.h"
#include "compiler/lower/node.h"
#include "compiler/options.h"

namespace lutra::compiler {

/// The values of a node's outputs, from the first. Using a later one is refused.
struct Lowered : std::vector<ValueId> {
  Lowered() = default;
  Lowered(ValueId first, ValueId second) : vector{first, second} {}
  Lowered(ValueId first, ValueId second, ValueId third) : vector{first, second, third} {}
  Lowered(ValueId only) { push_back(only); }  // NOLINT(google-explicit-constructor)
};

struct Lowering {
  std::string_view name;
  std::function<Lowered(OnnxNode& node)> lower;
  /// What the manual says is refused, or slow.
  std::string_view limits{};
};
using Lowerings = std::vector<Lowering>;

Lowerings activation_lowerings();
Lowerings algebra_lowerings();
Lowerings arithmetic_lowerings();
Lowerings attention_lowerings();
Lowerings cast_lowerings();
Lowerings control_lowerings();
Lowerings convolution_lowerings();
Lowerings deform_lowerings();
Lowerings einsum_lowerings();
Lowerings fused_lowerings();
Lowerings indexing_lowerings();
Lowerings integer_product_lowerings();
Lowerings logic_lowerings();
Lowerings loss_lowerings();
Lowerings lut_lowerings();
Lowerings matmul_lowerings();
Lowerings movement_lowerings();
Lowerings noise_lowerings();
Lowerings norm_lowerings();
Lowerings pool_lowerings();
Lowerings qlinear_lowerings();
Lowerings quantize_lowerings();
Lowerings recurrent_lowerings();
Lowerings reduce_lowerings();
Lowerings resize_lowerings();
Lowerings search_lowerings();
Lowerings sequence_lowerings();
Lowerings shape_lowerings();
Lowerings tile_lowerings();
Lowerings warp_lowerings();

/// The lowering of an ONNX operator, or null if Lutra lacks it.
const Lowering* find_lowering(std::string_view name);

/// An input that is left out is empty.
using GivenInputs = std::vector<std::optional<ValueId>>;
/// Gives `output_count` values. Refuses an input or an attribute that the operator does not read.
Lowered lower_with(Builder& graph, const Lowering& lowering, const GivenInputs& inputs,
                   Attributes attributes, int output_count);
/// Adds an operator of ONNX that Lutra has, and gives its first output.
ValueId add_onnx(Builder& graph, std::string_view op, const GivenInputs& inputs,
                 Attributes attributes = {});
/// The same, with the attributes of a node that extends the operator.
ValueId lower_as(const OnnxNode& node, std::string_view op,
                 std::vector<NodeDescription::Tensor> inputs);

// Limits that several operators have.
inline constexpr std::string_view kConstantAxes = "Constant axes.";
inline constexpr std::string_view kUntuned = "Reference kernel.";
inline constexpr std::string_view kPhotoOperator = "Version 1. See [photo.md](photo.md).";

inline void ignore_float8_attributes(OnnxNode& node) {
  node.ignore("saturate");
  node.ignore("round_mode");
}

/// An operator that takes the node's first input, or its first two, as they are.
template <class OpType>
ValueId unary(OnnxNode& node) {
  return node.apply(OpType{});
}
template <class OpType>
ValueId binary(OnnxNode& node) {
  return node.apply(OpType{}, 2);
}

/// ONNX puts channels second, and Lutra's image operators put them last. A sequence [N, C, L]
/// becomes an image one pixel high.
ValueId to_nhwc(Builder& graph, ValueId value);
ValueId from_nhwc(Builder& graph, ValueId image, int rank);
/// Moves the channels of a tensor of any rank from 2, and adds no axis.
ValueId to_channels_last(Builder& graph, ValueId value);
ValueId to_channels_first(Builder& graph, ValueId value);

/// The floats in which to compute with a dtype. Float32 holds bytes exactly, and no wider integers.
DType floats_for(DType dtype);
/// Floats hold every byte exactly, and this pair of conversions can fold into an int8 node. They
/// leave other dtypes alone.
ValueId bytes_to_floats(Builder& graph, ValueId value);
ValueId floats_to_bytes(Builder& graph, ValueId value, DType dtype);

/// NumPy's matmul, of floats or integers. A weight on the right makes a linear layer.
ValueId multiply(Builder& graph, ValueId a, ValueId b);
/// The bytes of ONNX's DynamicQuantizeLinear, with all that it finds.
Imported quantize_dynamically(Builder& graph, ValueId x);
/// An AveragePool that does not divide.
ValueId sum_pool(OnnxNode& node);
/// Drops the axes of size one. The first open ones count too, as far as the declared rank asks, and
/// a run refuses a size of one on the others.
ValueId squeeze_all(Builder& graph, ValueId x, std::optional<int> declared_rank);
/// Noise that is fresh in each run and iteration. With no seed, it is unlike any other node's.
ValueId add_noise(Builder& graph, ValueId shape, bool is_normal, std::optional<int64_t> seed = {});
/// The solution of a x = b, whose leading axes broadcast. The determinant follows it.
ValueId add_solve(Builder& graph, ValueId a, ValueId b, bool checks);
ValueId add_inverse(Builder& graph, ValueId a, bool checks);
/// Reshapes [B, L, heads * D] to [B, heads, L, D], unless the input has four axes already.
ValueId split_heads(Builder& graph, ValueId x, std::optional<int64_t> heads);
/// A GridSample that is a 3D lookup table: linear, with border padding and aligned corners.
ValueId add_grid_lookup(Builder& graph, ValueId table, ValueId grid);

/// Axes that older opsets give as an attribute, and newer ones as input 1. It reads an input,
/// so call it after the other attributes are read.
std::optional<Ints> axes_attribute_or_input(OnnxNode& node);

Lowered lower_custom(OnnxNode& node, const std::string& name, const CustomResult& result);

}  // namespace lutra::compiler
