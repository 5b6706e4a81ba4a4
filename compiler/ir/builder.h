// Builds a graph node by node. Every node is checked as it is added, and one whose result is
// already known becomes a constant, so no graph ever holds work that could have been folded.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/ir/error.h"
#include "compiler/ir/graph.h"

namespace lutra::compiler {

class Builder {
 public:
  explicit Builder(std::string method_name) { graph_.method.name = std::move(method_name); }

  /// A copy, since adding to the graph moves its values.
  Operand operand(ValueId value) const { return graph_.method.values[value]; }
  Shape shape(ValueId value) const { return operand(value).shape; }
  int rank(ValueId value) const { return shape(value).rank(); }
  bool is_constant(ValueId value) const { return operand(value).data != nullptr; }
  /// Null for an input or a constant. Valid until the next node is added.
  const Node* producer(ValueId value) const;

  ValueId input(InputInfo info);
  void output(std::string name, ValueId value);

  ValueId constant(DType dtype, const Shape& shape, std::shared_ptr<const Buffer> bytes);
  /// Copies the tensor.
  ValueId constant(const Tensor& tensor);
  ValueId scalar(float value) { return constant({DType::kFloat32, {}, &value}); }
  ValueId floats(const std::vector<float>& values);
  ValueId integers(const std::vector<int64_t>& values);

  /// Nodes added from now on take this name, which errors and profiles show.
  void name_nodes(std::string name) { node_name_ = std::move(name); }
  /// Returns the first output, which any others follow. Refuses inputs that do not suit the
  /// operator.
  ValueId add(const Op& op, std::vector<ValueId> inputs);

  // These add nothing when there is nothing to do, or only the last step to undo.
  ValueId transpose(ValueId value, const Dims& axes);
  ValueId squeeze(ValueId value, const Dims& axes);
  ValueId unsqueeze(ValueId value, const Dims& axes);

  Graph finish() const { return compact(graph_); }

 private:
  Graph graph_;
  std::string node_name_;
};

/// The transpose that undoes `axes`.
Dims inverse_permutation(const Dims& axes);

/// A builder that starts from another graph's inputs and constants. A pass adds the nodes.
class Rebuilder : public Builder {
 public:
  /// Gives the value that stands for the source's input at a position.
  using MakeInput = std::function<ValueId(Builder& builder, size_t position)>;

  explicit Rebuilder(const Graph& source, const MakeInput& make_input = {});

  /// Adds a node of the source as it is.
  void copy(const Node& node);

  /// The new value that stands for a value of the source.
  ValueId& operator[](ValueId source_value) { return replacements_[source_value]; }
  std::vector<ValueId> replacements(std::span<const ValueId> source_values) const;

 private:
  std::vector<ValueId> replacements_;
};

}  // namespace lutra::compiler
