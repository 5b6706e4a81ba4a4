// Imports a method one operator at a time, as the Python package translates PyTorch's.
//
// The operators are those of the ONNX importer, so both share one set of lowerings, and those in
// torch/lowerings.h.
#pragma once

#include "compiler/onnx/node.h"
#include "compiler/signature.h"

namespace lutra::compiler {

class Assembler {
 public:
  using Attributes = decltype(NodeDescription::attributes);

  Assembler(std::string method, std::span<const Declaration> inputs,
            std::span<const Declaration> outputs, Options options);

  Builder& graph() { return graph_; }
  /// Half precision arrives as float32.
  const std::vector<ValueId>& inputs() const { return inputs_; }

  /// Gives `output_count` values. Refuses an input or an attribute that the operator does not read.
  std::vector<ValueId> add(std::string_view op, std::span<const std::optional<ValueId>> inputs,
                           Attributes attributes, int output_count);

  /// The model's names for the inputs that the options tie to outputs.
  std::vector<std::string> tied_inputs() const;
  /// Makes an input and an output a buffer of the module, which starts as this tensor.
  void keep(std::string input, std::string output, const Tensor& first);

  /// Gives the finished graph, and leaves this one empty.
  Graph finish(std::span<const ValueId> outputs);

  /// Refuses a value that is not this graph's.
  ValueId checked(ValueId value) const;

 private:
  Builder graph_;
  Options options_;
  Signature signature_;
  std::vector<ValueId> inputs_;
};

}  // namespace lutra::compiler
