#include "compiler/passes/unflatten.h"

#include "compiler/ir/formula.h"
#include "compiler/ir/reshaping.h"
#include "compiler/passes/pixel_ops.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/sizes.h"

namespace lutra::compiler {

namespace {

/// The axes along which an operator that can change layout mixes elements.
Dims listed_axes(const Op& op) {
  for (const Attribute& attribute : op.every_attribute()) {
    if (attribute.name == "axis" || attribute.name == "axes") return Dims(attribute.ints);
  }
  return {};
}

class Unflattener {
 public:
  Unflattener(const Graph& graph, Trials trials)
      : source_(graph.method),
        builder_(graph),
        trials_(std::move(trials)),
        views_(source_.values.size()),
        expanded_from_(views_.size()) {}

  std::optional<Graph> run() && {
    for (const Node& node : source_.nodes) {
      // The copy stays only if some reader cannot use the view.
      builder_.copy(node);
      in_node(node, [&] { follow(node); });
    }
    if (returns_ == 0) return std::nullopt;
    builder_.tally("pixels unflattened", returns_);
    return std::move(builder_).finish_as(source_);
  }

 private:
  MaybeViewed viewed(ValueId value) {
    std::optional<TrialShape> shape = trials_.shape_of(value);
    if (!shape) return std::nullopt;
    const std::optional<int> rows = trials_.row_axis_of(*shape);
    if (!views_[value] && rows && source_.values[value].dtype != DType::kImage &&
        source_.values[value].data == nullptr)
      views_[value] = PixelView::of(builder_, builder_[value], *shape, *rows);
    return Viewed{builder_[value], *std::move(shape), views_[value]};
  }

  bool hides_pixels(ValueId value) const { return views_[value] && !views_[value]->is_plain(); }

  void follow(const Node& node) {
    const Op& op = node.op;
    const ValueId output = node.outputs[0];
    const std::optional<TrialShape> result = trials_.shape_of(output);
    if (!result || node.outputs.size() > 1) return;
    if (is_any<ops::Expand>(op)) expanded_from_[output] = node.inputs[0];
    if (is_any<ops::Transpose, ops::Reshape, ops::Squeeze, ops::Unsqueeze>(op))
      return rearrange(node, *result);
    if (std::ranges::none_of(node.inputs, std::bind_front(&Unflattener::hides_pixels, this)))
      return;
    if (const auto* shape = op.as<ops::ShapeOf>()) {
      builder_[output] = sizes_in(*views_[node.inputs[0]], shape->axes);
    } else if (const MaybeViewed computed = compute(node, *result)) {
      builder_[output] = computed->value;
      views_[output] = computed->view;
      if (!computed->view) ++returns_;
    }
  }

  ValueId sizes_in(const PixelView& view, const Dims& axes) {
    return join(builder_, map_list(std::span(axes.begin(), axes.end()),
                                   [&](int64_t axis) { return view.size_of(builder_, axis); }));
  }

  void rearrange(const Node& node, const TrialShape& result) {
    const MaybeViewed input = viewed(node.inputs[0]);
    if (!input || !input->view) return;
    const auto* transpose = node.op.as<ops::Transpose>();
    std::optional<PixelView>& view = views_[node.outputs[0]];
    view = transpose != nullptr ? input->view->transposed(transpose->axes)
                                : input->view->reshaped(result);
    if (!view) return;
    const bool has_merged = view->merge_blocks(builder_);
    if (!has_merged && !input->hides_pixels() && view->is_plain()) return;
    if (is_any<ops::Reshape>(node.op)) check_sizes(node, *view);
    const std::optional<Spread> spread = view->is_upright() ? view->spread(builder_) : std::nullopt;
    if (!spread) return;
    builder_[node.outputs[0]] = spread->gather(builder_);
    view = PixelView::of(builder_, *spread);
    ++returns_;
  }

  /// Trials are no proof, so the program checks that a computed shape is the one that they showed.
  void check_sizes(const Node& reshape, const PixelView& view) {
    const ValueId given = builder_[reshape.inputs[1]];
    if (builder_.is_constant(given)) return;
    const Formula sizes = cast(Formula(given), DType::kInt64);
    const Formula expected(sizes_in(view, axis_range(0, view.rank())));
    const Formula error(ops::ReduceMax{{{0}}}, {select(0 < sizes, abs(sizes - expected), 0)});
    builder_.name_nodes(reshape.name + " keeps the picture's rows");
    Formula(ops::Require{}, {equal(error, 0)}).build(builder_);
    builder_.name_nodes(reshape.name);
  }

  /// An elementwise operator broadcasts anyway, so it needs no `expand` to another input's shape.
  ValueId without_expansion(const Node& node, ValueId input, const TrialShape& result) const {
    const auto is_whole = [&](ValueId other) {
      return hides_pixels(other) && trials_.shape_of(other) == result;
    };
    return node.op.def().broadcasts && std::ranges::any_of(node.inputs, is_whole)
               ? expanded_from_[input].value_or(input)
               : input;
  }

  MaybeViewed compute(const Node& node, const TrialShape& result) {
    const Op& op = node.op;
    std::vector<Viewed> inputs;
    for (const ValueId input : node.inputs) {
      MaybeViewed each = viewed(without_expansion(node, input, result));
      if (!each) return std::nullopt;
      inputs.push_back(*std::move(each));
    }
    if (is_any<ops::MatMul>(op)) return multiply_pixels(builder_, inputs[0], inputs[1]);
    if (is_any<ops::Attention>(op)) return attend_pixels(builder_, op, inputs, result);
    if (is_any<ops::Gather, ops::GatherElements>(op))
      return look_up_pixels(builder_, op, inputs[0], inputs[1], result);
    const bool takes_all = op.def().broadcasts || is_any<ops::Concat>(op);
    if (!takes_all && !inputs[0].hides_pixels()) return std::nullopt;
    const auto rank = std::ssize(result);
    Dims mixed = listed_axes(op);
    if (is_any<ops::Linear, ops::LayerNorm>(op)) {
      mixed = axis_range(rank - (is_any<ops::Linear>(op) ? 1 : inputs[1].rank()), rank);
    } else if (op.def().permute_axes == nullptr) {
      return std::nullopt;
    }
    return map_pixels(builder_, op, inputs, takes_all ? inputs.size() : 1, result, mixed);
  }

  const Method& source_;
  Rebuilder builder_;
  Trials trials_;
  // Both vectors are indexed by the source's ValueId.
  std::vector<std::optional<PixelView>> views_;
  std::vector<std::optional<ValueId>> expanded_from_;
  /// How many views have become a picture again, or a sum over one.
  int returns_ = 0;
};

}  // namespace

std::optional<Graph> unflatten_pixels(const Graph& graph) {
  const Method& method = graph.method;
  const auto reshapes = [](const Node& node) { return is_any<ops::Reshape>(node.op); };
  if (!takes_large_picture(method) || std::ranges::none_of(method.nodes, reshapes))
    return std::nullopt;
  std::optional<Trials> trials = Trials::run(method);
  return trials ? Unflattener(graph, *std::move(trials)).run() : std::nullopt;
}

}  // namespace lutra::compiler
