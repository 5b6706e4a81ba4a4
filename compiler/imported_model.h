// What an importer makes of a model's file.
#pragma once

#include <filesystem>
#include <set>

#include "compiler/ir/graph.h"

namespace lutra::compiler {

struct ImportedModel {
  Graph graph;
  int64_t node_count = 0;
  std::map<std::string, std::string> metadata;
  /// The files that hold the model's weights.
  std::set<std::filesystem::path> external_data;
  /// The custom operators, among those that the options name, which the graph uses.
  std::set<std::string> custom_operators;
};

}  // namespace lutra::compiler
