// Imports ONNX's pooling operators.
#include "runtime/ops/pool.h"

#include "compiler/lower/spatial.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/sizes.h"

namespace lutra::compiler {

namespace {

class Pooling {
 public:
  explicit Pooling(OnnxNode& node)
      : graph_(node.graph()),
        spatial_(node),
        kernel_(OnnxNode::required("kernel_shape", spatial_.kernel)),
        // VALID keeps only whole windows, whatever the rounding.
        ceil_mode_(node.flag("ceil_mode") && !spatial_.is_valid_mode) {}

  ValueId input() const { return spatial_.input(); }

  /// `x` has the input's shape. A volume is pooled across its planes, and then along its depth.
  template <class PoolOp>
  ValueId apply(PoolOp op, ValueId x) const {
    static_cast<ops::Pool2d&>(op) = {spatial_.plane, kernel_.plane, ceil_mode_};
    if (!spatial_.is_volume()) return spatial_.restore(graph_.add(op, {to_nhwc(graph_, x)}));
    const ValueId planes = add_for_each_plane(graph_, op, to_channels_last(graph_, x));
    static_cast<ops::Pool2d&>(op) = {spatial_.depth, {kernel_.depth, 1}, ceil_mode_};
    const ValueId pooled = graph_.add(op, {merge_axes(graph_, planes, {2, 4})});
    const ValueId shape =
        join(graph_, {sizes_of(graph_, pooled, {0, 1}), sizes_of(graph_, planes, {2, 3, 4})});
    return to_channels_first(graph_, reshape(graph_, pooled, shape));
  }

 private:
  Builder& graph_;
  SpatialAttributes spatial_;
  PerAxis kernel_;
  bool ceil_mode_;
};

/// Converts positions in a plane of `x` to positions in all of it.
ValueId index_whole(Builder& graph, ValueId x, Formula index, bool column_major) {
  const int rank = graph.rank(x);
  const Formula area(count_elements(graph, x, axis_range(2, rank)));
  if (column_major) {
    const Formula width(sizes_of(graph, x, {rank - 1}));
    const Formula row = index / width;
    index = (index - row * width) * (area / width) + row;
  }
  const Formula image(positions_along(graph, x, 0));
  const Formula channel(positions_along(graph, x, 1));
  return (index + (image * Formula(sizes_of(graph, x, {1})) + channel) * area).build(graph);
}

Lowered max_pool(OnnxNode& node) {
  const bool column_major = node.flag("storage_order");
  const Pooling pooling(node);
  Builder& graph = node.graph();
  const DType dtype = graph.dtype(pooling.input());
  const ValueId x = bytes_to_floats(graph, pooling.input());
  const ValueId largest = floats_to_bytes(graph, pooling.apply(ops::MaxPool2d{}, x), dtype);
  if (node.output_count() < 2 || graph.rank(x) == 5) return largest;
  const Formula indices(pooling.apply(ops::MaxPoolIndices2d{}, x));
  return {largest, index_whole(graph, x, indices, column_major)};
}

ValueId max_unpool(OnnxNode& node) {
  const SpatialAttributes spatial(node);
  const Pair kernel = OnnxNode::required("kernel_shape", spatial.kernel).plane;
  const Sliding& sliding = spatial.plane;
  if (sliding.dilation != Sliding().dilation || sliding.padding != Padding::kExplicit) {
    refuse("attributes 'dilations' and 'auto_pad' are not supported");
  }
  Builder& graph = node.graph();
  const ValueId x = spatial.input();
  const int rank = graph.rank(x);
  or_refuse(expect_between("the number of spatial axes", rank - 2, 1, 2));
  std::vector sizes{sizes_of(graph, x, {0, 1})};
  for (int axis = 2; axis < rank; ++axis) {
    const int which = axis + 2 - rank;
    const int64_t last = kernel[which] - sliding.pad_begin[which] - sliding.pad_end[which];
    sizes.push_back(
        node.build((Formula(sizes_of(graph, x, {axis})) - 1) * sliding.stride[which] + last));
  }
  ValueId shape = join(graph, sizes);
  if (node.has_input(2)) {
    const ValueId given = with_fixed_length(graph, node.input(2));
    or_refuse(expect_vector("output_shape", graph.operand(given), dtype_set(DType::kInt64), rank));
    // Indices count within the given shape in PyTorch, and within the usual one in ONNX's
    // reference. With a shape that is an input of the model, there is no telling which is meant.
    if (!graph.is_constant(given) && graph.producer(given) == nullptr) {
      const Formula change(ops::ReduceMax{{{0}}}, {abs(Formula(given) - Formula(shape))});
      graph.add(ops::Require{}, {node.build(equal(change, 0))});
    }
    shape = given;
  }
  const ValueId zeros = filled(graph, 0, shape, graph.dtype(x));
  const ValueId flat = graph.add(
      ops::ScatterElements{}, {flatten_from(graph, zeros, 0), flatten_from(graph, node.input(1), 0),
                               flatten_from(graph, x, 0)});
  return reshape_like(graph, flat, zeros);
}

ValueId average_pool(OnnxNode& node) {
  const ops::AvgPool2d op{{}, node.flag("count_include_pad")};
  const Pooling pooling(node);
  return pooling.apply(op, pooling.input());
}

double read_exponent(OnnxNode& node) {
  const int64_t p = node.integer("p").value_or(2);
  or_refuse(expect_between("attribute 'p'", p, 1, kMaxStep));
  return static_cast<double>(p);
}

ValueId lp_pool(OnnxNode& node) {
  const double p = read_exponent(node);
  const Pooling pooling(node);
  const ValueId powers = node.build(pow(abs(Formula(pooling.input())), p));
  return node.build(pow(Formula(pooling.apply(ops::AvgPool2d{{}, false, true}, powers)), 1 / p));
}

Dims spatial_axes(OnnxNode& node) { return axis_range(2, node.graph().rank(node.input(0))); }

template <class ReduceOp>
ValueId global_pool(OnnxNode& node) {
  return node.apply(ReduceOp{{spatial_axes(node)}});
}

ValueId global_lp_pool(OnnxNode& node) {
  const double p = read_exponent(node);
  return node.build(
      pow({ops::ReduceSum{{spatial_axes(node)}}, {pow(abs(node.term(0)), p)}}, 1 / p));
}

}  // namespace

ValueId sum_pool(OnnxNode& node) {
  const Pooling pooling(node);
  return pooling.apply(ops::AvgPool2d{{}, false, true}, pooling.input());
}

Lowerings pool_lowerings() {
  constexpr std::string_view kAxes = "One to three spatial axes.";
  return {
      {"AveragePool", average_pool, kAxes},
      {"GlobalAveragePool", global_pool<ops::ReduceMean>},
      {"GlobalLpPool", global_lp_pool},
      {"GlobalMaxPool", global_pool<ops::ReduceMax>},
      {"LpPool", lp_pool, kAxes},
      {"MaxPool", max_pool,
       "One to three spatial axes. Indices for one or two, on the reference kernel."},
      {"MaxUnpool", max_unpool, "One or two spatial axes. Reference kernel."},
  };
}

}  // namespace lutra::compiler
