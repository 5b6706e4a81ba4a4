// Imports the operators of one subgraph: a signature's, a branch, or the body of a loop.
#pragma once

#include "compiler/lower/blocks.h"
#include "compiler/lower/faults.h"
#include "compiler/options.h"
#include "compiler/tflite/tensors.h"

namespace lutra::compiler::tflite {

/// What all the subgraphs of one method share.
struct Import {
  Builder builder;
  const File& file;
  const std::map<std::string, CustomResult>& custom_operators;
  Faults faults{};
  /// With those of a subgraph counted for each call.
  int64_t node_count = 0;
  /// The work and the memory so far, in tensors, indices and bytes of constants.
  size_t spent = 0;
  std::set<std::string> used_custom_operators{};
  /// Whether some layer on floats has integer weights.
  bool is_dynamic_range = false;
  /// A loop's body is imported many times, and its weights once.
  std::map<const fb::Tensor*, ValueId> constants{};

  /// Tables may share their lists, and subgraphs call each other, so a small file could otherwise
  /// take any time and memory.
  void spend(size_t amount);
};

/// A tensor's own name, without those that the converter fused into it.
std::string name_of(const fb::Tensor& tensor);

class Subgraph {
 public:
  Subgraph(Import& import, int64_t index, int depth = 0);

  /// Takes and gives tensors as they are stored. If an operator is refused, the list of faults says
  /// why, and the outputs that depend on it are absent.
  std::vector<std::optional<ValueId>> import(std::span<const ValueId> inputs);

  void note_dynamic_range() { import_.is_dynamic_range = true; }
  Builder& graph() const { return import_.builder; }
  const fb::Tensor& tensor(int64_t index) const {
    return item_of(stored_.tensors(), index, "tensor");
  }
  ValueId stored(int64_t index);
  ValueId real(int64_t index);
  Results call(int64_t index, const Results& inputs);

 private:
  void define(int64_t index, std::optional<ValueId> value);
  void import_operator(const fb::Operator& op);
  std::vector<ValueId> lower(const fb::Operator& op, const std::string& type,
                             const std::string& name);
  ValueId conform(ValueId value, const fb::Tensor& declared) const;

  Import& import_;
  const fb::Subgraph& stored_;
  int depth_;
  /// The value of each tensor so far, or nothing for the output of a refused operator.
  std::map<int64_t, std::optional<ValueId>> values_;
};

}  // namespace lutra::compiler::tflite
