// Reads a LiteRT model, a .tflite file, into graphs of Lutra's operators.
#pragma once

#include "compiler/imported_model.h"
#include "compiler/options.h"

namespace lutra::compiler::tflite {

/// Whether a file has the format's identifier. One that cannot be read has not.
bool is_tflite(const std::filesystem::path& path);

/// The methods that a file becomes. With one signature or none, that is `name`. Several go by their
/// keys, which follow `name` and an underscore if the program has other models too.
std::vector<std::string> list_methods(const std::filesystem::path& path, const std::string& name,
                                      bool is_alone);

/// Imports the method at a position of that list. `options` gain what the file says of its inputs
/// and outputs. A refusal lists every kind of operator that cannot be imported.
ImportedModel import_method(const std::filesystem::path& path, size_t position,
                            const std::string& method, Options& options);

/// The manual's table.
std::string operator_table();

}  // namespace lutra::compiler::tflite
