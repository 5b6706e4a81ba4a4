// Dynamic int8, which rounds each row to bytes over its own range. runtime/ops/dynamic.h has the
// arithmetic.
#include "backends/vulkan/context.h"
#include "runtime/ops/dynamic.h"

namespace lutra::vulkan {

namespace {

using ops::DynamicLinear;

/// Rounds an input along one axis. The result is floats again, or else a row of words for each
/// line: its codes less 128, then its scale, and then its zero less 128.
Place round_rows(const ShaderContext& at, size_t position, int axis, bool packs) {
  const Shape& shape = at.inputs[position].shape;
  const int64_t depth = shape[axis];
  const int64_t lines = shape.element_count() / depth;
  const Place lows = reduce_along(at, ReduceKind::kMin, {axis, axis + 1}, position);
  const Place highs = reduce_along(at, ReduceKind::kMax, {axis, axis + 1}, position);
  const bool has_bounds = packs && at.inputs.size() > DynamicLinear::kLow;
  const ShaderTarget rounded = at.temporary({lines, packs ? quads_in(depth) + 2 : depth});
  at.launch({.shader = Shader::kRoundRows,
             .threads = lines * (packs ? quads_in(depth) : depth),
             .target = rounded,
             .buffers = {at.input(position), lows, highs},
             .settings = {packs, has_bounds},
             .texels = {has_bounds ? at.input(DynamicLinear::kLow) : Place{},
                        has_bounds ? at.input(DynamicLinear::kHigh) : Place{}}},
            LineParameters{depth, sub_dims(shape, axis + 1, shape.rank()).element_count(), 1, 0});
  return rounded.place;
}

/// One output's weights as signed bytes.
class ByteColumn {
 public:
  ByteColumn(const CompressedWeight& weight, int64_t output) : weight_(weight), output_(output) {
    if (weight.form() == WeightForm::kNibbles) nibbles_.emplace(weight, output);
  }

  float scale() const { return nibbles_ ? nibbles_->scale() : weight_.scale(output_, 0); }
  int zero() const { return nibbles_ ? 0 : weight_.zero(output_, 0) + INT8_MIN; }
  int operator[](int64_t term) const {
    const int code = weight_.code(output_, term);
    if (!nibbles_) return code + INT8_MIN;
    const int64_t block = term / weight_.block();
    return ops::NibblesAsBytes::byte(code, weight_.zero(output_, block),
                                     nibbles_->multiplier(block));
  }

 private:
  const CompressedWeight& weight_;
  int64_t output_;
  std::optional<ops::NibblesAsBytes> nibbles_;
};

/// A word has four terms of one output, and the outputs' words lie side by side.
Constant words_of(const Node& node, const CompressedWeight& weight) {
  const int64_t pitch = round_up(weight.shape()[0], 4);
  const auto fill = [=](std::byte* target) {
    for (int64_t output = 0; output < weight.shape()[0]; ++output) {
      const ByteColumn column(weight, output);
      for (int64_t term = 0; term < weight.terms(); ++term) {
        target[(term / 4 * pitch + output) * 4 + term % 4] = static_cast<std::byte>(column[term]);
      }
    }
  };
  return {{&node, 0}, {round_up(weight.terms(), 4) * pitch, kSignedBytes}, fill};
}

/// Each output has a quad: its scale, its zero, the sum of its bytes, and its bias.
Constant columns_of(const Node& node, const CompressedWeight& weight, const float* bias) {
  const auto fill = [=](std::byte* target) {
    auto* next = reinterpret_cast<float*>(target);
    for (int64_t output = 0; output < weight.shape()[0]; ++output) {
      const ByteColumn column(weight, output);
      int sum = 0;
      for (int64_t term = 0; term < weight.terms(); ++term) sum += column[term];
      const std::array fields{column.scale(), static_cast<float>(column.zero()),
                              static_cast<float>(sum), bias[output]};
      next = std::ranges::copy(fields, next).out;
    }
  };
  return {{&node, 1}, {4 * round_up(weight.shape()[0], 4)}, fill};
}

Status lower_dynamic_linear(const ShaderContext& at) {
  const CompressedWeight weight = at.node.op.get<DynamicLinear>().weight(at.inputs);
  const auto* bias = static_cast<const float*>(at.inputs[DynamicLinear::kBias].data);
  const int64_t outputs = weight.shape()[0];
  const int64_t rows = at.shape.element_count() / outputs;
  at.launch({.shader = at.gpu.has_dot_products ? Shader::kDynamicDot : Shader::kDynamic,
             .threads = quads_in(rows) * quads_in(outputs),
             .target = at.target,
             .is_aligned = outputs % 4 == 0,
             .buffers = {round_rows(at, 0, at.shape.rank() - 1, true),
                         at.list.keep(words_of(at.node, weight))},
             .thread_work = 16 * weight.terms(),
             .texels = {at.list.keep(columns_of(at.node, weight, bias))}},
            DynamicParameters{rows, weight.terms(), outputs});
  return {};
}

Status lower_dynamic_attention(const ShaderContext& at) {
  const auto& attention = at.node.op.get<ops::DynamicAttention>();
  if (at.inputs[1].shape.element_count() == 0) return unsupported("it needs a key");
  const Place queries = round_rows(at, 0, at.inputs[0].shape.rank() - 1, false);
  const int depth_axis = at.inputs[1].shape.rank() - (attention.transposed_keys ? 2 : 1);
  return attend(at, attention, queries, round_rows(at, 1, depth_axis, false));
}

constexpr ShaderRule kDynamicRules[] = {{.op = &kOpDef<DynamicLinear>,
                                         .lower = lower_dynamic_linear,
                                         .types = kNumberTypes | dtype_set(DType::kFloat16),
                                         .fuses = true,
                                         .packs_constants = true},
                                        {&kOpDef<ops::DynamicAttention>, lower_dynamic_attention}};

}  // namespace

std::span<const ShaderRule> dynamic_rules() { return kDynamicRules; }

}  // namespace lutra::vulkan
