// The whole compiler: import, optimise, write.
#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/options.h"

namespace lutra::compiler {

/// Every pass, in order.
Graph optimize(const Graph& graph);

/// The bytes of a .lutra file. Throws a Refusal that names the file.
std::vector<std::byte> compile_onnx(const std::filesystem::path& model,
                                    const Options& options = {});

}  // namespace lutra::compiler
