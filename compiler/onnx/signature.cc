#include "compiler/onnx/signature.h"

#include <set>

#include "compiler/onnx/tensors.h"

namespace lutra::compiler {

namespace {

ShapeRange declared_range(const onnx::TensorShapeProto& shape) {
  ShapeRange range;
  for (const auto& dim : shape.dim()) {
    // Some exporters write -1 for a dimension that they leave open.
    const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
    range.min.push_back(fixed ? dim.dim_value() : 0);
    range.max.push_back(fixed ? dim.dim_value() : ShapeRange::kUnbounded);
  }
  return range;
}

bool encloses(const ShapeRange& outer, const ShapeRange& inner) {
  return lies_in(inner.min, outer) && lies_in(inner.max, outer);
}

InputInfo import_input(const onnx::ValueInfoProto& input, std::string name,
                       const Options& options) {
  if (!input.type().has_tensor_type()) refuse("it is not a tensor");
  const auto& type = input.type().tensor_type();
  auto chosen = options.shapes.find(name);
  if (chosen == options.shapes.end()) chosen = options.shapes.find(input.name());
  InputInfo info{std::move(name), import_dtype(type.elem_type()), {declared_range(type.shape())}};
  if (chosen == options.shapes.end()) {
    if (!type.has_shape()) refuse("the model does not give its rank; set it with --shape");
    return info;
  }
  for (const ShapeRange& range : chosen->second) {
    if (type.has_shape() && !encloses(info.shapes[0], range)) {
      refuse("the shape ", range, " does not fit the model's ", info.shapes[0]);
    }
  }
  info.shapes = chosen->second;
  return info;
}

/// An option that names nothing is most likely a typing mistake.
void check_options_apply(const Signature& signature, const Options& options) {
  std::set<std::string> input_names;
  std::set<std::string> model_names;
  for (const Signature::Input& input : signature.inputs) {
    input_names.insert({input.model_name, input.info.name});
    model_names.insert(input.model_name);
  }
  std::map<std::string, std::string> output_sources;
  for (const auto& [model_name, name] : signature.outputs) {
    model_names.insert(model_name);
    if (output_sources.emplace(name, model_name).first->second != model_name) {
      refuse("two outputs are named '", name, "'");
    }
  }
  for (const auto& [name, shapes] : options.shapes) {
    if (input_names.contains(name)) continue;
    refuse("there is no input '", name, "' to give a shape; the inputs are ",
           join_list(input_names));
  }
  for (const auto& [name, new_name] : options.renames) {
    if (model_names.contains(name)) continue;
    refuse("there is no input or output '", name, "' to rename; there are ",
           join_list(model_names));
  }
}

}  // namespace

Signature import_signature(const onnx::GraphProto& graph, const Options& options) {
  const auto renamed = [&](const std::string& name) {
    const auto entry = options.renames.find(name);
    return entry == options.renames.end() ? name : entry->second;
  };
  // Older models list their weights among the inputs.
  std::set<std::string_view> weights;
  for (const onnx::TensorProto& tensor : graph.initializer()) weights.insert(tensor.name());

  Signature signature;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (weights.contains(input.name())) continue;
    InputInfo info = refusing_at(join_text("input '", input.name(), "'"), [&] {
      return import_input(input, renamed(input.name()), options);
    });
    signature.inputs.push_back({input.name(), std::move(info)});
  }
  for (const onnx::ValueInfoProto& output : graph.output()) {
    signature.outputs.push_back({output.name(), renamed(output.name())});
  }
  if (signature.outputs.empty()) refuse("the model has no output");
  check_options_apply(signature, options);
  return signature;
}

}  // namespace lutra::compiler
