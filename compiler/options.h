// What a user can ask of the compiler.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/image_options.h"
#include "lutra/tensor.h"

namespace lutra::compiler {

struct Options {
  /// By input, under its old or new name: the shapes that the program accepts.
  std::map<std::string, std::vector<ShapeRange>> shapes;
  /// From the model's name for an input or output to the program's.
  std::map<std::string, std::string> renames;
  std::vector<ImageOptions> image_inputs;
  std::vector<ImageOptions> image_outputs;
};

/// Reads "1x3x1:4000x1:4000", or a comma-separated list of such shapes. A dimension is a size,
/// MIN:MAX with either bound optional, or "?".
std::vector<ShapeRange> parse_shapes(std::string_view text);

}  // namespace lutra::compiler
