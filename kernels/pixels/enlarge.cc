// The instruction that enlarges a smaller picture. It widens each row of that once for a strip, and
// keeps the last few in a ring.
#include "kernels/common/real.h"
#include "kernels/pixels/instructions.h"
#include "kernels/resize/passes.h"

namespace lutra::kernels {

namespace {

constexpr int64_t kMaxTaps = 8;
constexpr int64_t kRingStep = kPassPixels + 16;

class Enlarge final : public Instruction {
 public:
  Enlarge(Isa isa, size_t input, const Node& node, Operands inputs, const Shape& result)
      : Instruction(DType::kFloat32, result[kChannels]),
        blend_(choose_passes(resize_microkernels<float>(isa), node.op.get<ops::Resize>(),
                             node.sensitivity)),
        copier_(copy_microkernels(isa).copy),
        input_(input),
        rows_(node.op.get<ops::Resize>().resolve(inputs, kHeight)) {
    const ops::ResizeAxis cols = node.op.get<ops::Resize>().resolve(inputs, kWidth);
    weight_step_ = cols.max_taps();
    weights_.resize(result[kWidth] * weight_step_);
    int64_t widest = 0;
    for (int64_t col = 0; col < result[kWidth]; ++col) {
      const Range taps = cols.taps(col);
      taps_.push_back({static_cast<int32_t>(taps.begin), static_cast<int32_t>(taps.size())});
      cols.weights(col, &weights_[col * weight_step_]);
      widest =
          std::max(widest, taps.end - taps_[std::max<int64_t>(col + 1 - kPassPixels, 0)].first);
    }
    ring_floats_ = rows_.max_taps() * planes * kRingStep;
    state_bytes = sizeof(Strip) + sizeof(float) * (ring_floats_ + (kPassPixels + widest) * planes +
                                                   kResizeOverread);
  }

  Status run(const Pass& pass) const override {
    const auto [rows, cols] = pass.window;
    if (pass.starts_strip) start_strip(*new (pass.memory + state_offset) Strip, cols);
    Strip& strip = *std::launder(reinterpret_cast<Strip*>(pass.memory + state_offset));
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const Range taps = rows_.taps(row);
      float weights[kMaxTaps];
      rows_.weights(row, weights);
      const float* widened[kMaxTaps];
      for (int64_t tap = 0; tap < taps.size(); ++tap)
        widened[tap] = widen(pass, strip, taps.begin + tap);
      for (int64_t plane = 0; plane < planes; ++plane) {
        blend_.rows(widened, weights, taps.size(), plane * kRingStep, cols.size(),
                    reinterpret_cast<float*>(line(pass, plane)) + (row - rows.begin) * cols.size());
      }
    }
    return {};
  }

 private:
  /// The ring follows it, and then room for one row at each width.
  struct alignas(kAlignment) Strip {
    /// The source's columns, from which `taps` count.
    Range cols;
    std::array<int64_t, kMaxTaps> held_rows;
    std::array<Taps, kPassPixels> taps;
  };

  void start_strip(Strip& strip, Range cols) const {
    const Taps& last = taps_[cols.end - 1];
    strip.cols = {taps_[cols.begin].first, last.first + last.count};
    strip.held_rows.fill(-1);
    for (int64_t col = cols.begin; col < cols.end; ++col)
      strip.taps[col - cols.begin] = {taps_[col].first - taps_[cols.begin].first, taps_[col].count};
  }

  /// Gives the planes of one of the source's rows, at the strip's width.
  const float* widen(const Pass& pass, Strip& strip, int64_t row) const {
    const int64_t slot = row % rows_.max_taps();
    auto* ring = reinterpret_cast<float*>(&strip + 1);
    float* held = ring + slot * planes * kRingStep;
    if (std::exchange(strip.held_rows[slot], row) == row) return held;
    const TensorView& source = pass.call.inputs[input_];
    const Range cols = pass.window.cols;
    float* wide = ring + ring_floats_;
    float* narrow = wide + kPassPixels * planes;
    const bool is_dense = source.strides[kWidth] == planes;
    (holds_halves(source) ? convert_precision : copier_)(
        element_size(source.dtype),
        {is_dense ? 1 : strip.cols.size(), is_dense ? strip.cols.size() * planes : planes,
         source.address(source.position({0, row, strip.cols.begin, 0})), source.strides[kWidth], 1,
         narrow, planes, 1});
    std::fill_n(narrow + strip.cols.size() * planes, kResizeOverread, 0.0F);
    blend_.cols(
        narrow,
        {cols.size(), strip.taps.data(), &weights_[cols.begin * weight_step_], weight_step_},
        planes, {planes == 1 ? held : wide, planes});
    if (planes > 1)
      copier_(sizeof(float), {planes, cols.size(), wide, 1, planes, held, kRingStep, 1});
    return held;
  }

  const BlendPasses<float>& blend_;
  BlockCopier copier_;
  size_t input_;
  ops::ResizeAxis rows_;
  /// For each column of the result.
  std::vector<Taps> taps_;
  std::vector<float> weights_;
  int64_t weight_step_ = 0;
  int64_t ring_floats_ = 0;
};

}  // namespace

bool is_enlargement(const ops::Resize& op, Operands inputs, const Shape& result) {
  // No photo is wider, and each column has an entry in a table.
  constexpr int64_t kWidest = 1 << 17;
  const auto grows = [&](ImageAxis axis) {
    return result[axis] >= inputs[0].shape[axis] && op.resolve(inputs, axis).max_taps() <= kMaxTaps;
  };
  return op.sampling.coordinates != ops::ResizeCoordinates::kCrop && result[kBatch] == 1 &&
         result[kWidth] <= kWidest && grows(kHeight) && grows(kWidth);
}

InstructionPointer enlarge_planes(Isa isa, size_t input, const Node& resize, Operands inputs,
                                  const Shape& result) {
  return std::make_unique<Enlarge>(isa, input, resize, inputs, result);
}

}  // namespace lutra::kernels
