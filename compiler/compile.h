// The whole compiler for ONNX files: import, optimise, write.
#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "compiler/emit/weight_file.h"
#include "compiler/optimize.h"

namespace lutra::compiler {

/// An ONNX file, and the method that it becomes.
struct Source {
  std::string method;
  std::filesystem::path path;
};

/// What became of one source.
struct Report {
  int64_t model_nodes = 0;
  Tally tally;
};

struct Compiled {
  /// The bytes of a .lutra file.
  std::vector<std::byte> program;
  std::vector<Report> reports;
};

/// Large weights go to `weights`, if that is given. Throws a Refusal that names the file.
Compiled compile_onnx(std::span<const Source> sources, const Options& options = {},
                      WeightFile* weights = nullptr);

}  // namespace lutra::compiler
