// Convolutions and pooling, over one or two spatial axes.
#include "compiler/onnx/lowerings.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/pool.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

/// The attributes that all these operators share. Their lengths are checked against the input's.
class SpatialAttributes {
 public:
  explicit SpatialAttributes(OnnxNode& node) : node_(node) {
    kernel = pair("kernel_shape", 1);
    sliding.stride = pair("strides", 1).value_or(sliding.stride);
    sliding.dilation = pair("dilations", 1).value_or(sliding.dilation);
    const Ints pads = node.integers("pads").value_or(Ints());
    const auto middle = pads.begin() + std::ssize(pads) / 2;
    if (!pads.empty()) {
      sliding.pad_begin = to_pair("pads", {pads.begin(), middle}, 0);
      sliding.pad_end = to_pair("pads", {middle, pads.end()}, 0);
    }
    const auto automatic =
        node.choice<std::optional<Padding>>("auto_pad", {{"NOTSET", std::nullopt},
                                                         {"", std::nullopt},
                                                         {"VALID", Padding::kExplicit},
                                                         {"SAME_UPPER", Padding::kSameUpper},
                                                         {"SAME_LOWER", Padding::kSameLower}});
    if (automatic && std::ranges::any_of(pads, std::identity())) {
      refuse("attributes 'auto_pad' and 'pads' are both set");
    }
    sliding.padding = automatic.value_or(Padding::kExplicit);
    is_valid_mode = automatic == Padding::kExplicit;
  }

  /// `height` stands in for the axis that a sequence lacks.
  std::optional<Pair> pair(std::string_view name, int64_t height) {
    const std::optional<Ints> values = node_.integers(name);
    if (!values || values->empty()) return std::nullopt;
    return to_pair(name, *values, height);
  }

  /// Input 0, as an image.
  ValueId image() const {
    const ValueId result = to_nhwc(node_.graph(), node_.input(0));
    for (const auto& [name, axes] : lengths_) {
      if (axes == rank() - 2) continue;
      refuse("attribute '", name, "' does not suit an input with ", rank() - 2, " spatial axes");
    }
    return result;
  }

  ValueId restore(ValueId result) const { return from_nhwc(node_.graph(), result, rank()); }

  /// Input 1, as [its first axis, KH, KW, its second].
  ValueId weight() const {
    Builder& graph = node_.graph();
    or_refuse(expect_rank("weight", graph.operand(node_.input(1)), rank()));
    const ValueId result = to_nhwc(graph, node_.input(1));
    const Shape actual = sub_dims(graph.shape(result), kHeight, kChannels);
    if (kernel && !std::ranges::equal(*kernel, actual, may_equal)) {
      refuse("attribute 'kernel_shape' is ", Shape(*kernel), ", and the weight's is ", actual);
    }
    return result;
  }

  std::optional<Pair> kernel;
  Sliding sliding;
  bool is_valid_mode = false;

 private:
  int rank() const { return node_.graph().rank(node_.input(0)); }

  Pair to_pair(std::string_view name, const Ints& values, int64_t height) {
    if (values.empty() || values.size() > 2) {
      refuse("attribute '", name, "' has ", values.size(),
             " spatial axes; one or two are supported");
    }
    for (const int64_t value : values) {
      or_refuse(expect_between(join_text("attribute '", name, "'"), value, height, kMaxStep));
    }
    lengths_.emplace_back(name, std::ssize(values));
    return {values.size() == 2 ? values[0] : height, values.back()};
  }

  OnnxNode& node_;
  std::vector<std::pair<std::string_view, int64_t>> lengths_;
};

ValueId add_with_bias(OnnxNode& node, const Op& op, ValueId image, ValueId weight) {
  return node.has_input(2) ? node.add(op, {image, weight, node.input(2)})
                           : node.add(op, {image, weight});
}

ValueId conv(OnnxNode& node) {
  const SpatialAttributes spatial(node);
  const ops::Conv2d op{spatial.sliding, node.integer("group").value_or(1)};
  const ValueId image = spatial.image();
  return spatial.restore(add_with_bias(node, op, image, spatial.weight()));
}

/// From [C, KH, KW, O / groups] to [O, KH, KW, C / groups].
ValueId swap_weight_channels(Builder& graph, ValueId weight, int64_t groups) {
  if (groups == 1) return graph.transpose(weight, {3, 1, 2, 0});
  const Shape shape = graph.shape(weight);
  if (!is_known(shape)) refuse("a grouped weight must have a fixed shape");
  if (groups < 1 || shape[0] % groups != 0) {
    refuse(shape[0], " input channels do not divide into ", groups, " groups");
  }
  const auto reshape = [&](ValueId value, const Ints& to) {
    return graph.add(ops::Reshape{.literal_zero = true}, {value, graph.integers(to)});
  };
  const ValueId grouped =
      reshape(weight, {groups, shape[0] / groups, shape[1], shape[2], shape[3]});
  return reshape(graph.transpose(grouped, {0, 4, 2, 3, 1}),
                 {-1, shape[1], shape[2], shape[0] / groups});
}

ValueId conv_transpose(OnnxNode& node) {
  SpatialAttributes spatial(node);
  const Pair extra = spatial.pair("output_padding", 0).value_or(Pair{0, 0});
  const std::optional<Pair> output_size = spatial.pair("output_shape", 1);
  const Sliding& sliding = spatial.sliding;
  ops::ConvTranspose2d op{sliding.stride, sliding.dilation, sliding.pad_begin, sliding.pad_end,
                          node.integer("group").value_or(1)};
  Builder& graph = node.graph();
  const ValueId image = spatial.image();
  const ValueId weight = swap_weight_channels(graph, spatial.weight(), op.groups);

  for (const int which : {0, 1}) {
    if (output_size || sliding.padding != Padding::kExplicit) {
      const int64_t taps = graph.shape(weight)[kHeight + which];
      // Under SAME the output is input * stride, and the crop is the same for any input.
      const int64_t input = output_size ? graph.shape(image)[kHeight + which] : 1;
      if (!is_known(taps) || !is_known(input)) {
        refuse("'output_shape' and 'auto_pad' need fixed sizes; set them with --shape");
      }
      const int64_t full =
          (input - 1) * op.stride[which] + (taps - 1) * op.dilation[which] + 1 + extra[which];
      const int64_t total = full - (output_size ? (*output_size)[which] : op.stride[which]);
      const int64_t rounding = sliding.padding == Padding::kSameUpper ? 0 : 1;
      op.crop_begin[which] = (std::max<int64_t>(total, 0) + rounding) / 2;
      op.crop_end[which] = total - op.crop_begin[which];
    }
    op.crop_end[which] -= extra[which];
  }
  return spatial.restore(add_with_bias(node, op, image, weight));
}

template <class PoolOp>
ValueId pool(OnnxNode& node, PoolOp op) {
  const SpatialAttributes spatial(node);
  op.sliding = spatial.sliding;
  op.kernel = OnnxNode::required("kernel_shape", spatial.kernel);
  // VALID keeps only whole windows, whatever the rounding.
  op.ceil_mode = node.flag("ceil_mode") && !spatial.is_valid_mode;
  return spatial.restore(node.add(op, {spatial.image()}));
}

ValueId max_pool(OnnxNode& node) {
  node.ignore("storage_order");  // It concerns only the indices output.
  return pool(node, ops::MaxPool2d{});
}

ValueId average_pool(OnnxNode& node) {
  return pool(node, ops::AvgPool2d{{}, node.flag("count_include_pad")});
}

}  // namespace

Lowerings convolution_lowerings() {
  return {{"AveragePool", average_pool},
          {"Conv", conv},
          {"ConvTranspose", conv_transpose},
          {"MaxPool", max_pool}};
}

}  // namespace lutra::compiler
