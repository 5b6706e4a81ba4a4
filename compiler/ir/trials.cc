#include "compiler/ir/trials.h"

#include <cmath>
#include <numeric>

#include "compiler/ir/folding.h"
#include "compiler/ir/picture_axes.h"
#include "host/error.h"
#include "runtime/plan/schedule.h"

namespace lutra::compiler {

namespace {

/// A multiple of `unit` and of no other small prime, so that nothing divides it by luck.
int64_t trial_side(int64_t min, int64_t max, double share, int64_t unit) {
  constexpr int64_t kSpan = 1500;
  constexpr int64_t kSmallPrimes = int64_t{2} * 3 * 5 * 7;
  const auto room = static_cast<double>(std::min(max - min, kSpan));
  int64_t count = (min + static_cast<int64_t>(share * room)) / unit;
  while (count > 1 && std::gcd(count, kSmallPrimes) != 1) --count;
  return std::clamp(count * unit, min, max);
}

Shape trial_input(const Operand& input, const ShapeRange& range, int trial, int64_t unit) {
  constexpr double kShares[2][2] = {{0.67, 0.87}, {1, 0.6}};
  const Dims sides = side_axes_of(input).value_or(Dims());
  Shape shape = range.min;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t side = position_in(sides, axis);
    shape[axis] = side < sides.rank()
                      ? trial_side(range.min[axis], range.max[axis], kShares[trial][side], unit)
                      : std::clamp<int64_t>(2 + trial, range.min[axis], range.max[axis]);
  }
  return shape;
}

std::optional<Trials> try_unit(const Method& method, const MethodInput& picture, int64_t unit) {
  const Dims axes = side_axes_of(method.values[picture.value]).value_or(Dims());
  Trials trials{};
  for (const int trial : {0, 1}) {
    const std::vector inputs = map_list(method.inputs, [&](const MethodInput& input) {
      return trial_input(method.values[input.value], input.info.shapes[0], trial, unit);
    });
    std::optional<std::vector<Shape>> shapes = shapes_for(method, inputs);
    if (!shapes) return std::nullopt;
    for (const int side : {0, 1}) trials.sides[side][trial] = (*shapes)[picture.value][axes[side]];
    trials.shapes[trial] = *std::move(shapes);
  }
  return trials;
}

}  // namespace

std::optional<std::vector<Shape>> shapes_for(const Method& method, std::span<const Shape> inputs) {
  const ShapeArithmetic arithmetic = find_shape_arithmetic(method);
  std::vector<Operand> values = method.values;
  for (size_t at = 0; at < inputs.size(); ++at) values[method.inputs[at].value].shape = inputs[at];
  std::vector<std::vector<Buffer>> sizes;
  for (const Node& node : method.nodes) {
    const std::vector<Operand> operands = select_values(values, node.inputs);
    Result<std::vector<Operand>> results = node.op.infer(operands);
    if (!results) return std::nullopt;
    const bool has_data = node.op.def().reads_only_shapes ||
                          std::ranges::count(operands, nullptr, &Operand::data) == 0;
    const auto is_sized = [](const Operand& each) { return is_known(each.shape); };
    if (arithmetic.nodes[method.index_of(node)] && has_data && can_evaluate(node.op) &&
        std::ranges::all_of(operands, is_sized) && std::ranges::all_of(*results, is_sized)) {
      try {
        sizes.push_back(evaluate(node.op, operands, *results));
      } catch (const Refusal&) {
        return std::nullopt;
      }
    }
    for (size_t at = 0; at < results->size(); ++at) values[node.outputs[at]] = (*results)[at];
  }
  return map_list(values, &Operand::shape);
}

std::optional<Dims> side_axes_of(const Operand& input) {
  if (input.dtype == DType::kImage) return Dims{0, 1};
  Shape shape = input.shape;
  if (shape.rank() == 4) shape[kBatch] = 1;
  if (const std::optional<Dims> axes = picture_axes(shape)) return sub_dims(*axes, 0, 2);
  // Frames that are stacked along the channels, or features.
  return shape.rank() == 4 ? std::optional(Dims{2, 3}) : std::nullopt;
}

bool takes_large_picture(const Method& method) {
  constexpr double kLarge = 1 << 20;
  return std::ranges::any_of(method.inputs, [&](const MethodInput& input) {
    const std::optional<Dims> sides = side_axes_of(method.values[input.value]);
    return sides && std::ranges::any_of(input.info.shapes, [&](const ShapeRange& range) {
             return size_of(select_dims(range.max, *sides)) > kLarge;
           });
  });
}

std::optional<Trials> Trials::run(const Method& method, int64_t unit) {
  const auto picture = std::ranges::find_if(method.inputs, [&](const MethodInput& input) {
    return side_axes_of(method.values[input.value]).has_value();
  });
  if (picture == method.inputs.end()) return std::nullopt;
  for (const int64_t factor : {1, 2, 4, 8, 16, 32, 64, 128, 48, 56, 80, 96, 224}) {
    if (auto trials = try_unit(method, *picture, std::lcm(unit, factor))) return trials;
  }
  return std::nullopt;
}

std::optional<TrialShape> Trials::shape_of(ValueId value) const {
  TrialShape shape;
  for (int axis = 0; axis < shapes[0][value].rank(); ++axis) {
    shape.push_back({shapes[0][value][axis], shapes[1][value][axis]});
    if (std::ranges::min(shape.back()) < 1) return std::nullopt;
  }
  return shape;
}

std::optional<int> Trials::row_axis_of(const TrialShape& shape) const {
  constexpr double kMostStretch = 0.15;
  constexpr double kLeastScale = 1.0 / 128;
  std::optional<int> best;
  for (int axis = 0; axis + 1 < std::ssize(shape); ++axis) {
    const auto fits = [&](int trial) {
      const auto scale = [&](int side) {
        return static_cast<double>(shape[axis + side][trial]) /
               static_cast<double>(sides[side][trial]);
      };
      return scale(0) >= kLeastScale && std::abs(scale(0) / scale(1) - 1) <= kMostStretch;
    };
    if (fits(0) && fits(1) && (!best || shape[axis][0] >= shape[*best][0])) best = axis;
  }
  return best;
}

}  // namespace lutra::compiler
