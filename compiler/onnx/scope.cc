#include "compiler/onnx/scope.h"

#include "compiler/lower/element_types.h"
#include "compiler/lower/lowerings.h"
#include "compiler/onnx/model_file.h"
#include "compiler/onnx/tensors.h"

namespace lutra::compiler {

namespace {

// Functions that call each other could otherwise nest, or multiply, without end.
constexpr int kMaxDepth = 32;
constexpr int64_t kMaxInlinedNodes = 250'000;

std::string operator_of(const onnx::NodeProto& node) {
  return is_onnx_domain(node.domain()) ? node.op_type()
                                       : join_text(node.domain(), ".", node.op_type());
}

/// What to do about an operator that some tool left in the model, or nothing.
std::string_view cure_for(const onnx::NodeProto& node) {
  if (node.domain() == "com.microsoft.nchwc")
    return "save the model with ONNX Runtime's optimizations at ORT_ENABLE_EXTENDED or below";
  if (node.op_type() == "ATen" || node.op_type() == "PythonOp" || node.domain() == "prim" ||
      node.domain().starts_with("org.pytorch") || node.domain().starts_with("pkg.")) {
    return "export the module with lutra.export instead";
  }
  return {};
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): a graph holds graphs, to a depth of at most kMaxDepth.

Scope Scope::nested(int64_t opset) const {
  if (depth_ == kMaxDepth) refuse("functions and branches nest more than ", kMaxDepth, " deep");
  Scope inner(import_, opset);
  inner.depth_ = depth_ + 1;
  return inner;
}

void Scope::define(const std::string& name, std::optional<Imported> value) {
  if (weights_.contains(name) || !values_.emplace(name, std::move(value)).second) {
    refuse("'", name, "' is written twice");
  }
}

Imported Scope::import_constant(const onnx::TensorProto& tensor) {
  // A function's nodes are passing copies, whose addresses mean nothing.
  const auto known = import_.constants.find(&tensor);
  if (arguments_ == nullptr && known != import_.constants.end()) return known->second;
  Imported constant = widen(builder(), import_tensor(builder(), tensor, import_.model_path));
  constant.narrow = narrow_integers_of(tensor.data_type());
  if (arguments_ == nullptr) import_.constants.emplace(&tensor, constant);
  return constant;
}

Imported Scope::lookup(const std::string& name) {
  if (const auto unmade = unmade_.extract(name)) {
    report(unmade.mapped().first,
           join_text("output ", unmade.mapped().second, " is not supported"));
  }
  if (const auto value = values_.find(name); value != values_.end()) {
    if (value->second) return *value->second;
    throw UpstreamFault();
  }
  if (const auto weight = weights_.find(name); weight != weights_.end()) {
    const Imported value = refusing_at(join_text("weight '", name, "'"),
                                       [&] { return import_constant(*weight->second); });
    values_[name] = value;
    return value;
  }
  if (outer_ == nullptr) refuse("'", name, "' is no input, weight or node's output");
  return outer_->lookup(name);
}

std::optional<Imported> Scope::lookup_if_sound(const std::string& name) {
  try {
    return lookup(name);
  } catch (const UpstreamFault&) {
    return std::nullopt;
  }
}

Scope::Results Scope::import_graph(const onnx::GraphProto& graph) {
  for (const onnx::TensorProto& tensor : graph.initializer()) {
    if (!weights_.emplace(tensor.name(), &tensor).second) {
      refuse("two weights are named '", tensor.name(), "'");
    }
  }
  for (const auto* list : {&graph.output(), &graph.value_info()}) {
    for (const onnx::ValueInfoProto& value : *list) {
      const auto& type = value.type().tensor_type();
      if (type.has_shape()) declared_ranks_.emplace(value.name(), type.shape().dim_size());
    }
  }
  return import_nodes(graph.node(), map_list(graph.output(), &onnx::ValueInfoProto::name));
}

std::vector<Imported> Scope::import_branch(const onnx::GraphProto& graph,
                                           const std::vector<Imported>& inputs) {
  Scope branch = nested(opset_);
  branch.outer_ = this;
  branch.arguments_ = arguments_;
  branch.omitted_ = omitted_;
  branch.prefix_ = prefix_;
  for (int index = 0; index < graph.input_size(); ++index)
    branch.define(graph.input(index).name(), inputs[index]);
  std::vector<Imported> outputs;
  for (const std::optional<Imported>& output : branch.import_graph(graph)) {
    if (!output) throw UpstreamFault();
    outputs.push_back(*output);
  }
  builder().name_nodes(current_node_);
  return outputs;
}

Scope::Results Scope::import_nodes(const NodeList& nodes, const std::vector<std::string>& outputs) {
  import_.node_count += nodes.size();
  if (depth_ > 0) import_.nested_nodes += nodes.size() + 1;
  if (depth_ > 0 && import_.nested_nodes > kMaxInlinedNodes) {
    refuse("functions and loops expand to more than ", kMaxInlinedNodes, " nodes");
  }
  // Nodes that no output needs are left out, so they cannot be refused.
  const std::vector<const onnx::NodeProto*> needed = order_nodes(nodes, outputs);
  builder().tally("dead code", nodes.size() - static_cast<int>(needed.size()));
  for (const onnx::NodeProto* node : needed) {
    if (arguments_ == nullptr) {
      import_node(*node);
      continue;
    }
    onnx::NodeProto filled = with_arguments(*node, *arguments_);
    for (std::string& input : *filled.mutable_input()) {
      if (omitted_.contains(input)) input.clear();
    }
    import_node(filled);
  }
  return map_list(outputs, [&](const std::string& name) {
    return refusing_at(join_text("output '", name, "'"), [&] { return lookup_if_sound(name); });
  });
}

void Scope::report(const onnx::NodeProto& proto, const std::string& cause) {
  import_.faults.add(operator_of(proto), prefix_ + name_of(proto), cause);
}

void Scope::import_node(const onnx::NodeProto& proto) {
  current_node_ = prefix_ + name_of(proto);
  builder().name_nodes(current_node_);
  const onnx::FunctionProto* function = import_.functions.called_by(proto);
  const bool is_custom = import_.custom_operators.contains(operator_of(proto));
  if (is_custom) import_.used_custom_operators.insert(operator_of(proto));
  const Results results = function == nullptr || is_custom ? lower(proto) : call(proto, *function);
  for (int index = 0; index < proto.output_size(); ++index) {
    const std::string& name = proto.output(index);
    if (name.empty()) continue;
    const bool made = index < std::ssize(results);
    if (!made && !results.empty()) unmade_.try_emplace(name, proto, index);
    define(name, made ? results[index] : std::nullopt);
  }
}

Scope::Results Scope::inline_body(const onnx::NodeProto& proto,
                                  const onnx::FunctionProto& function) {
  or_refuse(expect_between("the number of inputs", proto.input_size(), 0, function.input_size()));
  or_refuse(
      expect_between("the number of outputs", proto.output_size(), 1, function.output_size()));
  const Arguments arguments = arguments_of(proto, function);
  Scope body = nested(opset_of(function.opset_import()).value_or(opset_));
  body.arguments_ = &arguments;
  body.prefix_ = current_node_ + "/";
  for (int index = 0; index < function.input_size(); ++index) {
    if (index < proto.input_size() && !proto.input(index).empty()) {
      body.define(function.input(index), lookup_if_sound(proto.input(index)));
    } else {
      body.omitted_.insert(function.input(index));
    }
  }
  const auto first = function.output().begin();
  return body.import_nodes(function.node(), {first, first + proto.output_size()});
}

/// A fault in the structure of a function ends the import, since every call would repeat it. The
/// message names the outermost call.
Scope::Results Scope::call(const onnx::NodeProto& proto, const onnx::FunctionProto& function) {
  try {
    return inline_body(proto, function);
  } catch (const Refusal& refusal) {
    if (arguments_ != nullptr) throw;
    refuse(operator_of(proto), " '", current_node_, "': ", refusal.what());
  }
}

NodeDescription::Attribute Scope::describe(const onnx::AttributeProto& proto) {
  const auto list = [](const auto& field) { return std::vector(field.begin(), field.end()); };
  switch (proto.type()) {
    case onnx::AttributeProto::INT:
      return proto.i();
    case onnx::AttributeProto::FLOAT:
      return proto.f();
    case onnx::AttributeProto::STRING:
      return proto.s();
    case onnx::AttributeProto::INTS:
      return list(proto.ints());
    case onnx::AttributeProto::FLOATS:
      return list(proto.floats());
    case onnx::AttributeProto::STRINGS:
      return list(proto.strings());
    case onnx::AttributeProto::TENSOR:
      return [this, &proto] { return import_constant(proto.t()); };
    case onnx::AttributeProto::GRAPH:
      return NodeDescription::Branch{
          proto.g().input_size(), proto.g().output_size(),
          [this, &proto](const auto& inputs) { return import_branch(proto.g(), inputs); }};
    default:
      return NodeDescription::Unreadable{onnx::AttributeProto::AttributeType_Name(proto.type())};
  }
}

NodeDescription Scope::describe(const onnx::NodeProto& proto) {
  NodeDescription node{.opset = opset_, .output_count = proto.output_size()};
  if (const auto rank = declared_ranks_.find(proto.output_size() > 0 ? proto.output(0) : "");
      rank != declared_ranks_.end()) {
    node.declared_rank = rank->second;
  }
  for (const std::string& name : proto.input()) {
    node.inputs.emplace_back();
    if (!name.empty()) node.inputs.back() = [this, &name] { return lookup(name); };
  }
  for (const onnx::AttributeProto& attribute : proto.attribute()) {
    node.attributes.emplace_back(attribute.name(), describe(attribute));
  }
  return node;
}

/// The results are empty if the node, or one that it depends on, is refused.
Scope::Results Scope::lower(const onnx::NodeProto& proto) {
  const Lowering* lowering = find_lowering(operator_of(proto));
  const auto custom = import_.custom_operators.find(operator_of(proto));
  const bool is_custom = custom != import_.custom_operators.end();
  if (lowering == nullptr && !is_custom) {
    import_.faults.add_unknown(operator_of(proto), prefix_ + name_of(proto), cure_for(proto));
    return {};
  }
  OnnxNode node(builder(), describe(proto));
  Lowered outputs;
  bool lacks_inputs = false;
  try {
    outputs = is_custom ? lower_custom(node, custom->first, custom->second) : lowering->lower(node);
  } catch (const UpstreamFault&) {
    lacks_inputs = true;
  } catch (const Refusal& refusal) {
    report(proto, refusal.what());
    // Having stopped among the attributes, it cannot tell which others it would have read.
    if (node.inputs_read() == 0) return {};
    lacks_inputs = true;
  }
  for (const std::string& attribute : node.unread_attributes()) {
    report(proto, join_text("attribute '", attribute, "' is not supported"));
  }
  if (lacks_inputs) return {};
  for (int position = node.inputs_read(); position < node.input_count(); ++position) {
    if (node.has_input(position)) report(proto, join_text("input ", position, " is not supported"));
  }
  if (node.input_count() > 0 && builder().is_constant(outputs[0]))
    builder().tally("constant folding");
  return map_list(outputs, [&](ValueId output) { return std::optional(node.as_output(output)); });
}

// NOLINTEND(misc-no-recursion)

}  // namespace lutra::compiler
