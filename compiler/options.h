// What a user can ask of the compiler.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/image_options.h"
#include "lutra/tensor.h"

namespace lutra::compiler {

/// What an operator of the app's own gives. With no dtype, it is like its first input.
struct CustomResult {
  std::optional<DType> dtype{};
  /// As in ops::Custom.
  Shape shape{};
};

struct Quantization;

struct Options {
  /// By input, under its old or new name: the shapes that the program accepts.
  std::map<std::string, std::vector<ShapeRange>> shapes;
  /// By input or output, under either name: what the program takes or gives, by way of a cast.
  std::map<std::string, DType> dtypes;
  /// From the model's name for an input or output to the program's.
  std::map<std::string, std::string> renames;
  std::vector<ImageOptions> image_inputs;
  std::vector<ImageOptions> image_outputs;
  /// It joins the model's own, and wins over it.
  std::map<std::string, std::string> metadata;
  /// By name, with its domain: the ONNX operators that are left to the app.
  std::map<std::string, CustomResult> custom_operators;
  bool optimizes = true;
  /// Null leaves a float model in float. See compiler/quantize/options.h.
  std::shared_ptr<const Quantization> quantization;
};

/// The options of one among several methods. A name such as "decoder.image" is for that method
/// alone, and wins over a plain one, which is for all.
Options options_for(const std::string& method, std::span<const std::string> methods, Options all);

DType parse_dtype(std::string_view text);

/// Reads "1x3x1:4000x1:4000", or a comma-separated list of such shapes. A dimension is a size,
/// MIN:MAX with either bound optional, or "?".
std::vector<ShapeRange> parse_shapes(std::string_view text);

/// Reads "acme.Vignette" or "acme.Histogram=float32:@0x256".
std::pair<std::string, CustomResult> parse_custom_operator(std::string_view text);

}  // namespace lutra::compiler
