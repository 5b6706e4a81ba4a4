// Reads an ONNX model into a graph of Lutra's operators.
#pragma once

#include "compiler/imported_model.h"
#include "compiler/options.h"

namespace lutra::compiler {

/// A refusal lists every node that cannot be imported, not just the first.
ImportedModel import_onnx(const std::filesystem::path& path, const std::string& method,
                          const Options& options);

}  // namespace lutra::compiler
