// Imports the nodes of one graph: the model's, a branch, or the body of a loop or a function.
#pragma once

#include <filesystem>
#include <optional>
#include <unordered_map>

#include "compiler/lower/faults.h"
#include "compiler/lower/node.h"
#include "compiler/onnx/functions.h"
#include "compiler/onnx/node_order.h"
#include "compiler/options.h"

namespace lutra::compiler {

/// What all the scopes of one model share.
struct Import {
  Builder builder;
  std::filesystem::path model_path;
  Functions functions;
  const std::map<std::string, CustomResult>& custom_operators;
  Faults faults{};
  /// The model's nodes, with those of a function counted for each call.
  int64_t node_count = 0;
  /// Those of them that lie in functions, branches and loops, and one more for each such graph.
  int64_t nested_nodes = 0;
  std::set<std::string> used_custom_operators{};
  /// A loop's body is imported many times, and its weights once.
  std::unordered_map<const onnx::TensorProto*, Imported> constants{};
};

class Scope {
 public:
  Scope(Import& import, int64_t opset) : import_(import), opset_(opset) {}

  void define(const std::string& name, std::optional<Imported> value);
  /// Returns the outputs. If a node is refused, the list of faults says why, and those that depend
  /// on it are absent.
  std::vector<std::optional<Imported>> import_graph(const onnx::GraphProto& graph);

 private:
  using Results = std::vector<std::optional<Imported>>;

  Builder& builder() { return import_.builder; }
  Imported lookup(const std::string& name);
  Imported import_constant(const onnx::TensorProto& tensor);
  std::vector<Imported> import_branch(const onnx::GraphProto& graph,
                                      const std::vector<Imported>& inputs);
  NodeDescription::Attribute describe(const onnx::AttributeProto& proto);
  NodeDescription describe(const onnx::NodeProto& proto);
  Scope nested(int64_t opset) const;
  std::optional<Imported> lookup_if_sound(const std::string& name);
  Results import_nodes(const NodeList& nodes, const std::vector<std::string>& outputs);
  void import_node(const onnx::NodeProto& proto);
  Results inline_body(const onnx::NodeProto& proto, const onnx::FunctionProto& function);
  Results call(const onnx::NodeProto& proto, const onnx::FunctionProto& function);
  Results lower(const onnx::NodeProto& proto);
  void report(const onnx::NodeProto& proto, const std::string& cause);

  Import& import_;
  int64_t opset_;
  int depth_ = 0;
  /// A branch sees the names of the graph around it.
  Scope* outer_ = nullptr;
  // A function's scope has the call's attributes, its omitted inputs, and its name with a slash.
  const Arguments* arguments_ = nullptr;
  std::set<std::string> omitted_;
  std::string prefix_;

  std::string current_node_;
  std::unordered_map<std::string_view, const onnx::TensorProto*> weights_;
  std::unordered_map<std::string_view, int> declared_ranks_;
  /// Outputs that a lowering does not make, with their node and position. Reading one is a fault.
  std::unordered_map<std::string, std::pair<onnx::NodeProto, int>> unmade_;
  /// The value of each name, or nothing for the output of a refused node.
  std::unordered_map<std::string, std::optional<Imported>> values_;
};

}  // namespace lutra::compiler
