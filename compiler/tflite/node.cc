#include "compiler/tflite/node.h"

#include <map>

#include "compiler/lower/operator_table.h"
#include "compiler/tflite/importer.h"

namespace lutra::compiler::tflite {

namespace {

/// The families are in the order of the manual's table.
constexpr Lowerings (*kOwnFamilies[])() = {
    layer_lowerings,   spatial_lowerings,   elementwise_lowerings,
    reduce_lowerings,  movement_lowerings,  indexing_lowerings,
    control_lowerings, detection_lowerings, mediapipe_lowerings};

}  // namespace

int64_t Node::index_of(int position) const {
  if (!has_input(position)) refuse("input ", position, " is missing");
  return inputs_[position];
}

const fb::Tensor& Node::output_tensor(int position) const {
  if (position >= output_count()) refuse("output ", position, " is missing");
  return subgraph_.tensor(outputs_[position]);
}

ValueId Node::moved(int position) const {
  const fb::Tensor& given = input_tensor(position);
  const std::optional<Quantization> own = Quantization::of(given);
  const bool is_alike = own && own->scales.size() == 1 && given.type() == output_tensor(0).type() &&
                        own == Quantization::of(output_tensor(0));
  return is_alike ? stored(position) : input(position);
}

ValueId Node::indices(int position) const {
  or_refuse(
      expect_dtype(join_text("input ", position), graph().operand(stored(position)), kIndexTypes));
  return graph().cast(stored(position), DType::kInt64);
}

ValueId Node::sizes(int position) const {
  const ValueId vector = with_fixed_length(graph(), indices(position));
  or_refuse(expect_rank(join_text("input ", position), graph().operand(vector), 1));
  if (!is_known(graph().shape(vector))) refuse("the length of input ", position, " must be fixed");
  or_refuse(expect_between("a list's length", graph().shape(vector)[0], 0, kMaxStep));
  return vector;
}

int64_t Node::constant_integer(int position, std::string_view role) const {
  const Ints numbers = constant_integers(position, role);
  if (numbers.size() != 1) refuse(role, " has ", numbers.size(), " numbers, expected 1");
  return numbers[0];
}

ValueId Node::weight(int position, const Dims& axes) const {
  const ValueId given = stored(position);
  or_refuse(expect_rank("the weight", graph().operand(given), axes.rank()));
  const ValueId arranged = graph().transpose(given, axes);
  std::optional<Quantization> own = Quantization::of(input_tensor(position));
  if (!own) return arranged;
  own->axis = position_in(axes, own->axis);
  const bool is_on_floats = output_tensor(0).type() == fb::Type::FLOAT32;
  if (is_on_floats) subgraph_.note_dynamic_range();
  if (is_on_floats && graph().dtype(given) == DType::kUint8 && graph().is_constant(arranged) &&
      own->zeros == Ints{0}) {
    // The first converters called the signed weights of a layer on floats unsigned.
    const Operand bytes = graph().operand(arranged);
    return own->dequantize(graph(), graph().constant({DType::kInt8, bytes.shape, bytes.data}));
  }
  return dequantize_weight(graph(), arranged, *own);
}

ValueId Node::activate(ValueId x, fb::Activation activation) const {
  const auto clipped = [&](double low, double high) {
    const DType dtype = graph().dtype(x);
    return onnx("Clip", {x, graph().number(low, dtype), graph().number(high, dtype)});
  };
  switch (activation) {
    case fb::Activation::NONE:
      return x;
    case fb::Activation::RELU:
      return onnx("Relu", {x});
    case fb::Activation::RELU_N1_TO_1:
      return clipped(-1, 1);
    case fb::Activation::RELU6:
      return clipped(0, 6);
    default:
      // LiteRT's kernels would skip it without a word.
      refuse("fused activation ",
             name_or_number(fb::EnumNameActivation(activation), static_cast<int>(activation)),
             " is not supported");
  }
}

const Lowering* find_lowering(std::string_view name) {
  static const auto by_name = [] {
    std::map<std::string_view, Lowering> all;
    for (const auto family : kOwnFamilies) {
      for (const Lowering& lowering : family()) all.emplace(lowering.name, lowering);
    }
    return all;
  }();
  const auto found = by_name.find(name);
  return found != by_name.end() ? &found->second : nullptr;
}

std::string operator_table() { return table_of_operators(kOwnFamilies); }

}  // namespace lutra::compiler::tflite
