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

/// The option for an input or output, under its new name or its old. Null if there is none.
template <class Value>
const Value* option_for(const std::map<std::string, Value>& options, const std::string& name,
                        const std::string& model_name) {
  auto found = options.find(name);
  if (found == options.end()) found = options.find(model_name);
  return found != options.end() ? &found->second : nullptr;
}

std::string new_name(const onnx::ValueInfoProto& value, const Options& options) {
  const auto entry = options.renames.find(value.name());
  return entry == options.renames.end() ? value.name() : entry->second;
}

Signature::Input import_input(const onnx::ValueInfoProto& input, const Options& options) {
  if (!input.type().has_tensor_type()) refuse("it is not a tensor");
  const auto& type = input.type().tensor_type();
  const DType model_dtype = import_dtype(type.elem_type());
  InputInfo info{new_name(input, options), model_dtype, {declared_range(type.shape())}};
  if (const DType* dtype = option_for(options.dtypes, info.name, input.name())) info.dtype = *dtype;
  if (const auto* shapes = option_for(options.shapes, info.name, input.name())) {
    for (const ShapeRange& range : *shapes) {
      if (type.has_shape() && !encloses(info.shapes[0], range)) {
        refuse("the shape ", range, " does not fit the model's ", info.shapes[0]);
      }
    }
    info.shapes = *shapes;
  } else if (!type.has_shape()) {
    refuse("the model does not give its rank; set it with --shape");
  }
  return {input.name(), model_dtype, std::move(info)};
}

Signature::Output import_output(const onnx::ValueInfoProto& output, const Options& options) {
  const onnx::TypeProto& type = output.type();
  if (!type.has_tensor_type() && type.value_case() != onnx::TypeProto::VALUE_NOT_SET) {
    refuse("it is not a tensor");
  }
  Signature::Output result{output.name(), {}, new_name(output, options), {}};
  if (type.tensor_type().elem_type() != onnx::TensorProto::UNDEFINED) {
    result.model_dtype = import_dtype(type.tensor_type().elem_type());
  }
  if (const DType* dtype = option_for(options.dtypes, result.name, output.name())) {
    result.dtype = *dtype;
  }
  return result;
}

/// An option that names nothing is most likely a typing mistake.
void expect_known(const auto& options, const std::set<std::string>& names, std::string_view kind,
                  std::string_view purpose) {
  for (const auto& entry : options) {
    if (names.contains(entry.first)) continue;
    refuse("there is no ", kind, " '", entry.first, "' to ", purpose, "; there are ",
           join_list(names));
  }
}

void check_names(const Signature& signature, const Options& options) {
  std::set<std::string> model_names;
  std::set<std::string> names;
  std::map<std::string, std::string> sources;
  const auto add = [&](const std::string& model_name, const std::string& name) {
    model_names.insert(model_name);
    names.insert({model_name, name});
    const std::string& first = sources.emplace(name, model_name).first->second;
    if (first != model_name) {
      refuse("'", first, "' and '", model_name, "' would both be named '", name, "'");
    }
  };
  for (const Signature::Input& input : signature.inputs) add(input.model_name, input.info.name);
  expect_known(options.shapes, names, "input", "give a shape");
  for (const Signature::Output& output : signature.outputs) add(output.model_name, output.name);
  expect_known(options.dtypes, names, "input or output", "give a dtype");
  expect_known(options.renames, model_names, "input or output", "rename");
}

}  // namespace

Signature import_signature(const onnx::GraphProto& graph, const Options& options) {
  // Older models list their weights among the inputs.
  std::set<std::string_view> weights;
  for (const onnx::TensorProto& tensor : graph.initializer()) weights.insert(tensor.name());

  Signature signature;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (weights.contains(input.name())) continue;
    signature.inputs.push_back(refusing_at(join_text("input '", input.name(), "'"),
                                           [&] { return import_input(input, options); }));
  }
  for (const onnx::ValueInfoProto& output : graph.output()) {
    signature.outputs.push_back(refusing_at(join_text("output '", output.name(), "'"),
                                            [&] { return import_output(output, options); }));
  }
  if (signature.outputs.empty()) refuse("the model has no output");
  check_names(signature, options);
  return signature;
}

}  // namespace lutra::compiler
