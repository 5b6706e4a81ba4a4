// An integer layer's weights and scales, packed in panels.
#pragma once

#include "kernels/integer/microkernels.h"
#include "runtime/kernel/kernel_registry.h"
#include "runtime/ops/integer.h"

namespace lutra::kernels {

/// The scales of each group's panels. The biases take in `zero`, the term that stands for 0.
class IntScales {
 public:
  static Result<IntScales> pack(const KernelRequest& request, const IntGemm& gemm, int64_t zero,
                                int64_t groups);

  const PanelScales& operator[](int64_t panel) const {
    return *reinterpret_cast<const PanelScales*>(panels_.bytes.data() + panel * step_);
  }
  bool lifts() const { return lifts_; }

 private:
  FileBytes panels_;
  /// The bytes from one panel to the next.
  int64_t step_ = 0;
  bool lifts_ = false;
};

/// The position of each weight among panels.
struct PanelLayout {
  const IntMicrokernels& microkernels;
  /// The value of IntGemm::group.
  int64_t group;
  /// The terms of one panel, with padding.
  int64_t depth;

  int64_t position(int64_t channel, int64_t term) const {
    return (channel / kPanelChannels * depth + term / group * group) * kPanelChannels +
           microkernels.slots[channel % kPanelChannels] * group + term % group;
  }
};

struct IntFilter {
  /// [O, KH, KW, C / groups], also for a linear layer.
  Shape shape;
  /// A depthwise filter counts as one group.
  int64_t groups = 1;
  bool is_depthwise = false;
  /// A depthwise tile has the same form.
  IntGemm gemm{};
  /// The value of PanelBlock::depth.
  int64_t depth = 0;
  int64_t panel_bytes = 0;
  FileBytes weights{};
  IntScales scales{};

  static Result<IntFilter> pack(const KernelRequest& request, const ops::IntLayer& layer,
                                int64_t groups);

  int64_t group_outputs() const { return shape[0] / groups; }
  int64_t group_panels() const { return ceil_div(group_outputs(), kPanelChannels); }
};

}  // namespace lutra::kernels
