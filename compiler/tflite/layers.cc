// Convolutions and matrix products. LiteRT's images and weights have Lutra's own layouts.
#include "compiler/ir/trace.h"
#include "compiler/tflite/node.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"

namespace lutra::compiler::tflite {

namespace {

ValueId add_layer(const Node& node, const Op& op, ValueId x, ValueId weight, int bias = 2) {
  // An empty bias stands for none.
  const bool has_bias = node.has_input(bias) && node.graph().shape(node.stored(bias)) != Shape{0};
  return has_bias ? node.add(op, {x, weight, flatten_from(node.graph(), node.input(bias), 0)})
                  : node.add(op, {x, weight});
}

/// The input's channels. If they are open, the file's example tells.
int64_t channels_of(const Node& node) {
  const Operand x = node.graph().operand(node.stored(0));
  or_refuse(expect_rank("input", x, 4));
  const Shape example = shape_of(node.input_tensor(0));
  return is_known(x.shape[kChannels]) || example.rank() != 4 ? x.shape[kChannels]
                                                             : example[kChannels];
}

/// A depthwise weight is [1, KH, KW, O].
template <class Table>
ValueId conv(const Node& node) {
  const auto options = node.options<Table>();
  const ValueId x = node.input(0);
  const ValueId weight =
      node.weight(1, std::same_as<Table, fb::Conv> ? Dims{0, 1, 2, 3} : Dims{3, 1, 2, 0});
  const int64_t depth = node.graph().shape(weight)[kChannels];
  const ops::Conv2d op{sliding_of(options.padding, {options.stride_y, options.stride_x},
                                  {options.dilation_y, options.dilation_x}),
                       depth > 0 ? std::max<int64_t>(channels_of(node) / depth, 1) : 1};
  return node.activate(add_layer(node, op, x, weight), options.activation);
}

/// (the result's shape, weight, image, bias).
ValueId transpose_conv(const Node& node) {
  const auto options = node.options<fb::TransposeConv>();
  const ValueId size = slice(node.graph(), node.sizes(0), 0, kHeight, kChannels);
  const Sliding sliding = sliding_of(options.padding, {options.stride_y, options.stride_x});
  return node.activate(add_transposed_conv(node, {2, 1, 3}, sliding, size), options.activation);
}

/// The weight is [KD, KH, KW, C, O], or [KD, KH, KW, O, C] if it is transposed. That form takes
/// (the result's shape, weight, volume, bias).
template <bool kIsTransposed>
ValueId conv3d(const Node& node) {
  const auto options = node.options<fb::Conv3d>();
  Builder& graph = node.graph();
  const ValueId x = node.input(kIsTransposed ? 2 : 0);
  or_refuse(expect_rank("input", graph.operand(x), 5));
  const bool is_same = sliding_of(options.padding, {1, 1}).padding != Padding::kExplicit;
  Attributes attributes{
      {"strides", Ints{options.stride_z, options.stride_y, options.stride_x}},
      {"dilations", Ints{options.dilation_z, options.dilation_y, options.dilation_x}},
      {"auto_pad", std::string(is_same ? "SAME_UPPER" : "VALID")}};
  if (kIsTransposed) {
    const ValueId size = slice(graph, node.sizes(0), 0, 1, 4);
    attributes.emplace_back("output_shape", constant_integers(graph, size, "the result's shape"));
  }
  GivenInputs inputs{to_channels_first(graph, x), node.weight(1, {4, 3, 0, 1, 2})};
  if (const int bias = kIsTransposed ? 3 : 2; node.has_input(bias))
    inputs.emplace_back(node.input(bias));
  const ValueId result = node.onnx(kIsTransposed ? "ConvTranspose" : "Conv", inputs, attributes);
  return node.activate(to_channels_last(graph, result), options.activation);
}

ValueId fully_connected(const Node& node) {
  const auto options = node.options<fb::FullyConnected>();
  if (options.is_shuffled) refuse("shuffled weights are not supported");
  Builder& graph = node.graph();
  ValueId x = node.input(0);
  const ValueId weight = node.weight(1, {0, 1});
  const bool is_rows = graph.rank(x) == 2 && graph.shape(x)[1] == graph.shape(weight)[1];
  if (!options.keeps_axes && !is_rows)
    x = reshape(graph, x, join(graph, {graph.integers({-1}), sizes_of(graph, weight, {1})}));
  const Dims added = graph.rank(x) == 1 ? Dims{0} : Dims{};
  ValueId result = 0;
  if (is_weight(graph, weight)) {
    result = add_layer(node, ops::Linear{}, graph.unsqueeze(x, added), weight);
  } else {
    result = multiply(graph, graph.unsqueeze(x, added), graph.transpose(weight, {1, 0}));
    if (node.has_input(2)) result = graph.add(ops::Add{}, {result, node.input(2)});
  }
  return graph.squeeze(node.activate(result, options.activation), added);
}

ValueId batch_matmul(const Node& node) {
  const auto options = node.options<fb::BatchMatMul>();
  Builder& graph = node.graph();
  const auto operand = [&](int position, bool transposes) {
    const ValueId value = node.input(position);
    const int rank = graph.rank(value);
    or_refuse(expect_between("a matrix's rank", rank, 2, Shape::kMaxRank));
    return transposes
               ? graph.transpose(value, join_dims({axis_range(0, rank - 2), {rank - 1, rank - 2}}))
               : value;
  };
  const ValueId a = operand(0, options.transposes_a);
  if (graph.rank(node.stored(1)) == 2 && graph.is_constant(node.stored(1)))
    return graph.add(ops::Linear{},
                     {a, node.weight(1, options.transposes_b ? Dims{0, 1} : Dims{1, 0})});
  return multiply(graph, a, operand(1, options.transposes_b));
}

}  // namespace

Sliding sliding_of(fb::Padding padding, Pair stride, Pair dilation) {
  if (padding != fb::Padding::SAME && padding != fb::Padding::VALID)
    refuse("its padding is number ", static_cast<int>(padding), ", expected SAME or VALID");
  for (const int64_t step : stride) or_refuse(expect_between("a stride", step, 1, kMaxStep));
  return {.stride = stride,
          .dilation = dilation,
          .padding = padding == fb::Padding::SAME ? Padding::kSameUpper : Padding::kExplicit};
}

ValueId add_transposed_conv(const Node& node, std::array<int, 3> positions, const Sliding& sliding,
                            ValueId size) {
  Builder& graph = node.graph();
  const ValueId x = node.input(positions[0]);
  const ValueId weight = node.weight(positions[1], {0, 1, 2, 3});
  or_refuse(expect_rank("input", graph.operand(x), 4));
  or_refuse(expect_shape("the result's size", graph.operand(size), {2}));
  const Formula stride(graph.integers({sliding.stride.begin(), sliding.stride.end()}));
  const Formula taps(sizes_of(graph, weight, {kHeight, kWidth}));
  const Formula excess =
      (Formula(sizes_of(graph, x, {kHeight, kWidth})) - 1) * stride + taps - Formula(size);
  const Formula before = sliding.padding == Padding::kExplicit ? excess * 0 : max(excess, 0) / 2;
  const ValueId crops = node.build({ops::Concat{}, {before, excess - before}});
  ops::ConvTranspose2d op{sliding.stride};
  if (graph.is_constant(crops)) {
    const Ints amounts = constant_integers(graph, crops, "the crop");
    op.crop_begin = {amounts[0], amounts[1]};
    op.crop_end = {amounts[2], amounts[3]};
    return add_layer(node, op, x, weight, positions[2]);
  }
  // The result is less than a stride longer than what the taps cover.
  op.crop_end = {1 - sliding.stride[0], 1 - sliding.stride[1]};
  return node.build(
      {ops::Slice{{kHeight, kWidth}},
       {Formula(add_layer(node, op, x, weight, positions[2])), before, before + Formula(size)}});
}

Lowerings layer_lowerings() {
  return {
      {"BATCH_MATMUL", batch_matmul},
      {"CONV_2D", conv<fb::Conv>},
      {"CONV_3D", conv3d<false>},
      {"CONV_3D_TRANSPOSE", conv3d<true>, "Fixed sizes."},
      {"DEPTHWISE_CONV_2D", conv<fb::DepthwiseConv>},
      {"FULLY_CONNECTED", fully_connected},
      {"TRANSPOSE_CONV", transpose_conv},
  };
}

}  // namespace lutra::compiler::tflite
