// One ONNX node, as its lowering sees it. It comes from a file, or from PyTorch's translator, and
// nothing here needs protobuf.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/ir/formula.h"
#include "compiler/ir/imported.h"

namespace lutra::compiler {

using Ints = std::vector<int64_t>;

/// Inputs, tensors and graphs are imported only when a lowering reads them.
struct NodeDescription {
  using Tensor = std::function<Imported()>;
  struct Branch {
    int input_count;
    int output_count;
    std::function<std::vector<Imported>(const std::vector<Imported>& inputs)> import;
  };
  /// An attribute of a type that no lowering reads.
  struct Unreadable {
    std::string type;
  };
  using Attribute = std::variant<int64_t, float, std::string, Ints, std::vector<float>,
                                 std::vector<std::string>, Tensor, Branch, Unreadable>;

  int64_t opset = 0;
  /// An input that is left out is empty.
  std::vector<Tensor> inputs{};
  int output_count = 1;
  std::vector<std::pair<std::string, Attribute>> attributes{};
  /// The rank that the model declares for the first output, if any.
  std::optional<int> declared_rank{};
};

using Attributes = decltype(NodeDescription::attributes);

/// A lowering reads all attributes before any input. Reading an input that a refused node should
/// have made ends the lowering, and by then this node's own faults have been seen.
/// An attribute that is never read is reported as unsupported, so none can be dropped.
class OnnxNode {
 public:
  OnnxNode(Builder& graph, NodeDescription description)
      : graph_(graph), description_(std::move(description)) {}

  /// A node with the same attributes on other inputs. What its lowering reads counts as read here.
  OnnxNode with_inputs(std::vector<NodeDescription::Tensor> inputs, int64_t opset) const;

  int64_t opset() const { return description_.opset; }
  Builder& graph() const { return graph_; }
  ValueId add(const Op& op, std::vector<ValueId> inputs) const {
    return graph().add(op, std::move(inputs));
  }
  /// Adds an operator on the first `count` inputs, which it reads after the attributes in `op`.
  ValueId apply(const Op& op, int count = 1) const { return add(op, inputs(count)); }
  ValueId build(const Formula& formula) const { return formula.build(graph()); }

  std::optional<int64_t> integer(std::string_view name);
  std::optional<float> real(std::string_view name);
  std::optional<std::string> text(std::string_view name);
  std::optional<Ints> integers(std::string_view name);
  std::optional<std::vector<float>> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);
  NodeDescription::Branch branch(std::string_view name);
  std::optional<ValueId> tensor(std::string_view name);
  /// Numbers, text or a tensor, as a constant. Anything else stays unread.
  std::optional<ValueId> as_constant(std::string_view name);
  bool flag(std::string_view name, bool usual = false);
  std::optional<DType> dtype(std::string_view name);

  template <class T>
  static T required(std::string_view name, std::optional<T> attribute) {
    if (!attribute) refuse("attribute '", name, "' is missing");
    return *std::move(attribute);
  }

  /// The first choice is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) {
    const std::string chosen = text(name).value_or(std::string(choices.begin()->first));
    for (const auto& [word, meaning] : choices) {
      if (word == chosen) return meaning;
    }
    refuse("attribute '", name, "' = '", chosen, "' is not supported");
  }

  /// Counts an attribute as read, where it cannot change the result.
  void ignore(std::string_view name) { read_->emplace(name); }
  std::vector<std::string> unread_attributes() const;

  int input_count() const { return static_cast<int>(description_.inputs.size()); }
  bool has_input(int position) const;
  ValueId input(int position) const;
  /// All that is known of an input. Unlike `input`, it takes narrow integers and sequences.
  Imported described(int position) const;
  std::vector<ValueId> inputs(int count) const;
  Formula term(int position) const { return Formula(input(position)); }
  /// The dtype that the model gives an input, which may be float16.
  DType declared_dtype(int position) const;
  Ints constant_integers(int position, std::string_view role) const;
  /// Inputs from this position on were never read.
  int inputs_read() const { return inputs_read_; }

  std::optional<int> declared_rank() const { return description_.declared_rank; }
  int output_count() const { return description_.output_count; }
  /// Says what dtype the model gives the outputs. Otherwise floats have that of the first float
  /// among the inputs.
  void give(DType dtype) { gives_halves_ = dtype == DType::kFloat16; }
  /// Says more of an output than its value, and gives that value.
  ValueId describe(const Imported& output) { return described_.emplace_back(output).value; }
  Imported as_output(ValueId value) const;

 private:
  using Names = std::set<std::string, std::less<>>;

  template <class T>
  std::optional<T> find(std::string_view name);

  Builder& graph_;
  NodeDescription description_;
  std::shared_ptr<Names> read_ = std::make_shared<Names>();
  mutable int inputs_read_ = 0;
  /// Whether each float input that was read is half precision, by position.
  mutable std::map<int, bool> float_inputs_;
  std::optional<bool> gives_halves_;
  std::vector<Imported> described_;
};

/// Refuses a value that is only known at run time. `role` names it for that message.
Ints constant_integers(const Builder& graph, ValueId value, std::string_view role);

/// Resolves an axis that may count from the end.
int64_t positive_axis(int64_t axis, int rank);
Dims positive_axes(const Ints& axes, int rank);

}  // namespace lutra::compiler
