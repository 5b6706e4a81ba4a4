// Products of bytes, and of 4-bit weights, as ONNX Runtime's quantizers write them.
//
// A product's int32 result is exact in float64. But nearly every model casts it to floats at once,
// and then gets a tuned layer instead.
#include "compiler/ir/trace.h"
#include "compiler/lower/lowerings.h"
#include "compiler/quantize/dynamic_layers.h"
#include "runtime/ops/dynamic.h"
#include "runtime/ops/quantize.h"

namespace lutra::compiler {

namespace {

/// Bytes and their zero point.
struct Factor {
  Imported bytes;
  ValueId zero;

  static Factor read(OnnxNode& node, int position, int zero_position) {
    const ValueId value = node.input(position);
    or_refuse(expect_dtype("a factor", node.graph().operand(value), ops::kByteTypes));
    return {node.described(position), node.has_input(zero_position)
                                          ? node.input(zero_position)
                                          : node.graph().number(0, node.graph().dtype(value))};
  }

  /// The bytes less their zero point, as floats. A vector of zero points lies along `axis`.
  ValueId centred(Builder& graph, int64_t axis) const {
    const int rank = graph.rank(bytes.value);
    ValueId spread = zero;
    if (graph.shape(zero) == Shape{1}) {
      spread = as_scalar(graph, zero);
    } else if (graph.rank(zero) == 1) {
      spread = along_axis(graph, zero, positive_axis(axis, rank), rank);
    }
    return graph.add(ops::Dequantize{}, {bytes.value, graph.scalar(1), spread});
  }
};

ValueId apply(const OnnxNode& node, std::string_view op, ValueId a, ValueId b) {
  OnnxNode plain =
      node.with_inputs({[a] { return Imported{a}; }, [b] { return Imported{b}; }}, node.opset());
  return find_lowering(op)->lower(plain)[0];
}

/// If `a` comes from a DynamicQuantizeLinear and `b` is a weight: their product as one dynamic
/// layer. A rewrite rule later cancels the division against the model's own scaling.
std::optional<ValueId> as_dynamic_layer(Builder& graph, const Factor& a, const Factor& b) {
  const std::optional<DynamicRange>& range = a.bytes.dynamic;
  if (!range || range->zero != a.zero || graph.rank(b.bytes.value) != 2 || graph.rank(b.zero) > 1)
    return std::nullopt;
  const Factor rows{{graph.transpose(b.bytes.value, {1, 0})}, b.zero};
  const std::optional<Node> expansion = made_by<ops::Dequantize>(graph, rows.centred(graph, 0));
  if (!expansion) return std::nullopt;
  const auto parts = map_list(expansion->inputs, [&](ValueId id) { return graph.operand(id); });
  const std::optional<CompressedWeight> weight = ops::weight_expanded_by(expansion->op, parts);
  if (!weight || weight->terms() > ops::kMaxDynamicDepth) return std::nullopt;
  const ValueId bias = graph.floats(std::vector<float>(weight->shape()[0]));
  const ValueId layer =
      int8::add_dynamic_linear(graph, range->floats, int8::RoundedWeight::of(*weight), bias,
                               std::array{range->low, range->high});
  return graph.add(ops::Div{}, {layer, range->scale});
}

ValueId multiply_as_floats(OnnxNode& node, const Factor& a, const Factor& b) {
  Builder& graph = node.graph();
  if (const std::optional<ValueId> dynamic = as_dynamic_layer(graph, a, b)) return *dynamic;
  const ValueId left = a.centred(graph, -2);
  return apply(node, "MatMul", left, b.centred(graph, -1));
}

ValueId exact_product(OnnxNode& node, std::string_view op, ValueId a, ValueId b) {
  Builder& graph = node.graph();
  const ValueId left = graph.cast(a, DType::kFloat64);
  return graph.cast(apply(node, op, left, graph.cast(b, DType::kFloat64)), DType::kInt32);
}

ValueId matmul_integer(OnnxNode& node) {
  const Factor a = Factor::read(node, 0, 2);
  const Factor b = Factor::read(node, 1, 3);
  const ValueId left = a.centred(node.graph(), -2);
  const ValueId exact = exact_product(node, "MatMul", left, b.centred(node.graph(), -1));
  return node.describe({.value = exact, .as_floats = multiply_as_floats(node, a, b)});
}

ValueId conv_integer(OnnxNode& node) {
  // The inputs are read only once the convolution has read its attributes.
  const auto centred = [&node](int position) -> NodeDescription::Tensor {
    return [&node, position] {
      return Imported{
          Factor::read(node, position, position + 2).centred(node.graph(), position == 0 ? 1 : 0)};
    };
  };
  OnnxNode plain = node.with_inputs({centred(0), centred(1)}, node.opset());
  const ValueId floats = find_lowering("Conv")->lower(plain)[0];
  const ValueId image = centred(0)().value;
  return node.describe(
      {.value = exact_product(node, "Conv", image, centred(1)().value), .as_floats = floats});
}

ValueId with_bias(OnnxNode& node, ValueId product, int position) {
  return node.has_input(position) ? node.add(ops::Add{}, {product, node.input(position)}) : product;
}

ValueId matmul_integer_to_float(OnnxNode& node) {
  const Factor a = Factor::read(node, 0, 4);
  const Formula product(multiply_as_floats(node, a, Factor::read(node, 1, 5)));
  const Formula first_scale = node.term(2);
  return with_bias(node, node.build(product * (first_scale * node.term(3))), 6);
}

ValueId dynamic_quantize_matmul(OnnxNode& node) {
  const Imported bytes = quantize_dynamically(node.graph(), node.input(0));
  const DynamicRange range = bytes.dynamic.value();
  const Formula product(multiply_as_floats(node, {bytes, range.zero}, Factor::read(node, 1, 3)));
  return with_bias(node, node.build(product * (Formula(range.scale) * node.term(2))), 4);
}

/// One zero for each block. The model packs two in a byte, and starts each row on a new byte.
ValueId unpack_zeros(OnnxNode& node, const Shape& blocks) {
  std::vector<uint8_t> zeros(blocks.element_count(), 8);
  if (node.has_input(3)) {
    const Operand packed = node.graph().operand(node.input(3));
    const int64_t row = ceil_div(blocks[1], 2);
    if (packed.dtype != DType::kUint8 || packed.data == nullptr ||
        packed.shape.element_count() != blocks[0] * row) {
      refuse("the zero points must be ", blocks[0] * row, " constant bytes");
    }
    for (int64_t index = 0; index < std::ssize(zeros); ++index) {
      const int64_t block = index % blocks[1];
      zeros[index] =
          elements_of<uint8_t>(packed)[index / blocks[1] * row + block / 2] >> block % 2 * 4 & 15;
    }
  }
  return node.graph().constant({DType::kUint8, blocks, zeros.data()});
}

ValueId matmul_n_bits(OnnxNode& node) {
  const auto size = [&](std::string_view name) {
    const int64_t value = OnnxNode::required(name, node.integer(name));
    or_refuse(expect_between(join_text("attribute '", name, "'"), value, 1, kMaxStep));
    return value;
  };
  const Shape weight{size("N"), size("K")};
  const int64_t block = size("block_size");
  // It only allows a runtime to be less exact.
  node.ignore("accuracy_level");
  if (node.integer("bits").value_or(4) != 4) refuse("attribute 'bits' must be 4");
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const Shape blocks{weight[0], ceil_div(weight[1], block)};
  const ValueId codes =
      reshape(graph, node.input(1), graph.integers({blocks[0], blocks[1], block / 2}));
  const ValueId scales = reshape(graph, node.input(2), graph.integers({blocks[0], blocks[1]}));
  if (!graph.is_constant(codes) || !graph.is_constant(scales))
    refuse("the weight and its scales must be constants");
  const ValueId zeros = unpack_zeros(node, blocks);
  if (node.has_input(4)) refuse("a group index is not supported");
  return with_bias(
      node,
      graph.add(ops::Linear{}, {x, graph.add(ops::DequantizeInt4{weight}, {codes, scales, zeros})}),
      5);
}

}  // namespace

Lowerings integer_product_lowerings() {
  constexpr std::string_view kSee = "See [quantization.md](quantization.md#quantized-models).";
  return {
      {"ConvInteger", conv_integer, kSee},
      {"MatMulInteger", matmul_integer, kSee},
      {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_matmul, kSee},
      {"com.microsoft.MatMulIntegerToFloat", matmul_integer_to_float, kSee},
      {"com.microsoft.MatMulNBits", matmul_n_bits,
       "4 bits, with packed zero points or none, and no group index."},
  };
}

}  // namespace lutra::compiler
