#include "kernels/common/layer_weights.h"

namespace lutra::kernels {

Result<TensorView> FloatWeights::of(Range channels) {
  const CompressedWeight* compressed = CompressedWeight::of(weight_);
  if (compressed == nullptr) {
    return TensorView::dense(DType::kFloat32, {}, weight_.data).with_layout(taps_);
  }
  if (const uint64_t bytes = sizeof(float) * channels.size() * compressed->terms();
      bytes > expanded_.size()) {
    LUTRA_ASSIGN(expanded_, Buffer::allocate(bytes));
  }
  compressed->expand(channels, expanded_.data<float>());
  Layout layout = taps_;
  layout.offset -= channels.begin * compressed->terms();
  return TensorView{layout, DType::kFloat32, expanded_.data()};
}

}  // namespace lutra::kernels
