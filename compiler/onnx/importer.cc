#include "compiler/onnx/importer.h"

#include <unordered_map>
#include <unordered_set>

#include "compiler/onnx/lowerings.h"
#include "compiler/onnx/model_file.h"
#include "compiler/onnx/signature.h"
#include "compiler/onnx/tensors.h"

namespace lutra::compiler {

namespace {

const Lowerings& all_lowerings() {
  static const Lowerings lowerings = [] {
    Lowerings all;
    for (const auto family :
         {convolution_lowerings, elementwise_lowerings, lut_lowerings, matmul_lowerings,
          movement_lowerings, norm_lowerings, resize_lowerings, shape_lowerings, tile_lowerings}) {
      all.merge(family());
    }
    return all;
  }();
  return lowerings;
}

/// Thrown on reading a value whose node was refused. That fault is already on the list.
struct UpstreamFault : std::exception {};

/// Every fault found, with the nodes that share one listed together.
class Faults {
 public:
  void add(const std::string& op, const std::string& node, const std::string& cause) {
    auto fault = std::ranges::find_if(
        faults_, [&](const Fault& other) { return other.op == op && other.cause == cause; });
    if (fault == faults_.end()) fault = faults_.insert(fault, {op, cause, {}});
    fault->nodes.push_back(join_text("'", node, "'"));
  }

  void refuse_if_any() const {
    if (faults_.empty()) return;
    refuse(join_list(faults_, "; ", [](const Fault& fault) {
      return join_text(fault.op, " ", join_list(fault.nodes), ": ", fault.cause);
    }));
  }

 private:
  struct Fault {
    std::string op;
    std::string cause;
    std::vector<std::string> nodes;
  };

  std::vector<Fault> faults_;
};

class Importer {
 public:
  Importer(const onnx::ModelProto& model, std::filesystem::path folder)
      : source_(model.graph()), opset_(opset_of(model)), folder_(std::move(folder)) {
    for (const onnx::TensorProto& tensor : source_.initializer()) weights_[tensor.name()] = &tensor;
  }

  Graph run(const Signature& signature) && {
    for (const auto& [name, info] : signature.inputs) values_[name] = builder_.input(info);
    for (const onnx::NodeProto* node : needed_nodes()) import_node(*node);
    faults_.refuse_if_any();
    for (const auto& [model_name, name] : signature.outputs)
      builder_.output(name, lookup(model_name));
    return builder_.finish();
  }

 private:
  /// Leaves out nodes that no output depends on, so that they cannot be refused.
  std::vector<const onnx::NodeProto*> needed_nodes() {
    for (const onnx::ValueInfoProto& output : source_.output()) needed_.insert(output.name());
    std::vector<const onnx::NodeProto*> nodes;
    for (int index = source_.node_size() - 1; index >= 0; --index) {
      const onnx::NodeProto& node = source_.node(index);
      if (std::ranges::none_of(node.output(), [&](const auto& name) { return is_needed(name); })) {
        continue;
      }
      needed_.insert(node.input().begin(), node.input().end());
      nodes.push_back(&node);
    }
    std::ranges::reverse(nodes);
    return nodes;
  }

  bool is_needed(const std::string& name) const { return !name.empty() && needed_.contains(name); }

  ValueId lookup(const std::string& name) {
    if (const auto value = values_.find(name); value != values_.end()) {
      if (const std::optional<ValueId> id = value->second) return *id;
      throw UpstreamFault();
    }
    const auto weight = weights_.find(name);
    if (weight == weights_.end())
      refuse("'", name, "' is no input, weight or earlier node's output");
    const ValueId id = refusing_at(join_text("weight '", name, "'"), [&] {
      return import_tensor(builder_, *weight->second, folder_);
    });
    values_[name] = id;
    return id;
  }

  void import_node(const onnx::NodeProto& proto) {
    const std::string& name = proto.name().empty() ? proto.output(0) : proto.name();
    const std::string op = is_onnx_domain(proto.domain())
                               ? proto.op_type()
                               : join_text(proto.domain(), ".", proto.op_type());
    const auto report = [&](const auto&... cause) { faults_.add(op, name, join_text(cause...)); };
    builder_.name_nodes(name);
    const Lowered outputs = lower(proto, op, report);
    for (size_t index = 0; std::cmp_less(index, proto.output_size()); ++index) {
      const std::string& output = proto.output(static_cast<int>(index));
      if (!is_needed(output)) continue;
      const bool made = index < outputs.size();
      if (!made && !outputs.empty()) report("output ", index, " is not supported");
      if (!values_.emplace(output, made ? std::optional(outputs[index]) : std::nullopt).second) {
        report("'", output, "' is written twice");
      }
    }
  }

  /// Empty if the node, or one that it depends on, is refused.
  Lowered lower(const onnx::NodeProto& proto, const std::string& op, const auto& report) {
    const auto lowering = all_lowerings().find(op);
    if (lowering == all_lowerings().end()) {
      report("unsupported operator");
      return {};
    }
    OnnxNode node(proto, opset_, folder_, builder_, [&](const auto& name) { return lookup(name); });
    Lowered outputs;
    bool lacks_inputs = false;
    try {
      outputs = lowering->second(node);
    } catch (const UpstreamFault&) {
      lacks_inputs = true;
    } catch (const Refusal& refusal) {
      report(refusal.what());
      // Having stopped among the attributes, it cannot tell which others it would have read.
      if (node.inputs_read() == 0) return {};
      lacks_inputs = true;
    }
    for (const std::string& attribute : node.unread_attributes()) {
      report("attribute '", attribute, "' is not supported");
    }
    for (int position = node.inputs_read(); !lacks_inputs && position < node.input_count();
         ++position) {
      if (node.has_input(position)) report("input ", position, " is not supported");
    }
    return outputs;
  }

  const onnx::GraphProto& source_;
  int64_t opset_;
  std::filesystem::path folder_;
  Builder builder_{"forward"};
  std::unordered_map<std::string_view, const onnx::TensorProto*> weights_;
  std::unordered_set<std::string_view> needed_;
  /// Nothing stands for the output of a refused node.
  std::unordered_map<std::string, std::optional<ValueId>> values_;
  Faults faults_;
};

}  // namespace

Graph import_onnx(const std::filesystem::path& path, const Options& options) {
  const onnx::ModelProto model = read_model(path);
  return Importer(model, path.parent_path()).run(import_signature(model.graph(), options));
}

}  // namespace lutra::compiler
