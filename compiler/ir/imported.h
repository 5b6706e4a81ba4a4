// How importers hold half precision.
#pragma once

#include "compiler/ir/builder.h"

namespace lutra::compiler {

/// A value of the model. Half precision is held, and computed, as float32.
struct Imported {
  ValueId value;
  bool is_half = false;
};

inline Imported widen(Builder& graph, ValueId value) {
  const bool is_half = graph.dtype(value) == DType::kFloat16;
  return {is_half ? graph.cast(value, DType::kFloat32) : value, is_half};
}

}  // namespace lutra::compiler
