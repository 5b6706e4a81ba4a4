// What a user can ask of the compiler.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/image_options.h"
#include "compiler/quantize/options.h"

namespace lutra::compiler {

/// What an operator of the app's own gives. With no dtype, it is like its first input.
struct CustomResult {
  std::optional<DType> dtype{};
  /// The result's shape, with the meaning that it has in ops::Custom.
  Shape shape{};
};

/// An input that takes what an output gave in the last run.
struct StateOptions {
  std::string name;
  std::string output;
  /// The first value of a module's buffer, whose output the app never sees. Others start as zeros.
  std::optional<std::vector<std::byte>> first{};
};

struct Options {
  /// The shapes that the program accepts for each input, under its old or new name.
  std::map<std::string, std::vector<ShapeRange>> shapes;
  /// The type that the program casts each input or output from or to, under either name.
  std::map<std::string, DType> dtypes;
  /// The program's name for an input or output, by the model's name for it.
  std::map<std::string, std::string> renames;
  std::vector<ImageOptions> image_inputs;
  std::vector<ImageOptions> image_outputs;
  std::vector<StateOptions> state;
  /// This metadata joins the model's own, and wins over it.
  std::map<std::string, std::string> metadata;
  /// The operators that are left to the app, by name, with its domain if it is ONNX's.
  std::map<std::string, CustomResult> custom_operators;
  bool optimizes = true;
  WeightFormat weights = WeightFormat::kFloat32;
  /// Gives linear layers and 1x1 convolutions int8 products. Int4 weights imply it.
  bool dynamic_int8 = false;
  /// The same, but only for layers whose weights are bytes already, as the model's format intends.
  bool is_dynamic_range = false;
  std::optional<Calibration> calibration;
};

/// The options of one among several methods. A name such as "decoder.image" is for that method
/// alone, and wins over a plain one, which is for all.
Options options_for(const std::string& method, std::span<const std::string> methods, Options all);

DType parse_dtype(std::string_view text);
WeightFormat parse_weight_format(std::string_view text);
/// Reads "psnr=35", "matte:overlap=0.95" or "none", and adds it to `floors`.
void parse_floor(std::string_view text, Floors& floors);

/// Reads "1x3x1:4000x1:4000", or a comma-separated list of such shapes. A dimension is a size,
/// MIN:MAX with either bound optional, or "?".
std::vector<ShapeRange> parse_shapes(std::string_view text);

/// Reads "acme.Vignette" or "acme.Histogram=float32:@0x256".
std::pair<std::string, CustomResult> parse_custom_operator(std::string_view text);

}  // namespace lutra::compiler
