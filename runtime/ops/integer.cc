#include "runtime/ops/integer.h"

#include <cmath>

#include "runtime/ops/matmul.h"

namespace lutra::ops {

namespace {

Status expect_zero(int64_t zero) { return expect_between("a zero", zero, INT8_MIN, INT8_MAX); }

Status expect_constant(std::string_view role, const Operand& operand, DType dtype, int64_t length) {
  if (operand.data == nullptr) return invalid(role, " must be a constant");
  return expect_vector(role, operand, dtype_set(dtype), length);
}

/// A layer's shapes follow the rules of its float operator.
template <class FloatLayer>
Result<Operand> infer_like(const FloatLayer& layer, Operands inputs) {
  const Operand floats[] = {{DType::kFloat32, inputs[0].shape}, {DType::kFloat32, inputs[1].shape}};
  LUTRA_ASSIGN(const Operand output, layer.infer(floats));
  return Operand{DType::kInt8, output.shape};
}

Result<Operand> infer_pair(Operands inputs, Pair zeros, const IntOutput& output) {
  LUTRA_TRY(Broadcasting::expect_pair(inputs, kInt8Only));
  for (const int64_t zero : zeros) LUTRA_TRY(expect_zero(zero));
  LUTRA_TRY(output.check());
  return Broadcasting::broadcast(DType::kInt8, inputs);
}

}  // namespace

Status IntOutput::check() const {
  LUTRA_TRY(expect_zero(zero));
  LUTRA_TRY(expect_between("min", min, INT8_MIN, INT8_MAX));
  return expect_between("max", max, min, INT8_MAX);
}

Status IntLayer::check(Operands inputs) const {
  LUTRA_TRY(expect_dtype("input", inputs[kInput], kInt8Only));
  const Operand& weight = inputs[kWeight];
  LUTRA_TRY(expect_dtype("weight", weight, kInt8Only));
  if (contains(weight.shape, 0)) return invalid("weight ", weight.shape, " is empty");
  if (weight.data == nullptr) return invalid("weight must be a constant");
  const int64_t channels = weight.shape[0];
  LUTRA_TRY(expect_constant("bias", inputs[kBias], DType::kInt32, channels));
  LUTRA_TRY(expect_constant("multiplier", inputs[kMultiplier], DType::kInt32, channels));
  LUTRA_TRY(expect_constant("shift", inputs[kShift], DType::kInt8, channels));
  for (int64_t channel = 0; channel < channels; ++channel) {
    LUTRA_TRY(rescale(inputs, channel).check());
  }
  LUTRA_TRY(expect_zero(input_zero));
  return output.check();
}

Result<Operand> IntConv2d::infer(Operands inputs) const {
  LUTRA_ASSIGN(const Operand result, infer_like(conv, inputs));
  LUTRA_TRY(check(inputs));
  return result;
}

Result<Operand> IntLinear::infer(Operands inputs) const {
  LUTRA_ASSIGN(const Operand result, infer_like(Linear{}, inputs));
  LUTRA_TRY(check(inputs));
  return result;
}

Result<Operand> IntAdd::infer(Operands inputs) const {
  LUTRA_TRY(expect_between("the first weight", weights[0], 0, kMaxTermWeight));
  LUTRA_TRY(expect_between("the second weight", weights[1], -kMaxTermWeight, kMaxTermWeight));
  LUTRA_TRY(expect_between("shift", shift, 0, kMaxTermShift));
  return infer_pair(inputs, zeros, output);
}

Result<Operand> IntMul::infer(Operands inputs) const {
  LUTRA_TRY(rescale.check());
  return infer_pair(inputs, zeros, output);
}

Result<Operand> IntPRelu::infer(Operands inputs) const {
  LUTRA_TRY(expect_dtype("input", inputs[0], kInt8Only));
  const Shape& shape = inputs[0].shape;
  if (shape.rank() == 0) return invalid("input has no axis of channels");
  LUTRA_TRY(expect_constant("slopes", inputs[1], DType::kInt32, shape[shape.rank() - 1]));
  for (int64_t channel = 0; channel < inputs[1].shape[0]; ++channel) {
    LUTRA_TRY(
        expect_between("a slope", index_at(inputs[1], channel), -kMaxTermWeight, kMaxTermWeight));
  }
  LUTRA_TRY(expect_zero(input_zero));
  LUTRA_TRY(expect_between("weight", weight, 0, kMaxTermWeight));
  LUTRA_TRY(expect_between("shift", shift, 0, kMaxTermShift));
  LUTRA_TRY(output.check());
  return Operand{DType::kInt8, shape};
}

Result<Operand> IntTable::infer(Operands inputs) {
  LUTRA_TRY(expect_dtype("input", inputs[0], kInt8Only));
  LUTRA_TRY(expect_constant("table", inputs[1], DType::kInt8, kEntries));
  return Operand{DType::kInt8, inputs[0].shape};
}

Status IntAverage::check(const Operand& input, int64_t rows, int64_t cols) const {
  LUTRA_TRY(expect_dtype("input", input, kInt8Only));
  if (rows > 0 && cols > kMaxCount / rows) {
    return invalid("an int8 mean of ", rows, "x", cols, " pixels is over the limit of ", kMaxCount);
  }
  if (scale <= 0 || !std::isfinite(scale)) return invalid("scale must be positive and finite");
  LUTRA_TRY(expect_zero(input_zero));
  return output.check();
}

Result<Operand> IntAvgPool2d::infer(Operands inputs) const {
  LUTRA_TRY(average.check(inputs[0], pool.kernel[0], pool.kernel[1]));
  return pool.pooled(inputs[0]);
}

Result<Operand> IntMean::infer(Operands inputs) const {
  LUTRA_TRY(expect_rank("input", inputs[0], 4));
  const Shape& image = inputs[0].shape;
  LUTRA_TRY(average.check(inputs[0], image[kHeight], image[kWidth]));
  return Operand{DType::kInt8, {image[kBatch], 1, 1, image[kChannels]}};
}

Result<Operand> IntUpsample::infer(Operands inputs) const {
  LUTRA_TRY(expect_dtype("input", inputs[0], kInt8Only));
  LUTRA_TRY(expect_rank("input", inputs[0], 4));
  Shape shape = inputs[0].shape;
  for (const int which : {0, 1}) {
    LUTRA_TRY(expect_between("a factor", factors[which], 1, kMaxFactor));
    shape[kHeight + which] = dim_product(shape[kHeight + which], factors[which]);
  }
  return Operand{DType::kInt8, shape};
}

IntUpsample::Taps IntUpsample::taps(const Shape& image, ImageAxis axis, int64_t out) const {
  const int64_t factor = factors[axis - kHeight];
  if (!bilinear) return {out / factor, out / factor, 0};
  const int64_t position = 2 * out + 1 - factor;
  const int64_t first = floor_div(position, 2 * factor);
  return {std::max<int64_t>(first, 0), std::min(first + 1, image[axis] - 1),
          position - first * 2 * factor};
}

Window IntUpsample::input_window(Operands inputs, const Window& window) const {
  const auto inputs_for = [&](ImageAxis axis, Range outputs) {
    return Range{taps(inputs[0].shape, axis, outputs.begin).first,
                 taps(inputs[0].shape, axis, outputs.end - 1).second + 1};
  };
  return {inputs_for(kHeight, window.rows), inputs_for(kWidth, window.cols)};
}

}  // namespace lutra::ops
