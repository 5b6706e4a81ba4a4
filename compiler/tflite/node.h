// One operator of a .tflite file, as its lowering sees it.
//
// A lowering works on real numbers. Its quantized inputs are dequantized, and its results are
// quantized again, so that compiler/quantize/fold_pairs.h makes integer nodes of it.
#pragma once

#include "compiler/lower/blocks.h"
#include "compiler/lower/lowerings.h"
#include "compiler/tflite/subgraph.h"
#include "runtime/ops/sliding.h"

namespace lutra::compiler::tflite {

class Node {
 public:
  Node(Subgraph& subgraph, const fb::Operator& op)
      : subgraph_(subgraph),
        op_(op),
        inputs_(integers_of(op.inputs())),
        outputs_(integers_of(op.outputs())) {}

  Builder& graph() const { return subgraph_.graph(); }
  ValueId add(const Op& op, std::vector<ValueId> inputs) const {
    return graph().add(op, std::move(inputs));
  }
  ValueId build(const Formula& formula) const { return formula.build(graph()); }
  ValueId onnx(std::string_view op, const GivenInputs& inputs, Attributes attributes = {}) const {
    return add_onnx(graph(), op, inputs, std::move(attributes));
  }

  /// The options of one of model.fbs's tables, which are its defaults if the file has none.
  template <class Table>
  auto options() const {
    typename Table::NativeTableType own;
    if (op_.options_type() != fb::OptionsTraits<Table>::enum_value) {
      if (op_.options_type() != fb::Options::NONE) refuse("it has another operator's options");
    } else if (op_.options() != nullptr) {
      static_cast<const Table*>(op_.options())->UnPackTo(&own);
    }
    return own;
  }
  const fb::Operator& stored_operator() const { return op_; }
  std::vector<uint8_t> custom_options() const { return numbers_of(op_.custom_options()); }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  bool has_input(int position) const { return position < input_count() && inputs_[position] >= 0; }
  const fb::Tensor& input_tensor(int position) const {
    return subgraph_.tensor(index_of(position));
  }
  /// The numbers that an input stands for.
  ValueId input(int position) const { return subgraph_.real(index_of(position)); }
  Formula term(int position) const { return Formula(input(position)); }
  /// An input's own elements, which are integers if it is quantized.
  ValueId stored(int position) const { return subgraph_.stored(index_of(position)); }
  /// An input's own elements if the first output is quantized alike, and otherwise its numbers.
  ValueId moved(int position) const;
  /// Sizes, positions or axes, as int64.
  ValueId indices(int position) const;
  /// As `indices`, for a vector of fixed length.
  ValueId sizes(int position) const;
  Ints constant_integers(int position, std::string_view role) const {
    return compiler::constant_integers(graph(), stored(position), role);
  }
  int64_t constant_integer(int position, std::string_view role) const;
  /// A layer's weight, transposed so that its first axis is the output.
  ValueId weight(int position, const Dims& axes) const;

  int output_count() const { return static_cast<int>(outputs_.size()); }
  const fb::Tensor& output_tensor(int position) const;

  /// Applies a fused activation.
  ValueId activate(ValueId x, fb::Activation activation) const;
  /// Adds another subgraph, on inputs as they are stored.
  Results call(int64_t subgraph, const Results& inputs) const {
    return subgraph_.call(subgraph, inputs);
  }

 private:
  int64_t index_of(int position) const;

  Subgraph& subgraph_;
  const fb::Operator& op_;
  Ints inputs_;
  Ints outputs_;
};

/// A result of integers is taken as it is stored. One of floats is quantized if its tensor is.
struct Lowering {
  std::string_view name;
  std::function<Lowered(const Node& node)> lower;
  /// What the manual says is refused, or slow.
  std::string_view limits{};
};
using Lowerings = std::vector<Lowering>;

Lowerings control_lowerings();
Lowerings detection_lowerings();
Lowerings elementwise_lowerings();
Lowerings indexing_lowerings();
Lowerings layer_lowerings();
Lowerings mediapipe_lowerings();
Lowerings movement_lowerings();
Lowerings reduce_lowerings();
Lowerings spatial_lowerings();

/// The lowering of a builtin or a custom operator, or null if Lutra lacks it.
const Lowering* find_lowering(std::string_view name);

Sliding sliding_of(fb::Padding padding, Pair stride, Pair dilation = {1, 1});
/// The inputs are the image, the weight and the bias, at these positions. `size` is the result's
/// height and width.
ValueId add_transposed_conv(const Node& node, std::array<int, 3> positions, const Sliding& sliding,
                            ValueId size);

}  // namespace lutra::compiler::tflite
