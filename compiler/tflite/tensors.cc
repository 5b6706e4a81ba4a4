#include "compiler/tflite/tensors.h"

#include <cmath>

#include "compiler/ir/formula.h"
#include "compiler/ir/reshaping.h"
#include "compiler/tflite/sparse.h"
#include "runtime/ops/quantize.h"

namespace lutra::compiler::tflite {

namespace {

using enum fb::Type;

[[noreturn]] void refuse_type(fb::Type type) {
  refuse("element type ", name_or_number(fb::EnumNameType(type), static_cast<int>(type)),
         " is not supported");
}

/// The bytes of `count` elements in a file.
size_t stored_size(fb::Type type, int64_t count) {
  if (type == INT4) return (count + 1) / 2;
  if (type == INT16) return count * sizeof(int16_t);
  return count * element_size(held_dtype(type)) * (type == COMPLEX64 ? 2 : 1);
}

template <class Held>
ValueId widened(Builder& graph, const Tensor& tensor, const auto& number_at) {
  std::vector<Held> numbers(tensor.shape.element_count());
  for (size_t at = 0; at < numbers.size(); ++at) numbers[at] = static_cast<Held>(number_at(at));
  return graph.constant({tensor.dtype, tensor.shape, numbers.data()});
}

/// The scale, in units of the old one, that fits a row into int8 with the least squared error.
double best_stretch(std::span<const int> row) {
  constexpr int kTrials = 64;
  const auto [low, high] = std::ranges::minmax(row);
  const double least = std::max(low / double{INT8_MIN}, high / double{INT8_MAX});
  if (least <= 1) return 1;
  std::pair best{HUGE_VAL, least};
  for (int trial = 0; trial <= kTrials; ++trial) {
    // A stretch of one only clips, and so leaves every other weight exact.
    const double stretch = trial == kTrials ? 1 : least * (1 + 0.1 * trial / kTrials);
    double error = 0;
    for (const int weight : row) {
      const double code = std::clamp<double>(std::nearbyint(weight / stretch), INT8_MIN, INT8_MAX);
      error += (code * stretch - weight) * (code * stretch - weight);
    }
    best = std::min(best, {error, stretch});
  }
  return best.second;
}

}  // namespace

DType held_dtype(fb::Type type) {
  if (type == INT4) return DType::kInt8;
  if (type == INT16) return DType::kInt32;
  return type == COMPLEX64 ? DType::kFloat32 : outer_dtype(type);
}

DType outer_dtype(fb::Type type) {
  constexpr std::pair<fb::Type, DType> kTypes[] = {
      {FLOAT32, DType::kFloat32}, {FLOAT16, DType::kFloat16}, {FLOAT64, DType::kFloat64},
      {INT8, DType::kInt8},       {UINT8, DType::kUint8},     {INT32, DType::kInt32},
      {INT64, DType::kInt64},     {BOOL, DType::kBool}};
  for (const auto& [known, dtype] : kTypes) {
    if (known == type) return dtype;
  }
  refuse_type(type);
}

Shape shape_of(const fb::Tensor& tensor) {
  or_refuse(expect_between("its rank", length_of(tensor.shape()), 0, Shape::kMaxRank));
  const Shape shape(integers_of(tensor.shape()));
  or_refuse(check_shape(shape));
  return shape;
}

std::optional<Quantization> Quantization::of(const fb::Tensor& tensor) {
  const fb::Quantization* stored = tensor.quantization();
  if (stored == nullptr) return std::nullopt;
  if (stored->scheme() != 0) refuse("scales in blocks, or of a custom kind, are not supported");
  Quantization own{numbers_of(stored->scales()), numbers_of(stored->zeros()), stored->axis()};
  const DTypeSet integers = ops::kByteTypes | kIndexTypes;
  // Old converters give a scale of zero to tensors that have none.
  if (own.scales.empty() || own.scales == std::vector{0.0F} ||
      !contains(integers, held_dtype(tensor.type()))) {
    return std::nullopt;
  }
  if (own.zeros.size() <= 1)
    own.zeros.resize(own.scales.size(), own.zeros.empty() ? 0 : own.zeros[0]);
  if (own.zeros.size() != own.scales.size())
    refuse("it has ", own.scales.size(), " scales and ", own.zeros.size(), " zero points");
  const bool is_unsigned = tensor.type() == UINT8;
  for (size_t at = 0; at < own.scales.size(); ++at) {
    if (!std::isfinite(own.scales[at]) || own.scales[at] < 0) refuse("a scale is ", own.scales[at]);
    or_refuse(expect_between("a zero point", own.zeros[at], is_unsigned ? 0 : INT8_MIN,
                             is_unsigned ? UINT8_MAX : INT8_MAX));
  }
  // Some converters leave a depthwise weight's axis on its bias.
  if (own.scales.size() == 1 || length_of(tensor.shape()) == 1) own.axis = 0;
  return own;
}

namespace {

/// The scales and the zero points, shaped to broadcast against `x`.
std::pair<ValueId, ValueId> spread(Builder& graph, const Quantization& own, ValueId x,
                                   DType zeros) {
  const auto place = [&](ValueId vector) {
    if (own.scales.size() == 1) return as_scalar(graph, vector);
    or_refuse(expect_axes({own.axis}, graph.rank(x)));
    or_refuse(
        expect_shape("the list of scales", graph.operand(vector), {graph.shape(x)[own.axis]}));
    return along_axis(graph, vector, own.axis, graph.rank(x));
  };
  const ValueId scales = place(graph.floats(own.scales));
  return {scales, place(graph.cast(graph.integers(own.zeros), zeros))};
}

}  // namespace

ValueId Quantization::dequantize(Builder& graph, ValueId integers) const {
  if (contains(ops::kByteTypes, graph.dtype(integers))) {
    const auto [scale, zero] = spread(graph, *this, integers, graph.dtype(integers));
    return graph.add(ops::Dequantize{}, {integers, scale, zero});
  }
  const auto [scale, zero] = spread(graph, *this, integers, DType::kFloat32);
  return ((cast(Formula(integers), DType::kFloat32) - Formula(zero)) * Formula(scale)).build(graph);
}

ValueId Quantization::quantize(Builder& graph, ValueId reals, fb::Type type) const {
  if (type == INT8 || type == UINT8) {
    const auto [scale, zero] = spread(graph, *this, reals, held_dtype(type));
    return graph.add(ops::Quantize{}, {reals, scale, zero});
  }
  const auto [scale, zero] = spread(graph, *this, reals, DType::kFloat32);
  Formula steps = Formula(ops::Round{}, {Formula(reals) / Formula(scale)}) + Formula(zero);
  if (type == INT16) steps = {ops::Clamp{{}, INT16_MIN, INT16_MAX}, {steps}};
  if (type == INT4) steps = {ops::Clamp{{}, -8, 7}, {steps}};
  return cast(steps, held_dtype(type)).build(graph);
}

std::optional<ValueId> import_constant(Builder& graph, const File& file, const fb::Tensor& tensor) {
  if (tensor.external_buffer() != 0) refuse("weights in another file are not supported");
  std::span<const std::byte> bytes = file.buffer(tensor.buffer());
  Tensor result{held_dtype(tensor.type()), shape_of(tensor)};
  if (bytes.empty() && tensor.sparsity() == nullptr && !contains(result.shape, 0))
    return std::nullopt;
  if (!is_known(result.shape)) refuse("it has a negative dimension");
  const int64_t count = result.shape.element_count();
  std::vector<std::byte> dense;
  if (tensor.sparsity() != nullptr) {
    if (tensor.type() == INT4) refuse("a sparse INT4 tensor is not supported");
    bytes = dense = densify(*tensor.sparsity(), result.shape, stored_size(tensor.type(), 1), bytes);
  }
  if (const size_t size = stored_size(tensor.type(), count); bytes.size() < size)
    refuse("it holds ", bytes.size(), " bytes, and its shape needs ", size);
  const auto byte_at = [&](size_t at) { return std::to_integer<int>(bytes[at]); };
  switch (tensor.type()) {
    case INT4:
      return widened<int8_t>(graph, result, [&](size_t at) {
        return ((byte_at(at / 2) >> 4 * (at % 2) & 15) ^ 8) - 8;
      });
    case INT16:
      return widened<int32_t>(graph, result, [&](size_t at) {
        return static_cast<int16_t>(byte_at(2 * at) | byte_at(2 * at + 1) << 8);
      });
    case BOOL:
      return widened<uint8_t>(graph, result, [&](size_t at) { return byte_at(at) != 0; });
    case COMPLEX64:
      result.shape.push_back(2);
      or_refuse(check_shape(result.shape));
      [[fallthrough]];
    default:
      result.data = bytes.data();
      return graph.constant(result);
  }
}

ValueId dequantize_weight(Builder& graph, ValueId integers, const Quantization& quantization) {
  const Operand stored = graph.operand(integers);
  if (stored.dtype != DType::kUint8 || stored.data == nullptr || quantization.scales.size() > 1 ||
      stored.shape.rank() < 2 || contains(stored.shape, 0)) {
    return quantization.dequantize(graph, integers);
  }
  const auto zero = static_cast<int>(quantization.zeros[0]);
  const std::vector centred =
      map_list(elements_of<uint8_t>(stored), [&](int q) { return q - zero; });
  const size_t terms = centred.size() / stored.shape[0];
  Quantization own{{}, std::vector<int64_t>(stored.shape[0])};
  std::vector<int8_t> codes;
  codes.reserve(centred.size());
  for (size_t first = 0; first < centred.size(); first += terms) {
    const std::span row = std::span(centred).subspan(first, terms);
    const double stretch = best_stretch(row);
    own.scales.push_back(static_cast<float>(quantization.scales[0] * stretch));
    for (const int weight : row) {
      codes.push_back(static_cast<int8_t>(
          std::clamp<double>(std::nearbyint(weight / stretch), INT8_MIN, INT8_MAX)));
    }
  }
  return own.dequantize(graph, graph.constant({DType::kInt8, stored.shape, codes.data()}));
}

}  // namespace lutra::compiler::tflite
