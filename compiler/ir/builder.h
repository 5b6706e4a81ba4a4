// Builds a graph node by node. Every node is checked as it is added, and one whose result is
// already known becomes a constant, as far as the folding budget allows.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/ir/graph.h"
#include "host/error.h"

namespace lutra::compiler {

class Builder {
 public:
  explicit Builder(std::string method_name) { graph_.method.name = std::move(method_name); }

  /// A copy, since adding to the graph moves its values.
  Operand operand(ValueId value) const { return graph_.method.values[value]; }
  DType dtype(ValueId value) const { return graph_.method.values[value].dtype; }
  Shape shape(ValueId value) const { return operand(value).shape; }
  int rank(ValueId value) const { return shape(value).rank(); }
  bool is_constant(ValueId value) const { return operand(value).data != nullptr; }
  /// What is known of a short integer tensor. Empty for any other.
  Entries entries(ValueId value) const;
  size_t value_count() const { return graph_.storage.size(); }
  /// The node that makes a value, or null for an input or a constant. Adding a node invalidates it.
  const Node* producer(ValueId value) const;

  ValueId input(InputInfo info);
  void output(std::string name, ValueId value);

  /// A constant copies its tensor.
  ValueId constant(const Tensor& tensor);
  ValueId scalar(float value) { return constant({DType::kFloat32, {}, &value}); }
  /// A scalar of any dtype.
  ValueId number(double value, DType dtype);
  ValueId floats(const std::vector<float>& values);
  ValueId integers(const std::vector<int64_t>& values);

  /// Nodes added from now on take this name, which errors and profiles show.
  void name_nodes(std::string name) { node_name_ = std::move(name); }
  const std::string& node_name() const { return node_name_; }
  /// Returns the first output, which any others follow. Refuses inputs that do not suit the
  /// operator.
  ValueId add(const Op& op, std::vector<ValueId> inputs);

  // These helpers add no node when there is nothing to do, or only the last step to undo.
  ValueId cast(ValueId value, DType to);
  ValueId transpose(ValueId value, const Dims& axes);
  ValueId squeeze(ValueId value, const Dims& axes);
  ValueId unsqueeze(ValueId value, const Dims& axes);

  /// Nodes added until `close_block` run only if the condition, a bool [1], holds. They capture
  /// what they read from outside. Gives the block; see runtime/ops/control.h.
  ValueId open_block(ValueId condition);
  void close_block() { blocks_.pop_back(); }
  /// Lets the `require` nodes from this value on die, as the rest of an abandoned attempt does.
  void drop_checks(ValueId first);

  /// The iteration of each loop that is being added, as int64 [1].
  std::vector<ValueId> iterations;

  /// Notes that a rewrite fired. The name is a literal.
  void tally(std::string_view rewrite, int times = 1) { graph_.tally[rewrite] += times; }

  Graph finish() const& { return compact(graph_); }
  Graph finish() && { return compact(std::move(graph_)); }

 protected:
  /// Takes over the name, the budget and the tally.
  explicit Builder(const Graph& source)
      : graph_{{source.method.name, {}, {}, {}, {}}, {}, source.budget, source.tally} {}

  ValueId share(DType dtype, const Shape& shape, std::shared_ptr<const Buffer> bytes);

 private:
  std::optional<ValueId> try_fold(const Op& op, std::span<const ValueId> inputs, Operands operands,
                                  std::span<Operand> outputs);
  ValueId append(const Op& op, std::vector<ValueId> inputs);
  ValueId capture(ValueId value);

  struct OpenBlock {
    ValueId block;
    /// From an outer value to its capture.
    std::unordered_map<ValueId, ValueId> captures;
  };

  static constexpr uint32_t kNoNode = UINT32_MAX;

  Graph graph_;
  /// The position of the node that makes each value.
  std::vector<uint32_t> producers_;
  std::string node_name_;
  /// The folded results by node_key, so that a weight with many readers is transposed once.
  std::unordered_map<std::string, ValueId> folded_;
  std::unordered_map<ValueId, Entries> partly_known_;
  /// By value: whether it depends on an input or a block. Weights do not, and need no capture.
  std::vector<bool> varies_;
  std::vector<OpenBlock> blocks_;
};

/// The transpose that undoes `axes`.
Dims inverse_permutation(const Dims& axes);

/// Runs `work`, and names the node in any refusal. A pass can learn a size that does not suit it.
template <class Work>
auto in_node(const Node& node, const Work& work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    refuse(node.label(), ": ", refusal.what());
  }
}

/// A builder that starts from another graph's inputs and constants. A pass adds the nodes.
class Rebuilder : public Builder {
 public:
  /// Gives the value that stands for the source's input at a position.
  using MakeInput = std::function<ValueId(Builder& builder, size_t position)>;

  explicit Rebuilder(const Graph& source, const MakeInput& make_input = {});

  /// Adds a node of the source as it is.
  void copy(const Node& node);

  /// Gives the new graph the source's outputs.
  Graph finish_as(const Method& source) &&;

  /// The new value that stands for a value of the source.
  ValueId& operator[](ValueId source_value) { return replacements_[source_value]; }
  std::vector<ValueId> replacements(std::span<const ValueId> source_values) const;

 private:
  std::vector<ValueId> replacements_;
};

}  // namespace lutra::compiler
