// A program's graph in Graphviz's language.
#pragma once

#include <span>
#include <string>

#include "runtime/program/graph.h"

namespace lutra::tools {

/// Each method is a cluster. Constants are listed in the nodes that read them.
std::string to_dot(std::span<const Method> methods);

}  // namespace lutra::tools
