// Changing shapes, whether their sizes are known now or only when a method is prepared.
#pragma once

#include "compiler/ir/builder.h"

namespace lutra::compiler {

/// The sizes of some axes, as an int64 vector. It is a constant if they are known.
ValueId sizes_of(Builder& graph, ValueId value, const Dims& axes);
ValueId shape_of(Builder& graph, ValueId value);
/// The product of some axes' sizes, as a vector of one element.
ValueId count_elements(Builder& graph, ValueId value, const Dims& axes);
ValueId join(Builder& graph, std::vector<ValueId> vectors);

/// A vector of sizes whose length is fixed, if slices of open vectors are all that leaves it open.
/// A run then fails where such a slice comes out short.
ValueId with_fixed_length(Builder& graph, ValueId sizes);

/// Keeps what is known of the result, even where some of `shape` is not.
ValueId reshape(Builder& graph, ValueId value, ValueId shape, bool literal_zero = true);
/// `value` in the shape of `model`.
ValueId reshape_like(Builder& graph, ValueId value, ValueId model);
/// Joins some axes into one. If there are none, it adds one of size one.
ValueId merge_axes(Builder& graph, ValueId value, Range axes);
/// Joins all axes from `axis` on.
ValueId flatten_from(Builder& graph, ValueId value, int64_t axis);
/// A tensor of one element, as a vector or as a scalar.
ValueId as_vector(Builder& graph, ValueId value);
ValueId as_scalar(Builder& graph, ValueId value);
/// Turns a vector so that it broadcasts along one of `rank` axes.
ValueId along_axis(Builder& graph, ValueId vector, int64_t axis, int rank);

/// A float tensor of one number.
ValueId filled(Builder& graph, float number, ValueId shape, DType dtype = DType::kFloat32);
/// 0, 1, 2 and so on, as int64. `count` is a vector of one element.
ValueId count_up(Builder& graph, ValueId count);
/// The positions along one axis of `value`, shaped to broadcast against it.
ValueId positions_along(Builder& graph, ValueId value, int64_t axis);

/// One entry of a vector, as a vector.
ValueId entry_of(Builder& graph, ValueId vector, int64_t position);
/// Slices one axis by Python's rules, and keeps the axis.
ValueId slice(Builder& graph, ValueId value, int64_t axis, int64_t start, int64_t end,
              int64_t step = 1);
/// Takes one position along an axis, and drops the axis.
ValueId pick(Builder& graph, ValueId value, int64_t axis, int64_t position);

}  // namespace lutra::compiler
