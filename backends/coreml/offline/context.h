// What the rule that lowers one node works with. A rule declines its node by refusing.
#pragma once

#include "backends/coreml/offline/values.h"
#include "host/error.h"

namespace lutra::mil {

/// The slice of one axis, as slice_by_index takes it.
struct Cut {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t step = 1;
  bool runs_out = true;
};

inline Dims plain_order(const Shape& of) { return axis_range(0, of.rank()); }

struct MilContext {
  Builder& build;
  Constants& constants;
  Values& values;
  /// The region's signs of a value that only the CPU can handle. Each is a float [1].
  std::vector<Id>& alarms;
  const Source& source;
  const Node& node;
  std::vector<Operand> operands;
  /// The shape of the node's result, and the type that it is computed in.
  Shape shape;
  Type type;

  bool is_constant(size_t position) const { return operands[position].data != nullptr; }
  bool is_half() const { return source.is_half(); }
  /// `role` names the inputs from `first` on.
  void expect_constants(size_t first, std::string_view role) const;

  Id input(size_t position, const Dims& order) const {
    return values.in_order(node.inputs[position], order);
  }
  /// An input, with its axes in their own order.
  Id plain(size_t position) const { return input(position, plain_order(operands[position].shape)); }
  /// An input, in whichever order of axes needs no transpose.
  Held held(size_t position) const;
  /// An input with the result's rank, as broadcasting would give it.
  Id broadcast(size_t position, const Dims& order) const;

  /// The order of axes of the first input that is as large as the result, to spare it a transpose.
  Dims broadcast_order() const;

  // These two have the type that floats are computed in.
  Literal number(double value) const { return mil::number(value, source.real); }
  Id constant(std::span<const float> elements, const Shape& of) const {
    return build.add_constant(reals(elements, of, source.real));
  }

  /// An operation whose result has the node's type.
  Id add(std::string_view operation, const Shape& result, Arguments arguments) const {
    return build.add(operation, type, result, std::move(arguments));
  }
  /// An operation on `x` that keeps its type and its shape.
  Id map(std::string_view operation, Id x, Arguments others = {}) const;
  /// An operation whose result has the node's shape.
  Held result(std::string_view operation, const Dims& order, Arguments arguments) const {
    return {add(operation, select_dims(shape, order), std::move(arguments)), order};
  }
  /// An operation on two variables that broadcast.
  Id combine(std::string_view operation, Id x, Id y) const;
  /// A comparison, which gives booleans in the shape of `x`.
  Id test(std::string_view relation, Id x, Argument y) const;
  Id select(Id condition, Id a, Id b) const;
  Id matmul(Id x, Id y, bool transposes_y, const Shape& result) const;
  Id reduce(std::string_view operation, Id x, const Dims& axes) const;
  // A gather's indices lie in range. Listed ones have the shape `arrangement`.
  Id gather(Id x, int64_t axis, Id indices) const;
  Id gather(Id x, int64_t axis, std::span<const int64_t> indices, const Shape& arrangement) const;
  /// Adds what a gather needs from iOS 17 on.
  Arguments unvalidated(Arguments arguments) const;
  /// `cuts` and `result` are by the value's own axes.
  Id slice(const Held& x, std::span<const Cut> cuts, const Shape& result) const;

  /// Has the CPU compute any run in which one of these booleans is true.
  void alarm_where(Id condition) const;
  /// Core ML's integers have 32 bits. This raises the alarm well before these floats outgrow them.
  void alarm_unless_integer(Id floats) const;
};

struct MilRule {
  const OpDef* op;
  Held (*lower)(const MilContext& ctx);
  /// The types that the node's tensors may have.
  DTypeSet types;
};

template <class T, Held (*Lower)(const MilContext&, const T&)>
constexpr MilRule rule(DTypeSet types = kFloat32Only) {
  return {&kOpDef<T>, [](const MilContext& ctx) { return Lower(ctx, ctx.node.op.get<T>()); },
          types};
}

std::span<const MilRule> attention_rules();
std::span<const MilRule> elementwise_rules();
std::span<const MilRule> indexing_rules();
std::span<const MilRule> int8_rules();
std::span<const MilRule> layer_rules();
std::span<const MilRule> logic_rules();
std::span<const MilRule> movement_rules();
std::span<const MilRule> picture_rules();
std::span<const MilRule> resize_rules();
std::span<const MilRule> statistics_rules();

}  // namespace lutra::mil
