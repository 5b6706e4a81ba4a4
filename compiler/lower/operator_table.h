// The tables of operators that docs/operators.md shows.
#pragma once

#include <map>
#include <string>

#include "runtime/core/error.h"

namespace lutra::compiler {

/// A Markdown table with a row for each family's operators that share their limits.
std::string table_of_operators(const auto& families) {
  std::string table = "| Operators | Limits |\n|---|---|\n";
  for (const auto family : families) {
    std::map<std::string_view, std::string> rows;
    for (const auto& lowering : family())
      rows[lowering.limits] += join_text("`", lowering.name, "` ");
    for (const auto& [limits, names] : rows) {
      table += join_text("| ", names, "| ", limits, limits.empty() ? "|\n" : " |\n");
    }
  }
  return table;
}

/// ONNX's operators.
std::string operator_table();

}  // namespace lutra::compiler
