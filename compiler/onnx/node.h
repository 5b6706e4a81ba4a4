// One ONNX node, as its lowering sees it. Nothing here exposes protobuf.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/builder.h"

namespace onnx {
class AttributeProto;
class NodeProto;
}  // namespace onnx

namespace lutra::compiler {

using Ints = std::vector<int64_t>;

/// A lowering reads all attributes before any input. Reading an input that a refused node should
/// have made ends the lowering, and by then this node's own faults have been seen.
/// An attribute that is never read is reported as unsupported, so none can be dropped.
class OnnxNode {
 public:
  using Lookup = std::function<ValueId(const std::string& name)>;

  OnnxNode(const onnx::NodeProto& proto, int64_t opset, const std::filesystem::path& folder,
           Builder& builder, Lookup lookup);

  int64_t opset() const { return opset_; }
  Builder& graph() const { return builder_; }
  ValueId add(const Op& op, std::vector<ValueId> inputs) const {
    return builder_.add(op, std::move(inputs));
  }

  std::optional<int64_t> integer(std::string_view name);
  std::optional<float> real(std::string_view name);
  std::optional<std::string> text(std::string_view name);
  std::optional<Ints> integers(std::string_view name);
  std::optional<std::vector<float>> reals(std::string_view name);
  std::optional<ValueId> tensor(std::string_view name);
  bool flag(std::string_view name, bool usual = false);
  DType dtype(std::string_view name);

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

  /// For an attribute that cannot change the result.
  void ignore(std::string_view name) { read_.emplace(name); }
  std::vector<std::string> unread_attributes() const;

  int input_count() const;
  bool has_input(int position) const;
  ValueId input(int position) const;
  /// Refuses an input that is only known at run time. `role` names it for that message.
  Ints constant_integers(int position, std::string_view role) const;
  /// Inputs from this position on were never read.
  int inputs_read() const { return inputs_read_; }

  int output_count() const;

 private:
  const onnx::AttributeProto* find(std::string_view name, int type);

  const onnx::NodeProto& proto_;
  int64_t opset_;
  const std::filesystem::path& folder_;
  Builder& builder_;
  Lookup lookup_;
  std::set<std::string, std::less<>> read_;
  mutable int inputs_read_ = 0;
};

/// Resolves an axis that may count from the end.
int64_t positive_axis(int64_t axis, int rank);
Dims positive_axes(const Ints& axes, int rank);

}  // namespace lutra::compiler
