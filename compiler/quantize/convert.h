// Makes parts of a float graph int8, once its ranges are known.
#pragma once

#include "compiler/quantize/ranges.h"
#include "compiler/quantize/units.h"

namespace lutra::compiler::int8 {

struct Converted {
  Graph graph;
  /// The units that were asked for, but have no int8 form with these numbers.
  std::vector<const Unit*> declined;
};

/// The values whose ranges `convert` may need, for any choice among these units.
std::vector<ValueId> values_to_observe(const Method& method, std::span<const Unit* const> units);

Converted convert(const Graph& graph, std::span<const Unit* const> units, const Ranges& ranges);

}  // namespace lutra::compiler::int8
