#include "compiler/passes/pixel_view.h"

#include <deque>
#include <ranges>

#include "compiler/ir/formula.h"
#include "compiler/ir/reshaping.h"
#include "compiler/ir/trace.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

constexpr int kPictureAxes = Spread::kFirstChannel;
/// No model has larger windows. A larger digit divides the picture into a fixed count of parts.
constexpr int64_t kLargestBlock = 64;

std::optional<TrialSize> exact_quotient(const TrialSize& a, const TrialSize& b) {
  if (a[0] % b[0] != 0 || a[1] % b[1] != 0) return std::nullopt;
  return TrialSize{a[0] / b[0], a[1] / b[1]};
}

Shape channels_of(const Builder& graph, ValueId picture) {
  return sub_dims(graph.shape(picture), kPictureAxes, graph.rank(picture));
}

/// Regroups a picture's channels. Its other sizes stay, with no arithmetic on them.
ValueId with_channels(Builder& graph, ValueId picture, const Shape& channels) {
  const Entries kept(kPictureAxes, 0);
  if (const std::optional<Node> earlier = made_by<ops::Reshape>(graph, picture);
      earlier && !earlier->op.get<ops::Reshape>().literal_zero &&
      std::ranges::equal(graph.entries(earlier->inputs[1]) | std::views::take(kPictureAxes),
                         kept)) {
    picture = earlier->inputs[0];
  }
  if (channels_of(graph, picture) == channels) return picture;
  const Shape shape = join_dims({filled_dims(kPictureAxes, 0), channels});
  return graph.add(ops::Reshape{}, {picture, graph.integers({shape.begin(), shape.end()})});
}

ValueId with_flat_channels(Builder& graph, ValueId picture) {
  return with_channels(graph, picture, {channels_of(graph, picture).element_count()});
}

}  // namespace

std::optional<PixelView> PixelView::of(Builder& graph, ValueId value, const TrialShape& shape,
                                       int rows) {
  const int rank = graph.rank(value);
  const bool has_batch = rows > 0 && (rank > 3 || !is_known(graph.shape(value)[0]));
  const Dims leading = has_batch ? Dims{0, rows, rows + 1} : Dims{rows, rows + 1};
  const Dims order = join_dims({leading, other_axes(leading, rank)});
  const int added = has_batch ? 0 : 1;
  if (rank + added > Shape::kMaxRank) return std::nullopt;
  Spread spread{graph.unsqueeze(graph.transpose(value, order), axis_range(0, added)),
                {has_batch ? shape[0] : kUnitSize, shape[rows], shape[rows + 1]},
                {}};
  for (const int64_t position : inverse_permutation(order))
    spread.axes.push_back({position + added});
  return of(graph, spread);
}

std::optional<PixelView> PixelView::of(const Builder& graph, const Spread& spread) {
  const Layout layout =
      Layout::dense(join_dims({filled_dims(kPictureAxes, 1), channels_of(graph, spread.value)}));
  if (!is_known(layout.shape) || contains(layout.shape, 0)) return std::nullopt;
  PixelView view(spread.value, spread.sizes);
  for (const Dims& parts : spread.axes) {
    Factors& factors = view.axes_.emplace_back();
    for (const int64_t part : parts) {
      if (graph.shape(spread.value)[part] == 1) continue;
      factors.push_back(
          part < kPictureAxes
              ? Factor{static_cast<ImageAxis>(part), 1, spread.sizes[part], true}
              : Factor{kChannels, layout.strides[part], {layout.shape[part], layout.shape[part]}});
    }
  }
  // An open size that was one in both trials would be lost in the next reshape.
  const auto is_unit = [](const Factor& factor) { return factor.size == kUnitSize; };
  return std::ranges::any_of(view.axes_ | std::views::join, is_unit) ? std::nullopt
                                                                     : std::optional(view);
}

PixelView::Factors PixelView::inner_factors(ImageAxis axis) const {
  Factors found;
  for (const Factor& factor : axes_ | std::views::join) {
    if (factor.axis == axis && !factor.is_outer) found.push_back(factor);
  }
  return found;
}

bool PixelView::is_upright() const {
  const auto has_only = [](const Factors& factors, ImageAxis axis) {
    return factors.size() == 1 && factors[0].axis == axis && factors[0].is_outer;
  };
  return std::ranges::adjacent_find(axes_, [&](const Factors& rows, const Factors& cols) {
           return has_only(rows, kHeight) && has_only(cols, kWidth);
         }) != axes_.end();
}

PixelView PixelView::transposed(const Dims& order) const {
  PixelView result(base_, sizes_);
  for (const int64_t axis : order) result.axes_.push_back(axes_[axis]);
  return result;
}

std::optional<PixelView> PixelView::reshaped(const TrialShape& shape) const {
  std::deque<Factor> digits;
  for (const Factor& factor : axes_ | std::views::join) {
    if (digits.empty() || factor.is_outer || digits.back().axis != factor.axis ||
        digits.back().stride != factor.stride * factor.size[0]) {
      digits.push_back(factor);
      continue;
    }
    digits.back().stride = factor.stride;
    for (int64_t& size : digits.back().size) size *= factor.size[0];
  }
  PixelView result(base_, sizes_);
  for (TrialSize left : shape) {
    Factors& factors = result.axes_.emplace_back();
    while (left != kUnitSize) {
      if (digits.empty()) return std::nullopt;
      Factor& next = digits.front();
      if (const std::optional<TrialSize> rest = exact_quotient(left, next.size)) {
        factors.push_back(next);
        digits.pop_front();
        left = *rest;
        continue;
      }
      const std::optional<TrialSize> inner = exact_quotient(next.size, left);
      if (!inner || (*inner)[0] != (*inner)[1] || next.axis == kBatch) return std::nullopt;
      factors.push_back(
          {next.axis, next.stride * (*inner)[0], std::exchange(left, kUnitSize), next.is_outer});
      next = {next.axis, next.stride, *inner};
    }
  }
  return digits.empty() ? std::optional(result) : std::nullopt;
}

std::optional<ValueId> PixelView::with_channels_in(Builder& graph, const Factors& order) const {
  Factors runs;
  for (const Factor& factor : order) {
    if (runs.empty() || runs.back().stride != factor.stride * factor.size[0]) {
      runs.push_back(factor);
    } else {
      runs.back() = {kChannels, factor.stride, {runs.back().size[0] * factor.size[0]}};
    }
  }
  if (runs.size() < 2) return base_;
  if (kPictureAxes + runs.size() > Shape::kMaxRank) return std::nullopt;
  Shape stored = filled_dims(std::ssize(runs), 1);
  Dims axes = axis_range(0, kPictureAxes);
  for (const Factor& run : runs) {
    const auto position =
        std::ranges::count_if(runs, [&](const Factor& other) { return other.stride > run.stride; });
    stored[position] = run.size[0];
    axes.push_back(kPictureAxes + position);
  }
  return graph.transpose(with_channels(graph, base_, stored), axes);
}

bool PixelView::merge_blocks(Builder& graph) {
  if (!inner_factors(kHeight).empty() || !inner_factors(kWidth).empty()) return false;
  PixelView merged = *this;
  std::array<std::optional<Factor>, 2> within;
  for (Factors& factors : merged.axes_) {
    for (size_t at = 0; at + 1 < factors.size(); ++at) {
      const ImageAxis axis = factors[at].axis;
      if ((axis != kHeight && axis != kWidth) || factors[at + 1].axis != kChannels) continue;
      within[axis - kHeight] = factors[at + 1];
      for (int64_t& size : factors[at].size) size *= factors[at + 1].size[0];
      merged.sizes_[axis] = factors[at].size;
      factors.erase(factors.begin() + static_cast<ptrdiff_t>(at) + 1);
    }
  }
  const auto& [row, col] = within;
  if (!row || !col || row->size != col->size || row->size[0] > kLargestBlock) return false;

  Factors others = merged.inner_factors(kChannels);
  std::ranges::sort(others, std::greater(), &Factor::stride);
  const ops::DepthToSpace op{row->size[0], col->stride == 1};
  Factors order = others;
  order.insert(op.channel_major ? order.end() : order.begin(), {*row, *col});
  const std::optional<ValueId> arranged = with_channels_in(graph, order);
  if (!arranged) return false;
  merged.base_ = graph.add(op, {with_flat_channels(graph, *arranged)});
  for (Factor& factor : merged.axes_ | std::views::join) {
    if (factor.axis != kChannels) continue;
    const int64_t stride = std::exchange(factor.stride, 1);
    for (const Factor& other : others) factor.stride *= other.stride < stride ? other.size[0] : 1;
  }
  *this = std::move(merged);
  return true;
}

bool PixelView::split_blocks(Builder& graph) {
  const Factors rows = inner_factors(kHeight);
  const Factors cols = inner_factors(kWidth);
  if (rows.empty() && cols.empty()) return true;
  if (rows.size() != 1 || cols.size() != 1 || rows[0].size != cols[0].size ||
      rows[0].size[0] > kLargestBlock)
    return false;
  const int64_t block = rows[0].size[0];
  const int64_t channels = channels_of(graph, base_).element_count();
  auto factors = axes_ | std::views::join;
  const bool channel_major =
      std::ranges::find(factors, false, &Factor::is_outer)->axis == kChannels;
  base_ = graph.add(ops::SpaceToDepth{block, channel_major}, {with_flat_channels(graph, base_)});
  for (Factor& factor : factors) {
    if (factor.is_outer) {
      factor.stride = 1;
      sizes_[factor.axis] = factor.size;
    } else if (factor.axis == kChannels) {
      factor.stride *= channel_major ? block * block : 1;
    } else {
      factor = {kChannels, (factor.axis == kHeight ? block : 1) * (channel_major ? 1 : channels),
                factor.size};
    }
  }
  return true;
}

ValueId PixelView::size_of(Builder& graph, int64_t axis) const {
  Dims open;
  int64_t times = 1;
  int64_t over = 1;
  for (const Factor& factor : axes_[axis]) {
    if (factor.is_outer) open.push_back(factor.axis);
    (factor.is_outer ? over : times) *= factor.is_outer ? factor.stride : factor.size[0];
  }
  if (open.rank() == 0) return graph.integers({times});
  Formula size(count_elements(graph, base_, open));
  if (times != 1) size = size * times;
  return (over != 1 ? size / over : size).build(graph);
}

std::optional<Spread> PixelView::spread(Builder& graph, const Dims& kept) const {
  PixelView view = *this;
  if (!view.split_blocks(graph)) return std::nullopt;
  Spread result{0, view.sizes_, {}};
  Shape channels;
  const auto add_channels = [&] {
    result.axes.back().push_back(kPictureAxes + channels.rank());
    channels.push_back(1);
  };
  for (const Factors& factors : view.axes_) {
    result.axes.emplace_back();
    if (factors.empty() && contains(kept, std::ssize(result.axes) - 1)) add_channels();
    for (size_t at = 0; at < factors.size(); ++at) {
      if (factors[at].axis != kChannels) {
        result.axes.back().push_back(factors[at].axis);
        continue;
      }
      if (at == 0 || factors[at - 1].axis != kChannels) add_channels();
      channels[channels.rank() - 1] *= factors[at].size[0];
    }
    if (kPictureAxes + channels.rank() > Shape::kMaxRank) return std::nullopt;
  }
  const std::optional<ValueId> arranged =
      view.with_channels_in(graph, view.inner_factors(kChannels));
  if (!arranged) return std::nullopt;
  result.value = with_channels(graph, *arranged, channels);
  return result;
}

ValueId Spread::gather(Builder& graph) const {
  Dims order;
  Dims units;
  for (const Dims& parts : axes) {
    if (parts.rank() == 0) units.push_back(&parts - axes.data());
    order = join_dims({order, parts});
  }
  const Dims dropped = other_axes(order, graph.rank(value));
  const ValueId ordered = graph.squeeze(graph.transpose(value, join_dims({dropped, order})),
                                        axis_range(0, dropped.rank()));
  if (order.rank() + units.rank() == std::ssize(axes)) return graph.unsqueeze(ordered, units);
  const auto size = [&](const Dims& parts) {
    return parts.rank() == 0 ? graph.integers({1}) : count_elements(graph, value, parts);
  };
  return reshape(graph, ordered, join(graph, map_list(axes, size)));
}

}  // namespace lutra::compiler
