#include "kernels/integer/filter.h"

#include <numeric>

#include "kernels/integer/factor.h"

namespace lutra::kernels {

namespace {

template <class Term>
void pack_gemm_panels(Isa isa, const int8_t* source, const IntFilter& filter, std::byte* panels) {
  const int64_t rows = filter.shape[kHeight];
  const int64_t length = filter.shape[kWidth] * filter.shape[kChannels];
  const int64_t group = filter.gemm.group;
  const PanelLayout layout{int_microkernels(isa), group, rows * filter.depth};
  for (int64_t output = 0; output < filter.shape[0]; ++output) {
    const int64_t channel =
        output / filter.group_outputs() * filter.group_panels() * kPanelChannels +
        output % filter.group_outputs();
    for (int64_t row = 0; row < rows; ++row, source += length) {
      Term* target = reinterpret_cast<Term*>(panels) + layout.position(channel, row * filter.depth);
      for (int64_t term = 0, lane = 0; term < length; ++term) {
        target[lane] = Term{source[term]};
        if (++lane < group) continue;
        lane = 0;
        target += group * kPanelChannels;
      }
    }
  }
}

void pack_depthwise_panels(Isa isa, const int8_t* source, const IntFilter& filter,
                           std::byte* panels) {
  const int64_t taps = filter.shape[kHeight] * filter.shape[kWidth];
  const PanelLayout layout{int_microkernels(isa), filter.gemm.group, round_up(taps, 2)};
  for (int64_t channel = 0; channel < filter.shape[0]; ++channel) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      reinterpret_cast<int16_t*>(panels)[layout.position(channel, tap)] = int16_t{*source++};
    }
  }
}

void pack_depthwise_columns(Isa isa, const int8_t* source, const IntFilter& filter,
                            std::byte* panels) {
  const int64_t group = filter.gemm.group;
  const int64_t height = round_up(filter.shape[kHeight], group);
  const PanelLayout layout{int_microkernels(isa), group, filter.shape[kWidth] * height};
  for (int64_t channel = 0; channel < filter.shape[0]; ++channel) {
    for (int64_t row = 0; row < filter.shape[kHeight]; ++row) {
      for (int64_t col = 0; col < filter.shape[kWidth]; ++col) {
        reinterpret_cast<int8_t*>(panels)[layout.position(channel, col * height + row)] = *source++;
      }
    }
  }
}

IntGemm choose_depthwise(Isa isa, [[maybe_unused]] const Shape& filter) {
#ifdef __x86_64__
  if (has(isa, Isa::kVnni) && filter[kHeight] == 3 && filter[kWidth] == 3)
    return avx512_vnni::kDepthwise;
#elif defined(__aarch64__)
  const int64_t side = filter[kHeight] == filter[kWidth] ? filter[kWidth] : 0;
  if (has(isa, Isa::kDotProd) && (side == 3 || side == 5)) return neon_dot::kDepthwise;
#endif
  const IntMicrokernels& microkernels = int_microkernels(isa);
  return {TermType::kInt16, microkernels.depthwise_group, 1, microkernels.depthwise};
}

/// The fastest tile that this CPU has, for an input with these channels and this zero.
const IntGemm& choose_gemm(Isa isa, [[maybe_unused]] int64_t channels,
                           [[maybe_unused]] int64_t zero) {
#ifdef __aarch64__
  if (has(isa, Isa::kI8mm)) return neon_i8mm::kIntGemm;
  if (has(isa, Isa::kDotProd)) return neon_dot::kIntGemm;
#elif defined(__x86_64__)
  if (has(isa, Isa::kVnni)) return avx512_vnni::kIntGemm;
  // A feature map after a ReLU is nearly all small numbers. A picture is not, but has too few
  // channels anyway.
  constexpr int64_t kHighestZeroAfterRelu = -96;
  if (has(isa, Isa::kAvx2) && zero <= kHighestZeroAfterRelu && channels % Outliers::kTerms == 0)
    return avx2::kSmallGemm;
#endif
  return plain_int_gemm(isa);
}

#ifdef __aarch64__
int64_t scales_step(const IntGemm& gemm) {
  return sizeof(PanelScales) - (gemm.pairs_biases ? 0 : kPanelChannels * sizeof(int32_t));
}

void set_channel(const IntGemm& gemm, PanelScales& panel, int slot, int32_t bias, Factor factor) {
  panel.multiplier[slot] = factor.multiplier;
  constexpr int kHalf = kPanelChannels / 2;
  SlotShifts& shifts = panel.shifts[slot % kHalf];
  shifts.to_top[slot / kHalf] = static_cast<int8_t>(kTopBits - (factor.shift + 1));
  shifts.lift[slot / kHalf] = static_cast<int8_t>(factor.lift);
  if (gemm.pairs_biases) {
    for (const int pixel : {0, 1}) panel.bias[slot / 2 * 4 + 2 * pixel + slot % 2] = bias;
  } else {
    panel.bias[slot] = bias;
  }
}
#else
int64_t scales_step(const IntGemm& /*gemm*/) { return sizeof(PanelScales); }

void set_channel(const IntGemm& /*gemm*/, PanelScales& panel, int slot, int32_t bias,
                 Factor factor) {
  panel.bias[slot] = bias;
  panel.multiplier[slot] = factor.multiplier;
  panel.shift[slot] = factor.shift;
  panel.lift[slot] = factor.lift;
}
#endif

void fill_scales(const KernelRequest& request, const IntGemm& gemm, int64_t zero, int64_t groups,
                 std::byte* target) {
  const Operands inputs = request.inputs;
  const Operand& weight = inputs[ops::IntLayer::kWeight];
  const int64_t outputs = weight.shape[0] / groups;
  const int64_t terms = weight.shape.element_count() / weight.shape[0];
  const int64_t padded = round_up(outputs, kPanelChannels);
  for (int64_t at = 0; at < groups * padded; ++at) {
    int64_t bias = 0;
    Factor factor{0, 1, 0};
    if (at % padded < outputs) {
      const int64_t output = at / padded * outputs + at % padded;
      const int8_t* weights = static_cast<const int8_t*>(weight.data) + output * terms;
      bias = index_at(inputs[ops::IntLayer::kBias], output) -
             zero * std::accumulate(weights, weights + terms, int64_t{0});
      factor = factor_of(ops::IntLayer::rescale(inputs, output));
    }
    auto& panel = *reinterpret_cast<PanelScales*>(target + at / kPanelChannels * scales_step(gemm));
    set_channel(gemm, panel, int_microkernels(request.isa).slots[at % kPanelChannels],
                static_cast<int32_t>(bias), factor);
  }
}

}  // namespace

Result<IntScales> IntScales::pack(const KernelRequest& request, const IntGemm& gemm, int64_t zero,
                                  int64_t groups) {
  const int64_t outputs = request.inputs[ops::IntLayer::kWeight].shape[0];
  const int64_t panels = groups * ceil_div(outputs / groups, kPanelChannels);
  IntScales scales;
  scales.step_ = scales_step(gemm);
  // The last panel is a whole struct.
  const size_t bytes = panels * scales.step_ + (sizeof(PanelScales) - scales.step_);
  LUTRA_ASSIGN(scales.panels_, request.packer.pack(bytes, [&](std::byte* target) {
    std::fill_n(target, bytes, std::byte{});
    fill_scales(request, gemm, zero, groups, target);
    return Status();
  }));
  for (int64_t output = 0; output < outputs; ++output) {
    scales.lifts_ |= factor_of(ops::IntLayer::rescale(request.inputs, output)).lift != 0;
  }
  return scales;
}

Result<IntFilter> IntFilter::pack(const KernelRequest& request, const ops::IntLayer& layer,
                                  int64_t groups) {
  const Isa isa = request.isa;
  const Operand& weight = request.inputs[ops::IntLayer::kWeight];
  const Shape& given = weight.shape;
  IntFilter filter{.shape = given.rank() == 4 ? given : Shape{given[0], 1, 1, given[1]}};
  const Shape& shape = filter.shape;
  filter.is_depthwise = groups > 1 && groups == shape[0] && shape[kChannels] == 1;
  filter.groups = filter.is_depthwise ? 1 : groups;
  filter.gemm = filter.is_depthwise ? choose_depthwise(isa, shape)
                                    : choose_gemm(isa, shape[kChannels], layer.input_zero);
  const bool is_wide = filter.gemm.terms == TermType::kInt16;
  filter.depth = round_up(shape[kWidth] * shape[kChannels], filter.gemm.depth_unit);
  const bool is_in_columns = filter.is_depthwise && !is_wide;
  const int64_t terms = is_in_columns ? shape[kWidth] * round_up(shape[kHeight], filter.gemm.group)
                                      : round_up(shape[kHeight] * filter.depth, 2);
  filter.panel_bytes = terms * kPanelChannels * (is_wide ? 2 : 1);
  const int64_t zero = layer.input_zero - (filter.gemm.terms == TermType::kUint8 ? INT8_MIN : 0);
  LUTRA_ASSIGN(filter.scales, IntScales::pack(request, filter.gemm, zero, filter.groups));
  const auto pack_gemm = is_wide ? pack_gemm_panels<int16_t> : pack_gemm_panels<int8_t>;
  const auto pack_depthwise = is_wide ? pack_depthwise_panels : pack_depthwise_columns;
  const auto pack_panels = filter.is_depthwise ? pack_depthwise : pack_gemm;
  const int64_t bytes = filter.groups * filter.group_panels() * filter.panel_bytes;
  LUTRA_ASSIGN(filter.weights, request.packer.pack(bytes, [&](std::byte* target) {
    std::fill_n(target, bytes, std::byte{});
    pack_panels(isa, static_cast<const int8_t*>(weight.data), filter, target);
    return Status();
  }));
  return filter;
}

}  // namespace lutra::kernels
