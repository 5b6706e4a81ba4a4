#include "runtime/ops/sensitivity.h"

#include <bit>
#include <cmath>
#include <vector>

#include "runtime/ops/compressed_weight.h"

namespace lutra {

namespace {

std::span<const float> elements_in(const Operand& constant) {
  return {static_cast<const float*>(constant.data),
          static_cast<size_t>(constant.shape.element_count())};
}

/// The largest power of two that divides a positive normal number.
float unit_of(float number) {
  constexpr uint32_t kImplicitBit = 1U << 23;
  const uint32_t mantissa = std::bit_cast<uint32_t>(number) % kImplicitBit + kImplicitBit;
  return number / static_cast<float>(mantissa >> std::countr_zero(mantissa));
}

/// A trained filter fails both tests within its first few weights.
bool is_exact_filter(const Operand& weights, int64_t channel, int64_t terms) {
  // Weights that were trained or stored in 16 bits span more units than this.
  constexpr float kMostUnits = 1024;
  bool has_sign[2]{};
  float largest = 0;
  float unit = INFINITY;
  const CompressedWeight* compressed = CompressedWeight::of(weights);
  for (int64_t term = 0; term < terms; ++term) {
    const float weight = compressed != nullptr
                             ? compressed->at(channel, term)
                             : static_cast<const float*>(weights.data)[channel * terms + term];
    // Kernels take a denormal for zero.
    if (!std::isnormal(weight)) continue;
    has_sign[weight < 0 ? 1 : 0] = true;
    largest = std::max(largest, std::fabs(weight));
    unit = std::min(unit, unit_of(std::fabs(weight)));
    if (has_sign[0] && has_sign[1] && unit < 1 && largest > kMostUnits * unit) return false;
  }
  // A pruned filter gives zeros under any algorithm.
  return largest > 0;
}

bool is_float_constant(const Operand& operand) {
  return operand.data != nullptr && operand.dtype == DType::kFloat32;
}

bool is_constant_weight(const Operand& operand) {
  return is_float_constant(operand) || CompressedWeight::of(operand) != nullptr;
}

}  // namespace

bool has_exact_filter(const Operand& weight) {
  if (!is_constant_weight(weight) || contains(weight.shape, 0)) return false;
  const int64_t terms = weight.shape.element_count() / weight.shape[0];
  for (int64_t channel = 0; channel < weight.shape[0]; ++channel) {
    if (is_exact_filter(weight, channel, terms)) return true;
  }
  return false;
}

bool all_finite(std::span<const float> values) {
  // The loop has no early exit, so that the compiler can use vectors.
  constexpr uint32_t kExponent = 0x7F800000;
  uint32_t found = 0;
  for (const float value : values)
    found |= (std::bit_cast<uint32_t>(value) & kExponent) + 0x00800000;
  return found >> 31 == 0;
}

bool all_finite(const Operand& weight) {
  const CompressedWeight* compressed = CompressedWeight::of(weight);
  if (compressed == nullptr) {
    return all_finite(elements_in(weight));
  }
  std::vector<float> row(compressed->terms());
  for (int64_t channel = 0; channel < weight.shape[0]; ++channel) {
    compressed->expand({channel, channel + 1}, row.data());
    if (!all_finite(std::span<const float>(row))) return false;
  }
  return true;
}

Sensitivity through_layer(Operands inputs, Sensitivity result) {
  if (result == 0) return 0;
  if (!is_constant_weight(inputs[1]) || has_exact_filter(inputs[1])) return through_sum(result);
  const bool has_bias =
      inputs.size() > 2 && is_float_constant(inputs[2]) &&
      std::ranges::any_of(elements_in(inputs[2]), [](float bias) { return bias != 0; });
  return has_bias ? 0 : result & kAtZero;
}

}  // namespace lutra
