// Turns graphs into the bytes of a .lutra file. docs/format.md describes them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compiler/emit/weight_file.h"
#include "compiler/ir/graph.h"
#include "runtime/program/program_data.h"

namespace lutra::compiler {

/// Each graph becomes a method. Equal constants are stored once, even across methods.
/// The same arguments always give the same bytes. All but the smallest constants go to `separate`,
/// if that is given.
std::vector<std::byte> write_program(std::span<const Graph> graphs, const Metadata& metadata = {},
                                     WeightFile* separate = nullptr);

}  // namespace lutra::compiler
