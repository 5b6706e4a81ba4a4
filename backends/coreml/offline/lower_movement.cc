// Operators that move elements without changing them.
#include "backends/coreml/offline/context.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/shape.h"

namespace lutra::mil {

namespace {

Held transpose(const MilContext& ctx, const ops::Transpose& op) {
  Held x = ctx.held(0);
  for (int64_t& axis : x.order) axis = position_in(op.axes, axis);
  return x;
}

/// If `fine` only splits the axes of `coarse`, the order of its axes that matches `order`.
std::optional<Dims> refined_order(const Shape& coarse, const Dims& order, const Shape& fine) {
  if (coarse.rank() == 0 || !is_known(coarse) || !is_known(fine)) return std::nullopt;
  Dims places;
  for (int64_t axis = 0, rest = coarse[0]; const int64_t size : fine) {
    while (rest == 1 && size > 1) rest = coarse[++axis];
    if (rest % size != 0) return std::nullopt;
    rest /= size;
    places.push_back(position_in(order, axis));
  }
  Dims refined = plain_order(fine);
  std::ranges::sort(refined, {}, [&](int64_t axis) { return std::pair(places[axis], axis); });
  return refined;
}

Held reshape(const MilContext& ctx, const ops::Reshape& /*op*/) {
  const Held x = ctx.held(0);
  const Shape& input = ctx.operands[0].shape;
  const auto in_order = [&](Id source, const Dims& order) {
    return Held{ctx.build.reshape(source, select_dims(ctx.shape, order)), order};
  };
  // Windows and pixel shuffles split axes, reorder them and join them. Keeping the order of axes on
  // the way in, and giving an image's on the way out, leaves one transpose of three.
  if (ctx.shape.rank() >= kMaxRank) {
    if (const auto order = refined_order(input, x.order, ctx.shape)) return in_order(x.id, *order);
  } else if (input.rank() >= kMaxRank && ctx.source.is_image[ctx.node.outputs[0]]) {
    if (const auto order = refined_order(ctx.shape, kPlanar, input)) {
      return in_order(ctx.input(0, *order), kPlanar);
    }
  }
  Dims longer;
  for (const int64_t axis : x.order) {
    if (input[axis] != 1) longer.push_back(axis);
  }
  // Moving axes of one element moves no data.
  return in_order(std::ranges::is_sorted(longer) ? x.id : ctx.plain(0), plain_order(ctx.shape));
}

Held squeeze(const MilContext& ctx, const ops::Squeeze& op) {
  const Held x = ctx.held(0);
  if (op.axes.rank() == 0) return x;
  const Dims kept = other_axes(op.axes, x.order.rank());
  Dims axes;
  Dims order;
  for (int place = 0; place < x.order.rank(); ++place) {
    contains(op.axes, x.order[place]) ? axes.push_back(place)
                                      : order.push_back(position_in(kept, x.order[place]));
  }
  return ctx.result("squeeze", order, {{"x", x.id}, {"axes", integers(axes)}});
}

Held unsqueeze(const MilContext& ctx, const ops::Unsqueeze& op) {
  const Held x = ctx.held(0);
  if (op.axes.rank() == 0) return x;
  // The new axes take their own places, and the others fill the rest as they are held.
  const Dims old_axes = other_axes(op.axes, ctx.shape.rank());
  Dims order = plain_order(ctx.shape);
  for (int place = 0; place < old_axes.rank(); ++place)
    order[old_axes[place]] = old_axes[x.order[place]];
  return ctx.result("expand_dims", order,
                    {{"x", x.id}, {"axes", integers(other_axes(old_axes, order.rank()))}});
}

Held concat(const MilContext& ctx, const ops::Concat& op) {
  size_t first = 0;
  while (first + 1 < ctx.operands.size() && ctx.is_constant(first)) ++first;
  const Dims order = ctx.held(first).order;
  std::vector<Id> parts;
  parts.reserve(ctx.operands.size());
  for (size_t position = 0; position < ctx.operands.size(); ++position) {
    parts.push_back(ctx.input(position, order));
  }
  return ctx.result("concat", order,
                    {{"values", parts},
                     {"axis", integer(position_in(order, op.axis))},
                     {"interleave", flag(false)}});
}

Cut cut_of(const MilContext& ctx, int entry, int64_t axis) {
  const int64_t size = ctx.operands[0].shape[axis];
  const auto read = [&](size_t position) {
    return std::clamp<int64_t>(index_at(ctx.operands[position], entry), -INT32_MAX, INT32_MAX);
  };
  const int64_t step = ctx.operands.size() > 3 ? read(3) : 1;
  if (!is_known(size)) {
    if (step < 0) refuse("it steps backwards along an open size");
    const bool runs_out = read(2) == INT32_MAX;
    return {read(1), runs_out ? 0 : read(2), step, runs_out};
  }
  const int64_t begin = std::clamp<int64_t>(read(1) + (read(1) < 0 ? size : 0), 0, size - 1);
  const int64_t end = begin + (ctx.shape[axis] - 1) * step + (step > 0 ? 1 : -1);
  return {begin, std::max<int64_t>(end, 0), step, end < 0};
}

Held slice(const MilContext& ctx, const ops::Slice& op) {
  ctx.expect_constants(1, "bounds");
  const Held x = ctx.held(0);
  std::vector<Cut> cuts(x.order.rank());
  for (int entry = 0; entry < op.axes.rank(); ++entry) {
    cuts[op.axes[entry]] = cut_of(ctx, entry, op.axes[entry]);
  }
  return {ctx.slice(x, cuts, ctx.shape), x.order};
}

Held expand(const MilContext& ctx, const ops::Expand& /*op*/) {
  ctx.expect_constants(1, "sizes");
  const Dims order = plain_order(ctx.shape);
  Id x = ctx.broadcast(0, order);
  if (ctx.build[x].shape.rank() == 0) x = ctx.build.reshape(x, filled_dims(order.rank(), 1));
  Dims repeats;
  for (const int64_t axis : order) {
    const int64_t size = ctx.build[x].shape[axis];
    if (!is_known(size) && size != ctx.shape[axis]) refuse("it may repeat an open size");
    repeats.push_back(size == 1 ? ctx.shape[axis] : 1);
  }
  return ctx.result("tile", order, {{"x", x}, {"reps", integers(repeats)}});
}

Held pad(const MilContext& ctx, const ops::Pad& op) {
  ctx.expect_constants(1, "amounts");
  if (op.mode == ops::PadMode::kWrap) refuse("it has no padding that wraps");
  const int rank = ctx.shape.rank();
  std::vector<Pair> amounts(rank);
  for (int entry = 0; entry < op.axes.rank(); ++entry) {
    const Pair sides{index_at(ctx.operands[1], entry),
                     index_at(ctx.operands[1], op.axes.rank() + entry)};
    const int64_t size = ctx.operands[0].shape[op.axes[entry]];
    if (std::ranges::min(sides) < 0) refuse("it has no negative padding");
    if (op.mode != ops::PadMode::kConstant && is_known(size) && std::ranges::max(sides) >= size) {
      refuse("the padding is as wide as the input");
    }
    amounts[op.axes[entry]] = sides;
  }
  Dims order = ctx.held(0).order;
  if (op.mode != ops::PadMode::kConstant) {
    // Core ML reflects and repeats only along the last two axes.
    const auto is_plain = [&](int64_t axis) { return amounts[axis] == Pair{}; };
    if (rank - std::ranges::count_if(order, is_plain) > 2) refuse("it pads more than two axes");
    if (!std::all_of(order.begin(), order.begin() + std::max(rank - 2, 0), is_plain)) {
      std::ranges::sort(order, {}, [&](int64_t axis) { return std::pair(!is_plain(axis), axis); });
    }
  }
  std::vector<int64_t> flat;
  for (const int64_t axis : order)
    flat.insert(flat.end(), amounts[axis].begin(), amounts[axis].end());
  constexpr std::string_view kModes[] = {"constant", "reflect", "replicate"};
  const Id fill = ctx.operands.size() > 2 ? ctx.constants.add(ctx.node.inputs[2], {})
                                          : ctx.build.add_constant(number(0, ctx.type));
  return ctx.result("pad", order,
                    {{"x", ctx.input(0, order)},
                     {"pad", integers(flat)},
                     {"mode", text(kModes[static_cast<int>(op.mode)])},
                     {"constant_val", fill}});
}

Held depth_to_space(const MilContext& ctx, const ops::DepthToSpace& op) {
  if (op.block == 1) return ctx.held(0);
  return ctx.result(op.channel_major ? "pixel_shuffle" : "depth_to_space", kPlanar,
                    {{"x", ctx.input(0, kPlanar)},
                     {op.channel_major ? "upscale_factor" : "block_size", integer(op.block)}});
}

Held space_to_depth(const MilContext& ctx, const ops::SpaceToDepth& op) {
  if (op.block == 1) return ctx.held(0);
  Held blocks = ctx.result("space_to_depth", kPlanar,
                           {{"x", ctx.input(0, kPlanar)}, {"block_size", integer(op.block)}});
  if (!op.channel_major) return blocks;
  const int64_t channels = ctx.operands[0].shape[kChannels];
  if (!is_known(channels)) refuse("its channels are open");
  std::vector<int64_t> sources;
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t within = 0; within < op.block * op.block; ++within)
      sources.push_back(within * channels + channel);
  }
  blocks.id = ctx.gather(blocks.id, 1, sources, {ctx.shape[kChannels]});
  return blocks;
}

/// Core ML pads and shuffles only floats.
constexpr DTypeSet kHeldAsFloats = coreml::kValueTypes & ~kIndexTypes;

constexpr MilRule kMovementRules[] = {
    rule<ops::Concat, concat>(coreml::kValueTypes),
    rule<ops::DepthToSpace, depth_to_space>(kHeldAsFloats),
    rule<ops::Expand, expand>(coreml::kValueTypes),
    rule<ops::Pad, pad>(kHeldAsFloats),
    rule<ops::Reshape, reshape>(coreml::kValueTypes),
    rule<ops::Slice, slice>(coreml::kValueTypes),
    rule<ops::SpaceToDepth, space_to_depth>(kHeldAsFloats),
    rule<ops::Squeeze, squeeze>(coreml::kValueTypes),
    rule<ops::Transpose, transpose>(coreml::kValueTypes),
    rule<ops::Unsqueeze, unsqueeze>(coreml::kValueTypes),
};

}  // namespace

std::span<const MilRule> movement_rules() { return kMovementRules; }

}  // namespace lutra::mil
