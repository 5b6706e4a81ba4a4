#include "compiler/passes/pixel_ops.h"

#include "compiler/ir/formula.h"
#include "compiler/ir/reshaping.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/reduce.h"

namespace lutra::compiler {

namespace {

constexpr Dims kBothSides{kHeight, kWidth};

TrialShape with_rank(TrialShape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), kUnitSize);
  return shape;
}

int64_t first_count(const TrialShape& shape) {
  int64_t count = 1;
  for (const TrialSize& size : shape) count *= size[0];
  return count;
}

/// Spreads an input over the axes of a result that it broadcasts to.
std::optional<Spread> spread_for(Builder& graph, const Viewed& input, const TrialShape& result,
                                 Dims kept) {
  for (int axis = 0; axis < std::ssize(result); ++axis) {
    if (result[axis] != kUnitSize && !contains(kept, axis)) kept.push_back(axis);
  }
  const auto view =
      input.view ? input.view->reshaped(with_rank(input.shape, result.size())) : std::nullopt;
  return view ? view->spread(graph, kept) : std::nullopt;
}

/// The picture behind an input, if that already has these parts in this order.
std::optional<ValueId> already_arranged(Builder& graph, const Viewed& input,
                                        const TrialShape& parts, const Dims& channels,
                                        const Dims& order) {
  const auto view = input.view ? input.view->reshaped(parts) : std::nullopt;
  const std::optional<Spread> own = view ? view->spread(graph, channels) : std::nullopt;
  const auto agrees = [](const Dims& found, int64_t wanted) {
    return found == Dims{wanted} || (found.rank() == 0 && wanted == kBatch);
  };
  return own && std::ranges::equal(own->axes, order, agrees) ? std::optional(own->value)
                                                             : std::nullopt;
}

/// Arranges an input as `leader` is, so that the two broadcast as they did in the model.
std::optional<ValueId> arrange_like(Builder& graph, const Viewed& input, const Spread& leader) {
  if (input.rank() == 0) return input.value;
  const TrialShape shape = with_rank(input.shape, leader.axes.size());
  const int added = static_cast<int>(shape.size()) - input.rank();
  // Each of these has an entry for each of the leader's axes, in the model's order.
  Dims order;
  TrialShape parts;
  std::vector<ValueId> sizes;
  Dims channels;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    for (const int64_t part : leader.axes[axis]) {
      if (part >= Spread::kFirstChannel) channels.push_back(order.rank());
      order.push_back(part);
      if (axis < added || graph.shape(input.value)[axis - added] == 1) {
        parts.push_back(kUnitSize);
        sizes.push_back(graph.integers({1}));
      } else if (leader.has_channels_at(axis)) {
        parts.push_back(shape[axis]);
        sizes.push_back(input.view ? input.view->size_of(graph, axis - added)
                                   : sizes_of(graph, input.value, {axis - added}));
      } else {
        const int64_t fixed = graph.shape(leader.value)[part];
        parts.push_back(part < Spread::kFirstChannel ? leader.sizes[part]
                                                     : TrialSize{fixed, fixed});
        sizes.push_back(sizes_of(graph, leader.value, {part}));
      }
    }
  }
  if (first_count(parts) != first_count(shape)) return std::nullopt;
  if (const auto same = already_arranged(graph, input, parts, channels, order)) return same;
  const int rank =
      std::max<int>(graph.rank(leader.value), static_cast<int>(std::ranges::max(order)) + 1);
  const Dims absent = other_axes(order, rank);
  sizes.push_back(graph.integers(std::vector<int64_t>(absent.rank(), 1)));
  return graph.transpose(reshape(graph, input.value, join(graph, sizes)),
                         inverse_permutation(join_dims({order, absent})));
}

Viewed finished(Builder& graph, const Spread& spread, const TrialShape& shape) {
  const bool has_pixels = !contains(select_dims(graph.shape(spread.value), kBothSides), 1);
  return {spread.gather(graph), shape, has_pixels ? PixelView::of(graph, spread) : std::nullopt};
}

/// The same operator, on the axes of the picture that make up its own.
std::optional<Op> moved_to(const Op& op, const Spread& spread, const Dims& mixed) {
  const bool reduces = is_any<ops::ReduceSum, ops::ReduceMean, ops::ReduceMin, ops::ReduceMax>(op);
  Dims parts;
  for (const int64_t axis : mixed) {
    if (!reduces && !spread.has_channels_at(axis)) return std::nullopt;
    parts = join_dims({parts, spread.axes[axis]});
  }
  if (reduces) {
    std::vector<Attribute> attributes = op.every_attribute();
    attributes[0].ints.assign(parts.begin(), parts.end());
    return or_refuse(op.def().decode(attributes));
  }
  if (op.def().permute_axes == nullptr) return op;
  Dims new_axis;
  for (const Dims& own : spread.axes) new_axis.push_back(own.rank() > 0 ? own[0] : 0);
  return op.with_permuted_axes(new_axis);
}

Viewed with_last_axes_swapped(Builder& graph, Viewed x) {
  const int last = x.rank() - 1;
  const Dims order = join_dims({axis_range(0, last - 1), {last, last - 1}});
  std::swap(x.shape[last - 1], x.shape[last]);
  return {graph.transpose(x.value, order), x.shape,
          x.view ? std::optional(x.view->transposed(order)) : std::nullopt};
}

/// Regroups [..., M, pixels] as [N, H, W, G, M].
std::optional<ValueId> in_groups(Builder& graph, const Viewed& x) {
  const std::optional<Spread> whole = x.view ? x.view->spread(graph) : std::nullopt;
  if (!whole) return std::nullopt;
  const TrialSize batch = whole->sizes[kBatch];
  const int64_t groups = first_count({x.shape.begin(), x.shape.end() - 2}) / batch[0];
  if (groups == 0) return std::nullopt;
  const auto view =
      x.view->reshaped({batch, {groups, groups}, x.shape[x.rank() - 2], x.shape.back()});
  const std::optional<Spread> spread = view ? view->spread(graph, {1, 2}) : std::nullopt;
  const bool fits = spread && spread->has_channels_at(1) && spread->has_channels_at(2) &&
                    spread->axes[3] == kBothSides;
  return fits ? std::optional(spread->value) : std::nullopt;
}

/// [..., M, pixels] times the transpose of [..., K, pixels].
MaybeViewed sum_over_pixels(Builder& graph, const Viewed& a, const Viewed& b,
                            const TrialShape& result) {
  if (!a.view ||
      !std::equal(a.shape.begin(), a.shape.end() - 2, b.shape.begin(), b.shape.end() - 2))
    return std::nullopt;
  const std::optional<ValueId> left = in_groups(graph, a);
  const std::optional<ValueId> right = in_groups(graph, b);
  if (!left || !right ||
      !may_equal(sub_dims(graph.shape(*left), 0, 4), sub_dims(graph.shape(*right), 0, 4)))
    return std::nullopt;
  const ValueId product = graph.add(ops::PixelMatMul{}, {*left, *right});
  std::vector<ValueId> sizes;
  for (int axis = 0; axis + 1 < a.rank(); ++axis) sizes.push_back(a.view->size_of(graph, axis));
  sizes.push_back(sizes_of(graph, product, {3}));
  return Viewed{reshape(graph, product, join(graph, sizes)), result};
}

/// The transpose that moves a picture's rows and columns behind its first `count` axes of channels.
Dims pixels_after(int count, int rank) {
  return join_dims({{kBatch},
                    axis_range(Spread::kFirstChannel, Spread::kFirstChannel + count),
                    kBothSides,
                    axis_range(Spread::kFirstChannel + count, rank)});
}

/// [..., pixels, K] times [..., K, M].
MaybeViewed mix_channels(Builder& graph, const Viewed& x, const Viewed& matrix,
                         const TrialShape& result) {
  const int last = static_cast<int>(result.size()) - 1;
  const std::optional<Spread> spread = spread_for(graph, x, result, {last});
  if (!spread || spread->axes[last - 1] != kBothSides || !spread->has_channels_at(last))
    return std::nullopt;
  const int rank = graph.rank(spread->value);
  if (rank == Shape::kMaxRank) return std::nullopt;
  Spread wanted = *spread;
  wanted.axes[last - 1] = {rank - 1};
  wanted.axes[last] = {rank};
  const std::optional<ValueId> right = arrange_like(graph, matrix, wanted);
  if (!right) return std::nullopt;
  const int groups = rank - 1 - Spread::kFirstChannel;
  const Dims order = pixels_after(groups, rank);
  const ValueId left = graph.transpose(spread->value, order);
  const ValueId product = graph.add(
      ops::MatMul{}, {left, graph.unsqueeze(graph.squeeze(*right, kBothSides), {1 + groups})});
  return finished(graph, spread->holding(graph.transpose(product, inverse_permutation(order))),
                  result);
}

MaybeViewed attend_to_channels(Builder& graph, const ops::Attention& op,
                               std::span<const Viewed> inputs) {
  if (inputs.size() > 3 || op.zeroes_nan) return std::nullopt;
  const Viewed keys = op.transposed_keys ? with_last_axes_swapped(graph, inputs[1]) : inputs[1];
  TrialShape scores = inputs[0].shape;
  scores.back() = keys.shape[keys.rank() - 2];
  MaybeViewed weights = sum_over_pixels(graph, inputs[0], keys, scores);
  if (!weights) return std::nullopt;
  weights->value =
      Formula(ops::Softmax{weights->rank() - 1}, {Formula(weights->value) * op.scale}).build(graph);
  return multiply_pixels(graph, *weights, inputs[2]);
}

/// Each leading axis picks a table of its own.
MaybeViewed look_up_in_rows(Builder& graph, const Viewed& table, const Viewed& indices) {
  const int last = indices.rank() - 1;
  if (!std::equal(table.shape.begin(), table.shape.end() - 1, indices.shape.begin()))
    return std::nullopt;
  const std::optional<Spread> spread = spread_for(graph, indices, indices.shape, {});
  if (!spread || spread->axes[last] != kBothSides || graph.rank(spread->value) == Shape::kMaxRank)
    return std::nullopt;
  const int rank = graph.rank(spread->value);
  Spread wanted = *spread;
  wanted.axes[last] = {rank};
  const std::optional<ValueId> tables = arrange_like(graph, table, wanted);
  if (!tables) return std::nullopt;
  const Dims order = pixels_after(rank - Spread::kFirstChannel, rank);
  const ValueId positions = graph.unsqueeze(graph.transpose(spread->value, order), {rank});
  const ValueId found =
      graph.add(ops::GatherNd{rank - 2}, {graph.squeeze(*tables, kBothSides), positions});
  return finished(graph, spread->holding(graph.transpose(found, inverse_permutation(order))),
                  indices.shape);
}

}  // namespace

MaybeViewed map_pixels(Builder& graph, const Op& op, std::span<const Viewed> inputs,
                       size_t data_inputs, const TrialShape& result, const Dims& mixed) {
  const std::span data = inputs.first(data_inputs);
  const Viewed& leader = *std::ranges::max_element(data, {}, [](const Viewed& input) {
    return input.hides_pixels() ? first_count(input.shape) : 0;
  });
  const std::optional<Spread> spread = spread_for(graph, leader, result, mixed);
  const std::optional<Op> moved = spread ? moved_to(op, *spread, mixed) : std::nullopt;
  if (!moved) return std::nullopt;
  std::vector<ValueId> operands = map_list(inputs, &Viewed::value);
  for (size_t position = 0; position < data.size(); ++position) {
    const auto arranged =
        &data[position] == &leader ? spread->value : arrange_like(graph, data[position], *spread);
    if (!arranged) return std::nullopt;
    operands[position] = *arranged;
  }
  return finished(graph, spread->holding(graph.add(*moved, operands)), result);
}

MaybeViewed multiply_pixels(Builder& graph, const Viewed& a, const Viewed& b) {
  const int rank = std::max(a.rank(), b.rank());
  TrialShape result = with_rank(a.shape, rank);
  std::ranges::transform(result, with_rank(b.shape, rank), result.begin(), std::ranges::max);
  result[rank - 2] = a.shape[a.rank() - 2];
  result[rank - 1] = b.shape.back();
  if (a.hides_pixels() && b.hides_pixels()) {
    if (MaybeViewed sum = sum_over_pixels(graph, a, with_last_axes_swapped(graph, b), result))
      return sum;
  } else if (a.hides_pixels()) {
    if (MaybeViewed mixed = mix_channels(graph, a, b, result)) return mixed;
  } else {
    TrialShape swapped = result;
    std::swap(swapped[rank - 2], swapped[rank - 1]);
    const Viewed left = with_last_axes_swapped(graph, b);
    if (const MaybeViewed mixed =
            mix_channels(graph, left, with_last_axes_swapped(graph, a), swapped))
      return with_last_axes_swapped(graph, *mixed);
  }
  return map_pixels(graph, ops::MatMul{}, std::array{a, b}, 2, result, {rank - 2, rank - 1});
}

MaybeViewed attend_pixels(Builder& graph, const Op& op, std::span<const Viewed> inputs,
                          const TrialShape& result) {
  const auto rank = std::ssize(result);
  if (auto windows = map_pixels(graph, op, inputs, inputs.size(), result, {rank - 2, rank - 1}))
    return windows;
  return attend_to_channels(graph, op.get<ops::Attention>(), inputs);
}

MaybeViewed look_up_pixels(Builder& graph, const Op& op, const Viewed& table, const Viewed& indices,
                           const TrialShape& result) {
  if (!indices.hides_pixels()) return std::nullopt;
  if (const auto* elements = op.as<ops::GatherElements>())
    return elements->axis == indices.rank() - 1 ? look_up_in_rows(graph, table, indices)
                                                : std::nullopt;
  std::optional<Spread> spread = spread_for(graph, indices, indices.shape, {});
  if (!spread || op.get<ops::Gather>().axis != 0 ||
      graph.rank(spread->value) + table.rank() - 1 > Shape::kMaxRank)
    return std::nullopt;
  for (int axis = 1; axis < table.rank(); ++axis)
    spread->axes.push_back({graph.rank(spread->value) + axis - 1});
  return finished(graph, spread->holding(graph.add(op, {table.value, spread->value})), result);
}

}  // namespace lutra::compiler
