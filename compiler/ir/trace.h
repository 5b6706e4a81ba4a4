// Looking back through a graph that is being built, to recognise what a value is.
#pragma once

#include <optional>

#include "compiler/ir/builder.h"

namespace lutra::compiler {

/// A value, and where some axes of interest lie in it. One that it lacks is kUnknown.
struct Traced {
  ValueId value;
  Dims axes;
};

/// Follows the axes back through transposes, squeezes and unsqueezes.
Traced skip_layout(const Builder& graph, Traced traced);

/// A copy of the node that makes `value`, if its operator is a T.
template <Operator T>
std::optional<Node> made_by(const Builder& graph, ValueId value) {
  const Node* node = graph.producer(value);
  return node != nullptr && is_any<T>(node->op) ? std::optional(*node) : std::nullopt;
}

/// A constant, or a compressed one: all that a layer needs to pack it ahead.
bool is_weight(const Builder& graph, ValueId value);

/// Whether a value follows from shapes and a few integers, and so is known while planning.
bool is_known_ahead(const Builder& graph, ValueId value);

/// The number in a float constant of one element.
std::optional<float> single_float(const Operand& operand);
/// Whether an operand is a float constant with no NaN or infinity.
bool is_finite_constant(const Operand& operand);
/// Whether `inner` is sure to broadcast against `outer` without enlarging it.
bool fits_within(const Shape& inner, const Shape& outer);

/// The three numbers of a float constant that is the same everywhere but along `channel_axis` of
/// the `rank` axes that it broadcasts against.
std::optional<Triple> per_channel(const Operand& constant, int64_t channel_axis, int rank);

}  // namespace lutra::compiler
