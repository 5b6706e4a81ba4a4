#include "kernels/conv/filter.h"

namespace lutra::kernels {

namespace {

using Kind = Filter::Kind;

// It looks only at channels, so that every phase of a transposed convolution chooses alike.
Kind choose_kind(int64_t lanes, int64_t inputs, int64_t outputs, int64_t groups) {
  if (groups > 1 && inputs == 1 && outputs == 1) return Kind::kDepthwise;
  // A dot tile wastes no lane on few outputs, but needs some depth to repay summing its lanes.
  const bool narrow = outputs <= ConvMicrokernels::kMaxWidth && outputs < lanes;
  return narrow && inputs >= 2 * outputs && 2 * inputs >= lanes ? Kind::kDot : Kind::kGemm;
}

/// How many vectors wide the next GEMM panel should be, with this many channels still to cover.
int64_t next_panel_vectors(const ConvMicrokernels& microkernels, int64_t channels) {
  const int64_t vectors = ceil_div(channels, microkernels.lanes);
  if (vectors <= microkernels.max_vectors) return vectors;
  // A panel of one vector loads once for every multiply, so avoid leaving one for last.
  const int64_t best = microkernels.best_vectors;
  return vectors == best + 1 ? ceil_div(vectors, 2) : best;
}

std::vector<Panel> plan_panels(const ConvMicrokernels& microkernels, Kind kind, const Shape& shape,
                               int64_t groups) {
  if (kind == Kind::kDepthwise) {
    return {{microkernels.depthwise, {0, groups}, 0, groups, nullptr, nullptr}};
  }
  std::vector<Panel> panels;
  const int64_t outputs = shape[0] / groups;
  for (int64_t group = 0; group < groups; ++group) {
    for (Range rest{group * outputs, (group + 1) * outputs}; !rest.empty();) {
      Panel panel{{}, rest, group * shape[kChannels], 1, nullptr, nullptr};
      if (kind == Kind::kDot) {
        panel.tile = microkernels.dot[outputs - 1];
      } else {
        const int64_t vectors = next_panel_vectors(microkernels, rest.size());
        panel.tile = microkernels.gemm[vectors - 1];
        panel.width = vectors * microkernels.lanes;
        panel.outputs.end = std::min(rest.end, rest.begin + panel.width);
      }
      panels.push_back(panel);
      rest.begin = panel.outputs.end;
    }
  }
  return panels;
}

/// Writes one output channel's weights `step` floats apart.
void copy_channel(const TensorView& weight, int64_t output, float* packed, int64_t step) {
  for (int64_t row = 0; row < weight.shape[kHeight]; ++row) {
    for (int64_t col = 0; col < weight.shape[kWidth]; ++col) {
      const float* source = weight.pixel(output, row, col);
      for (int64_t input = 0; input < weight.shape[kChannels]; ++input) {
        packed[input * step] = source[input * weight.strides[kChannels]];
      }
      packed += weight.shape[kChannels] * step;
    }
  }
}

}  // namespace

std::optional<ConstantWeights> ConstantWeights::of(Operands inputs) {
  if (inputs[1].data == nullptr || inputs.back().data == nullptr) return std::nullopt;
  return ConstantWeights{TensorView::dense(DType::kFloat32, inputs[1].shape, inputs[1].data),
                         inputs.size() > 2 ? static_cast<const float*>(inputs[2].data) : nullptr};
}

Result<Filter> Filter::pack(const ConvMicrokernels& microkernels, const TensorView& weight,
                            const float* bias, int64_t groups) {
  Filter filter;
  const Shape& shape = filter.shape_ = weight.shape;
  filter.kind_ = choose_kind(microkernels.lanes, shape[kChannels], shape[0] / groups, groups);
  filter.can_join_taps_ = filter.kind_ == Kind::kGemm || shape[kChannels] % microkernels.lanes == 0;
  filter.panels_ = plan_panels(microkernels, filter.kind_, shape, groups);

  const int64_t terms = shape[kHeight] * shape[kWidth] * shape[kChannels];
  const auto bias_size = [&](const Panel& panel) {
    return round_up(panel.outputs.size(), microkernels.lanes);
  };
  const auto size = [&](const Panel& panel) {
    const int64_t columns = std::max(panel.width, panel.outputs.size());
    return bias_size(panel) + round_up(terms * columns, microkernels.lanes);
  };
  int64_t total = 0;
  for (const Panel& panel : filter.panels_) total += size(panel);
  LUTRA_ASSIGN(filter.storage_, Buffer::allocate_zeroed(total * sizeof(float)));

  auto* next = filter.storage_.data<float>();
  for (Panel& panel : filter.panels_) {
    float* weights = next + bias_size(panel);
    for (int64_t column = 0; column < panel.outputs.size(); ++column) {
      const int64_t output = panel.outputs.begin + column;
      if (bias != nullptr) next[column] = bias[output];
      copy_channel(weight, output, weights + column * (filter.kind_ == Kind::kDot ? terms : 1),
                   panel.width);
    }
    panel.bias = next;
    panel.weights = weights;
    next += size(panel);
  }
  return filter;
}

}  // namespace lutra::kernels
