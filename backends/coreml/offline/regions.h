// Shares a method's nodes out between Core ML and the CPU, and lowers Core ML's to MIL.
#pragma once

#include "backends/coreml/offline/mil.h"
#include "backends/coreml/payload.h"
#include "runtime/program/graph.h"

namespace lutra::coreml {

struct LoweredRegion {
  /// Ascending positions in the method.
  std::vector<size_t> nodes;
  mil::Function function;
  /// One for each of the region's. Those that have names are the function's.
  std::vector<PackageInput> inputs;
};

struct LoweredMethod {
  /// In running order.
  std::vector<LoweredRegion> regions;
  /// By node: why it is left to the CPU. Empty for the regions' nodes, for those that expand
  /// weights, and for arithmetic on sizes.
  std::vector<std::string> reasons;
};

LoweredMethod lower_method(const Method& stored, const Settings& settings);

}  // namespace lutra::coreml
