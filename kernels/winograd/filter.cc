#include "kernels/winograd/filter.h"

#include "kernels/common/pieces.h"

namespace lutra::kernels {

int64_t WinogradFilter::position_step(const Panel& panel) const {
  const Pair parts = parts_of(shape_);
  return apart_in_cache(parts[0] * parts[1] * shape_[kChannels] * panel.columns());
}

Result<WinogradFilter> WinogradFilter::pack(const WinogradRule& rule, PanelPlan plan,
                                            const ConstantWeights& weights) {
  WinogradFilter filter(rule, std::move(plan), weights.weight.shape);
  int64_t total = 0;
  for (const Panel& panel : filter.plan_.panels) {
    filter.widest_panel_ = std::max(filter.widest_panel_, panel.columns());
    total += positions_of(rule) * filter.position_step(panel);
  }
  const int64_t width = round_up(filter.widest_panel_, kCacheLineFloats);
  total += width * (1 + std::ssize(filter.plan_.panels));
  LUTRA_ASSIGN(filter.storage_, Buffer::allocate(total * sizeof(float)));
  const int64_t part_floats = kPartTaps * kPartTaps * filter.shape_[kChannels] * width;
  LUTRA_ASSIGN(const Buffer taps, Buffer::allocate(part_floats * sizeof(float)));

  float* next = std::fill_n(filter.storage_.data<float>(), width, 0.0F);
  for (Panel& panel : filter.plan_.panels) {
    float* transformed = std::fill_n(next, width, 0.0F);
    if (weights.bias != nullptr) {
      std::copy_n(weights.bias + panel.outputs.begin, panel.outputs.size(), next);
    }
    filter.transform(weights.weight, panel, taps.data<float>(), transformed);
    panel.bias = next;
    panel.weights = transformed;
    next = transformed + positions_of(rule) * filter.position_step(panel);
  }
  return filter;
}

void WinogradFilter::transform(const TensorView& weight, const Panel& panel, float* taps,
                               float* output) const {
  const Pieces rows({0, shape_[kHeight]}, kPartTaps);
  const Pieces cols({0, shape_[kWidth]}, kPartTaps);
  const int64_t parts = rows.count() * cols.count();
  // A dot tile keeps its outputs apart. A GEMM tile interleaves them, which makes them one line.
  const int64_t lines = plan_.kind == TileKind::kDot ? panel.outputs.size() : 1;
  const int64_t length = shape_[kChannels] * panel.width;
  for (int64_t part = 0; part < parts; ++part) {
    const Window window{rows[part / cols.count()], cols[part % cols.count()]};
    plan_.pack(weight.with_layout(weight.sliced(kHeight, window.rows).sliced(kWidth, window.cols)),
               panel, taps);
    const int64_t row_step = window.cols.size() * length;
    for (int64_t line = 0; line < lines; ++line) {
      rule_->transform_filter(
          {.count = length,
           .rows = window.rows.size(),
           .cols = window.cols.size(),
           .taps = {taps + line * window.rows.size() * row_step, row_step, length},
           .output = output + (line * parts + part) * length,
           .position_step = position_step(panel)});
    }
  }
}

}  // namespace lutra::kernels
