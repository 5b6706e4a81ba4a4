#include "compiler/passes/attach_images.h"

#include <cmath>

#include "compiler/ir/builder.h"
#include "compiler/ir/picture_axes.h"
#include "compiler/passes/framing.h"
#include "compiler/passes/keeps_size.h"
#include "compiler/words.h"
#include "runtime/ops/elementwise.h"

namespace lutra::compiler {

namespace {

/// The options for each of `names`, or null where it has none.
std::vector<const ImageOptions*> assign(const std::vector<ImageOptions>& all,
                                        const std::vector<std::string>& names,
                                        std::string_view role) {
  std::vector<const ImageOptions*> assigned(names.size());
  for (const ImageOptions& options : all) {
    size_t position = std::ranges::find(names, options.name) - names.begin();
    if (position == names.size()) position = parse_number<size_t>(options.name).value_or(position);
    if (position >= names.size()) {
      refuse("there is no ", role, " '", options.name, "'; the ", role, "s are ", join_list(names));
    }
    if (std::exchange(assigned[position], &options) != nullptr) {
      refuse(role, " '", names[position], "' is made an image twice");
    }
  }
  return assigned;
}

/// How a tensor holds a picture.
struct PictureTensor {
  PictureTensor(const Operand& tensor, const ImageOptions& options) : dtype(tensor.dtype) {
    const std::optional<Dims> found = picture_axes(tensor.shape);
    if (!found || (dtype != DType::kFloat32 && dtype != DType::kUint8)) {
      refuse("it is ", dtype, " ", tensor.shape,
             ", and a picture is float32 or uint8, with 1, 3 or 4 channels");
    }
    axes = *found;
    order = tensor.shape[axes[2]] == 1 ? ops::ChannelOrder::kGrey : options.order;
    if (tensor.shape[axes[2]] == 4)
      order = is_blue_first(order) ? ops::ChannelOrder::kBgra : ops::ChannelOrder::kRgba;
    if (tensor.shape.rank() == 3) batch = {0};
    to_nhwc = {0, axes[0] + batch.rank(), axes[1] + batch.rank(), axes[2] + batch.rank()};

    const float white = options.white.value_or(dtype == DType::kUint8 ? 255 : 1);
    if (!(white > 0) || std::isinf(white))
      refuse("white is ", white, ", and must be positive and finite");
    for (size_t channel = 0; channel < options.mean.size(); ++channel) {
      normalization.mean[channel] = options.mean[channel] / white;
      normalization.deviation[channel] = options.deviation[channel] / white;
    }
    if (channel_count(order) == 4)
      alpha = {options.alpha.mean / white, options.alpha.deviation / white};
  }

  DType dtype;
  /// Height, width and channels.
  Dims axes;
  /// The axes to add, and then the transpose, that give [1, H, W, C].
  Dims batch;
  Dims to_nhwc;
  ops::ChannelOrder order;
  ops::Normalization normalization;
  ops::AlphaNormalization alpha;
};

/// The heights and widths that an input accepts.
std::vector<ShapeRange> sides_of(const InputInfo& info, const Dims& axes) {
  const Dims sides{axes[0], axes[1]};
  return map_list(info.shapes, [&](const ShapeRange& range) {
    return ShapeRange{select_dims(range.min, sides), select_dims(range.max, sides)};
  });
}

/// An input that has become an image.
struct ImageInput : FramedImage {
  size_t position;
  Dims axes;
  ops::Decoding decoding;
  int64_t multiple;
};

/// The input joins `added`.
ValueId add_image_input(Builder& graph, const Method& source, size_t position,
                        const ImageOptions& options, std::vector<ImageInput>& added) {
  const InputInfo& info = source.inputs[position].info;
  const PictureTensor tensor(source.values[source.inputs[position].value], options);
  const ops::Decoding decoding{tensor.normalization, tensor.order,
                               options.space.value_or(ops::WorkingSpace{}), tensor.alpha};
  added.push_back(
      {add_framed_image(graph, info.name, sides_of(info, tensor.axes), decoding, options), position,
       tensor.axes, decoding, options.multiple});
  ValueId value = added.back().pixels;
  if (tensor.dtype == DType::kUint8) {
    value = graph.add(ops::Cast{DType::kUint8}, {graph.add(ops::Round{}, {value})});
  }
  return graph.squeeze(graph.transpose(value, inverse_permutation(tensor.to_nhwc)), tensor.batch);
}

/// Whether an output is a filter's: three channels that lie on the three of the only image input.
bool is_filtered(const Graph& source, ValueId output, const PictureTensor& tensor,
                 std::span<const ImageInput> inputs) {
  if (inputs.size() != 1 || channel_count(tensor.order) != 3) return false;
  const ImageInput& input = inputs[0];
  return channel_count(input.decoding.order) == 3 && input.is_whole &&
         keeps_size(source, input.position, input.axes, output, tensor.axes);
}

/// `value` stands for the source's `output`.
ValueId add_image_output(Builder& graph, ValueId value, const Graph& source, ValueId output,
                         const ImageOptions& options, std::span<const ImageInput> inputs) {
  // Masks and depth maps often have no axis for their one channel.
  if (graph.rank(value) == 2) value = graph.unsqueeze(value, {0});
  const PictureTensor tensor(graph.operand(value), options);
  if (tensor.dtype == DType::kUint8) value = graph.add(ops::Cast{DType::kFloat32}, {value});
  std::vector operands{graph.transpose(graph.unsqueeze(value, tensor.batch), tensor.to_nhwc)};
  if (options.passes_alpha && is_filtered(source, output, tensor, inputs))
    operands.push_back(inputs[0].image);
  // One channel that comes of three is a mask or a depth, and not light.
  const bool inherits = !inputs.empty() && (channel_count(tensor.order) > 1 ||
                                            channel_count(inputs[0].decoding.order) == 1);
  const ops::WorkingSpace space =
      options.space.value_or(inherits ? inputs[0].decoding.space : ops::WorkingSpace{});
  return graph.add(ops::WriteImage{tensor.normalization, tensor.order, space, tensor.alpha},
                   operands);
}

Trials try_padded(const Method& source, const ImageInput& input) {
  std::optional<Trials> trials = Trials::run(source, input.multiple);
  if (!trials)
    refuse("input '", source.inputs[input.position].info.name,
           "': the model refuses sides that are multiples of ", input.multiple);
  return *std::move(trials);
}

}  // namespace

Graph attach_images(const Graph& graph, const Options& options) {
  const Method& source = graph.method;
  const auto input_names = map_list(source.inputs, [](const auto& each) { return each.info.name; });
  const auto output_names = map_list(source.outputs, &MethodOutput::name);
  const std::vector inputs = assign(options.image_inputs, input_names, "input");
  const std::vector outputs = assign(options.image_outputs, output_names, "output");

  std::vector<ImageInput> images;
  Rebuilder builder(graph, [&](Builder& fresh, size_t position) {
    const MethodInput& input = source.inputs[position];
    if (inputs[position] == nullptr) return fresh.input(input.info);
    fresh.name_nodes(input.info.name);
    return refusing_at(join_text("input '", input.info.name, "'"), [&] {
      return add_image_input(fresh, source, position, *inputs[position], images);
    });
  });
  for (const Node& node : source.nodes) builder.copy(node);
  const auto padded = std::ranges::find_if(images, &ImageInput::is_padded);
  const std::optional<Trials> trials =
      padded != images.end() ? try_padded(source, *padded) : std::optional<Trials>();
  for (size_t position = 0; position < outputs.size(); ++position) {
    const MethodOutput& output = source.outputs[position];
    builder.name_nodes(output.name);
    ValueId value = builder[output.value];
    // State keeps its padding, since the next run reads it.
    if (trials && position + options.state.size() < outputs.size())
      value = crop_padding(builder, value, *padded, *trials, output.value);
    if (outputs[position] != nullptr) {
      value = refusing_at(join_text("output '", output.name, "'"), [&] {
        return add_image_output(builder, value, graph, output.value, *outputs[position], images);
      });
    }
    builder.output(output.name, value);
  }
  return std::move(builder).finish();
}

}  // namespace lutra::compiler
