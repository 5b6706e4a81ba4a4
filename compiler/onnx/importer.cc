#include "compiler/onnx/importer.h"

#include "compiler/lower/element_types.h"
#include "compiler/onnx/model_file.h"
#include "compiler/onnx/scope.h"
#include "compiler/passes/read_sizes.h"
#include "compiler/signature.h"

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

void expect_tensor(const onnx::TypeProto& type) {
  if (type.has_tensor_type() || type.value_case() == onnx::TypeProto::VALUE_NOT_SET) return;
  const std::string& field =
      onnx::TypeProto::descriptor()->FindFieldByNumber(type.value_case())->name();
  refuse("it is not a tensor, but has ONNX's ", field);
}

Declaration declare_input(const onnx::ValueInfoProto& input) {
  expect_tensor(input.type());
  if (!input.type().has_tensor_type()) refuse("it has no type");
  const auto& type = input.type().tensor_type();
  return {input.name(), import_dtype(type.elem_type()),
          type.has_shape() ? std::optional(declared_range(type.shape())) : std::nullopt};
}

Declaration declare_output(const onnx::ValueInfoProto& output) {
  const onnx::TypeProto& type = output.type();
  expect_tensor(type);
  if (type.tensor_type().elem_type() == onnx::TensorProto::UNDEFINED) return {output.name()};
  return {output.name(), import_dtype(type.tensor_type().elem_type())};
}

Signature import_signature(const onnx::GraphProto& graph, const Options& options) {
  // Older models list their weights among the inputs.
  std::set<std::string_view> weights;
  for (const onnx::TensorProto& tensor : graph.initializer()) weights.insert(tensor.name());

  std::vector<Declaration> inputs;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (weights.contains(input.name())) continue;
    inputs.push_back(
        refusing_at(join_text("input '", input.name(), "'"), [&] { return declare_input(input); }));
  }
  const auto outputs = map_list(graph.output(), [](const onnx::ValueInfoProto& output) {
    return refusing_at(join_text("output '", output.name(), "'"),
                       [&] { return declare_output(output); });
  });
  return make_signature(inputs, outputs, options);
}

}  // namespace

ImportedModel import_onnx(const std::filesystem::path& path, const std::string& method,
                          const Options& options) {
  const onnx::ModelProto model = read_model(path);
  Import import{Builder(method), path, Functions(model), options.custom_operators};
  Scope scope(import, opset_of(model.opset_import()).value_or(kNewestOpset));
  const Signature signature = import_signature(model.graph(), options);
  for (const Signature::Input& input : signature.inputs) {
    scope.define(input.model_name, add_input(import.builder, input));
  }
  const std::vector<std::optional<Imported>> results = scope.import_graph(model.graph());
  import.faults.refuse_if_any(map_list(signature.inputs, &Signature::Input::info));
  for (size_t index = 0; index < results.size(); ++index) {
    add_output(import.builder, signature.outputs[index], results[index].value());
  }

  ImportedModel imported{read_sizes_from_data(std::move(import.builder).finish()),
                         import.node_count,
                         {},
                         external_data_of(model, path),
                         std::move(import.used_custom_operators)};
  for (const auto& entry : model.metadata_props()) imported.metadata[entry.key()] = entry.value();
  return imported;
}

}  // namespace lutra::compiler
