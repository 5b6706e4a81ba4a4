// Convolution at moved taps, and the folding of patches back into an image.
#include "compiler/lower/spatial.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/warp.h"

namespace lutra::compiler {

namespace {

/// For each row of the kernel, `grid_sample` lays every output's taps side by side, and a
/// convolution that strides by their number weighs them. So the tuned kernels of both do the work,
/// and only one row's patches exist at a time.
class DeformableConv {
 public:
  enum Input : uint8_t { kImage, kWeight, kOffsets, kBias, kModulation };

  explicit DeformableConv(OnnxNode& node)
      : node_(node),
        graph_(node.graph()),
        spatial_(node),
        groups_(node.integer("group").value_or(1)),
        offset_groups_(node.integer("offset_group").value_or(1)) {}

  ValueId lower() {
    constexpr int64_t kMaxPlanes = 4096;
    or_refuse(expect_rank("input", graph_.operand(spatial_.input()), 4));
    const ValueId image = spatial_.image();
    const ValueId weight = to_nhwc(graph_, spatial_.weight());
    kernel_ = {graph_.shape(weight)[kHeight], graph_.shape(weight)[kWidth]};
    const int64_t channels = graph_.shape(image)[kChannels];
    if (!is_known(Shape(kernel_)) || !is_known(channels) ||
        spatial_.plane.padding != Padding::kExplicit) {
      refuse("it needs a fixed kernel, a fixed number of channels, and explicit padding");
    }
    for (const int64_t count : {kernel_[0], kernel_[1], offset_groups_})
      or_refuse(expect_between("a side of the kernel, or 'offset_group',", count, 1, kMaxPlanes));
    or_refuse(expect_between("the number of offsets", taps(), 1, kMaxPlanes));
    if (channels % offset_groups_ != 0)
      refuse(channels, " channels do not divide into ", offset_groups_, " groups");

    const ValueId grid = make_grid(image);
    const ops::Conv2d weigh{{.stride = {1, kernel_[1]}}, groups_};
    ValueId sum = 0;
    for (int64_t row = 0; row < kernel_[0]; ++row) {
      std::vector<ValueId> parts;
      for (int64_t group = 0; group < offset_groups_; ++group) {
        const int64_t share = channels / offset_groups_;
        parts.push_back(sample(slice(graph_, image, kChannels, group * share, (group + 1) * share),
                               grid, group * kernel_[0] + row));
      }
      std::vector inputs{parts.size() == 1 ? parts[0] : graph_.add(ops::Concat{kChannels}, parts),
                         slice(graph_, weight, kHeight, row, row + 1)};
      if (row == 0 && node_.has_input(kBias)) inputs.push_back(node_.input(kBias));
      const ValueId term = graph_.add(weigh, inputs);
      sum = row == 0 ? term : graph_.add(ops::Add{}, {term, sum});
    }
    return spatial_.restore(sum);
  }

 private:
  int64_t taps() const { return offset_groups_ * kernel_[0] * kernel_[1]; }

  /// An input [N, taps * count, H', W'], with its channels last.
  ValueId per_tap(Input input, std::string_view role, int64_t count) const {
    const ValueId value = node_.input(input);
    or_refuse(
        expect_shape(role, graph_.operand(value), {kUnknown, count * taps(), kUnknown, kUnknown}));
    return to_nhwc(graph_, value);
  }

  /// [N, H', W', taps * 2]: where each tap lies, as `grid_sample` takes it. Offsets have y first.
  ValueId make_grid(ValueId image) const {
    const Sliding& sliding = spatial_.plane;
    Ints swapped;
    Ints axes;
    std::vector<float> firsts;
    std::array<std::vector<float>, 2> strides;
    for (int64_t channel = 0; channel < 2 * taps(); ++channel) {
      const int64_t axis = 1 - channel % 2;
      const int64_t tap =
          axis == 0 ? channel / 2 / kernel_[1] % kernel_[0] : channel / 2 % kernel_[1];
      swapped.push_back(channel ^ 1);
      axes.push_back(kHeight + axis);
      firsts.push_back(static_cast<float>(tap * sliding.dilation[axis] - sliding.pad_begin[axis]));
      strides[axis].push_back(static_cast<float>(sliding.stride[axis]));
      strides[1 - axis].push_back(0);
    }
    const ValueId offsets = per_tap(kOffsets, "offset", 2);
    const auto typed = [&](ValueId value) { return cast(Formula(value), graph_.dtype(image)); };
    const auto along = [&](ImageAxis axis) {
      return typed(positions_along(graph_, offsets, axis)) *
             typed(graph_.floats(strides[axis - kHeight]));
    };
    const Formula pixel =
        2 / typed(graph_.add(ops::Gather{}, {shape_of(graph_, image), graph_.integers(axes)}));
    const Formula moves(graph_.add(ops::Gather{kChannels}, {offsets, graph_.integers(swapped)}));
    const Formula across = (along(kWidth) + typed(graph_.floats(firsts)) + 0.5) * pixel - 1;
    return (moves * pixel + across + along(kHeight) * pixel).build(graph_);
  }

  /// [N, H', W' * the kernel's width, C]: the taps of one row of one group's kernel.
  ValueId sample(ValueId image, ValueId grid, int64_t row) const {
    const auto row_of = [&](ValueId all, int64_t count) {
      const int64_t length = kernel_[1] * count;
      return graph_.add(ops::Reshape{},
                        {slice(graph_, all, kChannels, row * length, (row + 1) * length),
                         graph_.integers({0, 0, -1, count})});
    };
    const ValueId patches = graph_.add(ops::GridSample{}, {image, row_of(grid, 2)});
    if (!node_.has_input(kModulation)) return patches;
    return graph_.add(ops::Mul{}, {patches, row_of(per_tap(kModulation, "mask", 1), 1)});
  }

  OnnxNode& node_;
  Builder& graph_;
  SpatialAttributes spatial_;
  int64_t groups_;
  int64_t offset_groups_;
  Pair kernel_{};
};

/// (patches [N, C * taps, L], the image's sides, the kernel's sides). Each element is added to its
/// place in the padded image.
ValueId col2im(OnnxNode& node) {
  const std::array given{node.integers("dilations"), node.integers("strides"),
                         node.integers("pads")};
  Builder& graph = node.graph();
  const ValueId patches = node.input(0);
  const ValueId sides = with_fixed_length(graph, node.input(1));
  const ValueId kernel = node.input(2);
  or_refuse(expect_rank("input", graph.operand(patches), 3));
  or_refuse(expect_vector("image_shape", graph.operand(sides), dtype_set(DType::kInt64), kUnknown));
  const int64_t count = graph.shape(sides)[0];
  or_refuse(expect_between("the number of spatial axes", count, 1, 3));
  or_refuse(expect_vector("block_shape", graph.operand(kernel), dtype_set(DType::kInt64), count));
  const auto read = [&](int which, int64_t length, int64_t least) {
    const Ints values = given[which].value_or(Ints(length, least));
    if (std::ssize(values) != length) refuse("an attribute does not suit ", count, " spatial axes");
    for (const int64_t value : values)
      or_refuse(expect_between("an attribute", value, least, kMaxStep));
    return values;
  };
  const Ints dilations = read(0, count, 1);
  const Ints strides = read(1, count, 1);
  const Ints pads = read(2, 2 * count, 0);

  // The places have an axis for the taps along each side, and then one for the patches along each.
  Formula places(graph.integers({0}));
  std::vector<ValueId> padded;
  for (int64_t axis = 0; axis < count; ++axis) {
    const Formula taps(entry_of(graph, kernel, axis));
    const Formula side = Formula(entry_of(graph, sides, axis)) + (pads[axis] + pads[count + axis]);
    const Formula steps = (side - (taps - 1) * dilations[axis] - 1) / strides[axis] + 1;
    const auto counting = [&](const Formula& length, int64_t position) {
      const ValueId numbers = count_up(graph, node.build(length));
      return Formula(along_axis(graph, numbers, position, 2 * static_cast<int>(count)));
    };
    const Formula within = counting(taps, axis) * dilations[axis];
    places = places * side + within + counting(steps, count + axis) * strides[axis];
    padded.push_back(node.build(side));
  }
  const ValueId indices = graph.unsqueeze(flatten_from(graph, node.build(places), 0), {1});
  const ValueId batch = sizes_of(graph, patches, {0});
  const ValueId planes = reshape(
      graph, patches, join(graph, {batch, graph.integers({-1}), sizes_of(graph, indices, {0})}));
  const ValueId leading = sizes_of(graph, planes, {0, 1});
  const ValueId area = add_onnx(graph, "ReduceProd", {join(graph, padded)});
  const ValueId sums =
      graph.add(ops::ScatterNd{ops::Update::kAdd},
                {filled(graph, 0, join(graph, {area, leading}), graph.dtype(patches)), indices,
                 graph.transpose(planes, {2, 0, 1})});
  const ValueId whole =
      reshape(graph, graph.transpose(sums, {1, 2, 0}), join(graph, {leading, join(graph, padded)}));
  const ValueId starts = graph.integers({pads.begin(), pads.begin() + count});
  return graph.add(ops::Slice{axis_range(2, 2 + count)},
                   {whole, starts, graph.add(ops::Add{}, {starts, sides})});
}

}  // namespace

Lowerings deform_lowerings() {
  return {{"Col2Im", col2im, "One to three spatial axes."},
          {"DeformConv", [](OnnxNode& node) { return DeformableConv(node).lower(); },
           "Two spatial axes, and at most 4,096 offsets for each pixel."}};
}

}  // namespace lutra::compiler
