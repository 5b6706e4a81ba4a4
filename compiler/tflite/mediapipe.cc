// MediaPipe's custom layers. Their options are C structs of 32-bit numbers.
#include "compiler/tflite/node.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/pool.h"

namespace lutra::compiler::tflite {

namespace {

template <class Fields>
Fields read_struct(const Node& node) {
  const std::vector<uint8_t> bytes = node.custom_options();
  if (bytes.size() < sizeof(Fields))
    refuse("its options have ", bytes.size(), " bytes, expected at least ", sizeof(Fields));
  Fields fields{};
  std::memcpy(&fields, bytes.data(), sizeof fields);
  return fields;
}

struct StrideFields {
  /// 1 is SAME, and 2 is VALID.
  int32_t padding;
  int32_t stride_x;
  int32_t stride_y;

  Sliding sliding() const {
    or_refuse(expect_between("its kind of padding", padding, 1, 2));
    return sliding_of(padding == 1 ? fb::Padding::SAME : fb::Padding::VALID, {stride_y, stride_x});
  }
};

struct PoolFields {
  StrideFields strides;
  int32_t width;
  int32_t height;
  int32_t activation;

  ops::Pool2d window() const {
    constexpr int64_t kMaxSide = 16;
    for (const int64_t side : {height, width})
      or_refuse(expect_between("a window's side", side, 1, kMaxSide));
    return {strides.sliding(), {height, width}};
  }
};

/// (image, weight, bias). No input gives the result's size, so an odd one shows only in the file's
/// example.
ValueId transposed_conv(const Node& node) {
  const Sliding sliding = read_struct<StrideFields>(node).sliding();
  Builder& graph = node.graph();
  for (const int position : {0, 1})
    or_refuse(expect_rank("an input", graph.operand(node.stored(position)), 4));
  const Formula sides(sizes_of(graph, node.stored(0), {kHeight, kWidth}));
  const Formula stride(graph.integers({sliding.stride.begin(), sliding.stride.end()}));
  const Formula taps(sizes_of(graph, node.stored(1), {kHeight, kWidth}));
  ValueId size = node.build(sliding.padding == Padding::kExplicit ? (sides - 1) * stride + taps
                                                                  : sides * stride);
  const Shape example = shape_of(node.output_tensor(0));
  if (example.rank() == 4 && graph.shape(node.stored(0)) == shape_of(node.input_tensor(0)))
    size = graph.integers({example[kHeight], example[kWidth]});
  return add_transposed_conv(node, {0, 1, 2}, sliding, size);
}

/// An index is a float: the winning tap's number within its window, plus a tenth.
Lowered max_pool_with_indices(const Node& node) {
  const auto fields = read_struct<PoolFields>(node);
  const ops::Pool2d window = fields.window();
  or_refuse(expect_between("its activation", fields.activation, 0, INT8_MAX));
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const ValueId largest = graph.add(ops::MaxPool2d{window}, {x});
  const Shape sides = sub_dims(graph.shape(x), kHeight, kChannels);
  if (!is_known(sides)) refuse("the input's height and width must be fixed");
  const auto [rows, cols] = window.geometry({1, sides[0], sides[1], 1});
  const Ints pads{rows.pad_begin, cols.pad_begin, rows.pad_end, cols.pad_end};
  const ValueId padded = pads == Ints(4)
                             ? x
                             : graph.add(ops::Pad{{kHeight, kWidth}},
                                         {x, graph.integers(pads), graph.scalar(-INFINITY)});
  // Going back from the last tap lets the first of equals win.
  const auto index_of = [&](int64_t tap) {
    return Formula(graph.scalar(static_cast<float>(tap) + 0.1F));
  };
  int64_t tap = rows.taps * cols.taps - 1;
  ValueId indices =
      graph.add(ops::Expand{}, {node.build(index_of(tap)), compiler::shape_of(graph, largest)});
  while (--tap >= 0) {
    const int64_t row = tap / cols.taps;
    const int64_t col = tap % cols.taps;
    const Formula own(graph.add(ops::Slice{{kHeight, kWidth}},
                                {padded, graph.integers({row, col}),
                                 graph.integers({row + (rows.output - 1) * rows.stride + 1,
                                                 col + (cols.output - 1) * cols.stride + 1}),
                                 graph.integers({rows.stride, cols.stride})}));
    indices = node.build(select(equal(own, Formula(largest)), index_of(tap), Formula(indices)));
  }
  return {node.activate(largest, static_cast<fb::Activation>(fields.activation)), indices};
}

/// (image, indices).
ValueId max_unpool(const Node& node) {
  const ops::Pool2d window = read_struct<PoolFields>(node).window();
  if (window.kernel != window.sliding.stride) refuse("its stride must be its window's size");
  Builder& graph = node.graph();
  for (const int position : {0, 1})
    or_refuse(expect_rank("an input", graph.operand(node.stored(position)), 4));
  // The result is [N, H, the window's H, W, the window's W, C].
  const auto spread = [&](int position) {
    return Formula(graph.unsqueeze(node.input(position), {2, 4}));
  };
  const Formula x = spread(0);
  const Formula chosen(ops::Floor{}, {spread(1)});
  const ValueId numbers = count_up(graph, graph.integers({window.kernel[0] * window.kernel[1]}));
  const Formula taps(reshape(graph, graph.cast(numbers, DType::kFloat32),
                             graph.integers({window.kernel[0], 1, window.kernel[1], 1})));
  const ValueId blocks = node.build(select(equal(chosen, taps), x, 0));
  return merge_axes(graph, merge_axes(graph, blocks, {3, 5}), {1, 3});
}

}  // namespace

Lowerings mediapipe_lowerings() {
  return {
      {"Convolution2DTransposeBias", transposed_conv},
      {"MaxPoolingWithArgmax2D", max_pool_with_indices, "A fixed height and width."},
      {"MaxUnpooling2D", max_unpool, "A stride that is the window's size."},
  };
}

}  // namespace lutra::compiler::tflite
