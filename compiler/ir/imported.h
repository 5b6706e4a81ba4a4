// How importers hold the types that a program lacks.
#pragma once

#include "compiler/ir/builder.h"

namespace lutra::compiler {

/// The integers of four or sixteen bits, which are held in a wider dtype.
struct NarrowIntegers {
  std::string_view name;
  DType held;
  int32_t min;
  int32_t max;

  bool is_nibble() const { return max - min < 16; }
};

/// What a DynamicQuantizeLinear read, and what it found.
struct DynamicRange {
  ValueId floats;
  ValueId low;
  ValueId high;
  ValueId scale;
  ValueId zero;
};

/// A value of the model. Half precision is held, and computed, as float32.
struct Imported {
  ValueId value;
  bool is_half = false;
  std::optional<NarrowIntegers> narrow{};
  /// For integers: the same numbers as floats, if those come more cheaply than by a cast.
  std::optional<ValueId> as_floats{};
  std::optional<DynamicRange> dynamic{};
  /// The tensors of a sequence, which exists only while compiling. `value` is then its length.
  std::shared_ptr<const std::vector<Imported>> sequence{};
};

inline Imported widen(Builder& graph, ValueId value) {
  const bool is_half = graph.dtype(value) == DType::kFloat16;
  return {is_half ? graph.cast(value, DType::kFloat32) : value, is_half};
}

}  // namespace lutra::compiler
