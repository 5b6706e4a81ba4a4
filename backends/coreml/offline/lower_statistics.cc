// Norms, softmax and reductions.
#include "backends/coreml/offline/site.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/reduce.h"

namespace lutra::mil {

namespace {

/// One that half precision would round to zero could no longer guard a division.
Literal epsilon_of(const Site& site, float epsilon) {
  constexpr float kSmallestHalf = 0x1p-24F;
  const bool vanishes =
      site.source.real == Type::kFloat16 && epsilon > 0 && epsilon < kSmallestHalf;
  return site.number(vanishes ? kSmallestHalf : epsilon);
}

/// Gives each channel its group's mean. Only the means are reshaped, so the image's size may be
/// open.
Id group_mean(const Site& site, Id image, int64_t group_size) {
  const Id means = site.reduce("reduce_mean", image, {2, 3});
  const Shape shape = site.build[means].shape;
  const Shape grouped{shape[0], shape[1] / group_size, group_size};
  const Id mean = site.reduce("reduce_mean", site.reshape(means, grouped), {2});
  return site.reshape(
      site.add("tile", grouped, {{"x", mean}, {"reps", integers(Dims{1, 1, group_size})}}), shape);
}

Held group_norm(const Site& site, const ops::InstanceNorm& op) {
  const Id x = site.input(0, kPlanar);
  const Id centred = site.map("sub", x, {{"y", group_mean(site, x, op.group_size)}});
  const Id variance = group_mean(site, site.map("square", centred), op.group_size);
  const Id factor = site.map("rsqrt", variance, {{"epsilon", epsilon_of(site, op.epsilon)}});
  const Id normalized = site.map("mul", centred, {{"y", factor}});
  const Id scaled = site.map("mul", normalized, {{"y", site.broadcast(1, kPlanar)}});
  return {site.map("add", scaled, {{"y", site.broadcast(2, kPlanar)}}), kPlanar};
}

Held instance_norm(const Site& site, const ops::InstanceNorm& op) {
  site.expect_constants(1, "scales and biases");
  if (!is_known(site.shape[kChannels])) refuse("its number of channels is open");
  if (op.group_size > 1) return group_norm(site, op);
  return site.result("instance_norm", kPlanar,
                     {{"x", site.input(0, kPlanar)},
                      {"gamma", site.plain(1)},
                      {"beta", site.plain(2)},
                      {"epsilon", epsilon_of(site, op.epsilon)}});
}

Held layer_norm(const Site& site, const ops::LayerNorm& op) {
  site.expect_constants(1, "scales and biases");
  const int rank = site.shape.rank();
  Arguments arguments{{"x", site.plain(0)},
                      {"axes", integers(axis_range(rank - site.operands[1].shape.rank(), rank))},
                      {"gamma", site.plain(1)},
                      {"epsilon", epsilon_of(site, op.epsilon)}};
  if (site.operands.size() > 2) arguments.emplace_back("beta", site.plain(2));
  return site.result("layer_norm", Site::plain_order(site.shape), std::move(arguments));
}

Held softmax(const Site& site, const ops::Softmax& op) {
  const auto [x, order] = site.held(0);
  const int64_t axis = position_in(order, op.axis);
  if (!op.log) return {site.map("softmax", x, {{"axis", integer(axis)}}), order};
  const Id lowered = site.map("sub", x, {{"y", site.reduce("reduce_max", x, {axis})}});
  return {site.map("sub", lowered, {{"y", site.reduce("reduce_log_sum_exp", lowered, {axis})}}),
          order};
}

template <class T>
Held reduction(const Site& site, const T& op) {
  const auto [x, order] = site.held(0);
  Dims axes;
  for (const int64_t axis : op.axes) axes.push_back(position_in(order, axis));
  std::ranges::sort(axes);
  return {axes.rank() == 0 ? x : site.reduce(T::kName, x, axes), order};
}

constexpr Rule kStatisticsRules[] = {
    rule<ops::InstanceNorm, instance_norm>(), rule<ops::LayerNorm, layer_norm>(),
    rule<ops::ReduceMax, reduction>(),        rule<ops::ReduceMean, reduction>(),
    rule<ops::ReduceMin, reduction>(),        rule<ops::ReduceProd, reduction>(),
    rule<ops::ReduceSum, reduction>(),        rule<ops::Softmax, softmax>(),
};

}  // namespace

std::span<const Rule> statistics_rules() { return kStatisticsRules; }

}  // namespace lutra::mil
