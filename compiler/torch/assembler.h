// Imports a method one operator at a time, as the Python package translates PyTorch's.
//
// The operators are those of the ONNX importer, so both share one set of lowerings, and those in
// torch/lowerings.h.
#pragma once

#include "compiler/lower/blocks.h"
#include "compiler/lower/lowerings.h"
#include "compiler/signature.h"

namespace lutra::compiler {

class Assembler {
 public:
  using Values = std::vector<ValueId>;

  Assembler(std::string method, std::span<const Declaration> inputs,
            std::span<const Declaration> outputs, Options options);

  Builder& graph() { return graph_; }
  /// Half precision arrives as float32.
  const std::vector<ValueId>& inputs() const { return inputs_; }

  /// As `lower_with`.
  Values add(std::string_view op, const GivenInputs& inputs, Attributes attributes,
             int output_count);
  /// As `add_branches`.
  Values branch(ValueId condition, const std::function<Values()>& if_true,
                const std::function<Values()>& if_false);
  /// As `add_loop`. The body gives the next carried values, and then whether to go on.
  Values loop(ValueId condition, const Values& first, const std::function<Values(Values)>& body);

  /// The model's names for the inputs that the options tie to outputs.
  std::vector<std::string> tied_inputs() const;
  /// Makes an input and an output a buffer of the module, which starts as this tensor.
  void keep(std::string input, std::string output, const Tensor& first);

  /// Gives the finished graph, and leaves this one empty.
  Graph finish(std::span<const ValueId> outputs);

  /// Refuses a value that is not this graph's.
  ValueId checked(ValueId value) const;

 private:
  Results as_results(const Values& values) const;

  Builder graph_;
  Options options_;
  Signature signature_;
  std::vector<ValueId> inputs_;
};

}  // namespace lutra::compiler
