// The whole compiler for models' files: import, optimise, write.
#pragma once

#include <cstddef>
#include <filesystem>
#include <set>
#include <vector>

#include "compiler/optimize.h"

namespace lutra::compiler {

/// An ONNX or .tflite file, and the method that it becomes.
struct Source {
  std::string method;
  std::filesystem::path path;
};

/// What became of one method.
struct Report {
  int64_t model_nodes = 0;
  Tally tally;
};

struct Compiled {
  /// The bytes of a .lutra file.
  std::vector<std::byte> program;
  std::vector<Report> reports;
  /// The files that hold the models' weights.
  std::set<std::filesystem::path> external_data;
};

// Both functions throw a Refusal that names the file.

/// A .tflite file may have several methods; see tflite/importer.h.
std::vector<std::string> list_methods(std::span<const Source> sources);
Compiled compile_models(std::span<const Source> sources, const Options& options = {});

}  // namespace lutra::compiler
