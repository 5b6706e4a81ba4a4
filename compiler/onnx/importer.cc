#include "compiler/onnx/importer.h"

#include "compiler/onnx/model_file.h"
#include "compiler/onnx/scope.h"
#include "compiler/onnx/signature.h"

namespace lutra::compiler {

namespace {

Imported add_input(Builder& graph, const Signature::Input& input) {
  graph.name_nodes(input.info.name);
  const ValueId given = graph.input(input.info);
  return widen(graph, graph.cast(given, input.model_dtype));
}

void add_output(Builder& graph, const Signature::Output& output, const Imported& result) {
  const DType held = graph.dtype(result.value);
  const DType model_dtype = output.model_dtype.value_or(result.is_half ? DType::kFloat16 : held);
  if (held != (model_dtype == DType::kFloat16 ? DType::kFloat32 : model_dtype)) {
    refuse("output '", output.model_name, "' is declared ", model_dtype, ", and is ", held);
  }
  graph.name_nodes(output.name);
  graph.output(output.name, graph.cast(result.value, output.dtype.value_or(model_dtype)));
}

}  // namespace

ImportedModel import_onnx(const std::filesystem::path& path, const std::string& method,
                          const Options& options) {
  const onnx::ModelProto model = read_model(path);
  Import import{Builder(method), path, Functions(model)};
  Scope scope(import, opset_of(model.opset_import()).value_or(kNewestOpset));
  const Signature signature = import_signature(model.graph(), options);
  for (const Signature::Input& input : signature.inputs) {
    scope.define(input.model_name, add_input(import.builder, input));
  }
  const std::vector<std::optional<Imported>> results = scope.import_graph(model.graph());
  import.faults.refuse_if_any();
  for (size_t index = 0; index < results.size(); ++index) {
    add_output(import.builder, signature.outputs[index], results[index].value());
  }

  ImportedModel imported{std::move(import.builder).finish(), import.node_count, {}};
  for (const auto& entry : model.metadata_props()) imported.metadata[entry.key()] = entry.value();
  return imported;
}

}  // namespace lutra::compiler
