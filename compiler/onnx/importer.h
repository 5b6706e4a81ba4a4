// Reads an ONNX model into a graph of Lutra's operators.
#pragma once

#include <filesystem>

#include "compiler/ir/graph.h"
#include "compiler/options.h"

namespace lutra::compiler {

/// A refusal lists every node that cannot be imported, not just the first.
Graph import_onnx(const std::filesystem::path& path, const Options& options);

}  // namespace lutra::compiler
