// Identifies what a node computes, so that equal work can be found in a hash table.
#pragma once

#include <span>
#include <string>

#include "runtime/program/graph.h"

namespace lutra::compiler {

inline std::string node_key(const Op& op, std::span<const ValueId> inputs) {
  std::string key(op.name());
  const auto append = [&key](const auto& list) {
    key += join_text(" ", list.size(), ":");
    key.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof list[0]);
  };
  append(inputs);
  for (const Attribute& attribute : op.attributes()) {
    key += attribute.name;
    append(attribute.ints);
    append(attribute.floats);
  }
  return key;
}

}  // namespace lutra::compiler
