#include "compiler/lower/spatial.h"

namespace lutra::compiler {

SpatialAttributes::SpatialAttributes(OnnxNode& node) : node_(node) {
  const auto assign = [&](Pair Sliding::* member, const std::optional<PerAxis>& values) {
    if (!values) return;
    plane.*member = values->plane;
    (depth.*member)[0] = values->depth;
  };
  kernel = per_axis("kernel_shape", 1);
  assign(&Sliding::stride, per_axis("strides", 1));
  assign(&Sliding::dilation, per_axis("dilations", 1));
  const Ints pads = node.integers("pads").value_or(Ints());
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  if (!pads.empty()) {
    assign(&Sliding::pad_begin, convert("pads", {pads.begin(), middle}, 0));
    assign(&Sliding::pad_end, convert("pads", {middle, pads.end()}, 0));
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
  plane.padding = depth.padding = automatic.value_or(Padding::kExplicit);
  is_valid_mode = automatic == Padding::kExplicit;
}

std::optional<PerAxis> SpatialAttributes::per_axis(std::string_view name, int64_t neutral) {
  const std::optional<Ints> values = node_.integers(name);
  if (!values || values->empty()) return std::nullopt;
  return convert(name, *values, neutral);
}

PerAxis SpatialAttributes::convert(std::string_view name, Ints values, int64_t neutral) {
  if (values.empty() || values.size() > 3) {
    refuse("attribute '", name, "' has ", values.size(),
           " spatial axes; one to three are supported");
  }
  for (const int64_t value : values) {
    or_refuse(expect_between(join_text("attribute '", name, "'"), value, neutral, kMaxStep));
  }
  lengths_.emplace_back(name, std::ssize(values));
  values.insert(values.begin(), 3 - values.size(), neutral);
  return {values[0], {values[1], values[2]}};
}

ValueId SpatialAttributes::input() const {
  or_refuse(expect_between("the number of spatial axes", rank() - 2, 1, 3));
  for (const auto& [name, axes] : lengths_) {
    if (axes == rank() - 2) continue;
    refuse("attribute '", name, "' does not suit an input with ", rank() - 2, " spatial axes");
  }
  return node_.input(0);
}

ValueId SpatialAttributes::weight() const {
  const Operand weight = node_.graph().operand(node_.input(1));
  or_refuse(expect_rank("weight", weight, node_.graph().rank(input())));
  if (!kernel) return node_.input(1);
  const Shape given = sub_dims({kernel->depth, kernel->plane[0], kernel->plane[1]}, 5 - rank(), 3);
  const Shape actual = sub_dims(weight.shape, 2, rank());
  if (!may_equal(given, actual)) {
    refuse("attribute 'kernel_shape' is ", given, ", and the weight's is ", actual);
  }
  return node_.input(1);
}

ValueId add_for_each_plane(Builder& graph, const Op& op, ValueId volume,
                           std::vector<ValueId> weights) {
  weights.insert(weights.begin(), merge_axes(graph, volume, {0, 2}));
  const ValueId planes = graph.add(op, std::move(weights));
  return reshape(
      graph, planes,
      join(graph, {sizes_of(graph, volume, {0, 1}), sizes_of(graph, planes, {1, 2, 3})}));
}

}  // namespace lutra::compiler
