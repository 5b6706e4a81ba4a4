// The instruction that enlarges a smaller picture. It widens each row of that once for a strip, and
// keeps the last few in a ring.
#include <bit>

#include "kernels/common/pieces.h"
#include "kernels/common/real.h"
#include "kernels/pixels/instructions.h"
#include "kernels/pixels/microkernels.h"
#include "kernels/pixels/widening_microkernels.h"
#include "kernels/resize/passes.h"

namespace lutra::kernels {

namespace {

constexpr int64_t kMaxTaps = 8;
constexpr int64_t kRingStep = kPassPixels + 48;

/// The taps and weights of every output along one axis.
struct AxisTable {
  AxisTable(const ops::ResizeAxis& axis, int64_t outputs) {
    for (int64_t out = 0; out < outputs; ++out) {
      const Range inputs = axis.taps(out);
      taps.push_back({static_cast<int32_t>(inputs.begin), static_cast<int32_t>(inputs.size())});
      step = std::max(step, inputs.size());
    }
    weights.resize(outputs * step);
    for (int64_t out = 0; out < outputs; ++out) axis.weights(out, &weights[out * step]);
  }

  Range inputs_for(Range outputs) const {
    const Taps& last = taps[outputs.end - 1];
    return {taps[outputs.begin].first, last.first + last.count};
  }

  /// The most taps of any output.
  int64_t step = 1;
  std::vector<Taps> taps;
  std::vector<float> weights;
};

/// The same in groups, which suit vectors.
struct GroupTable {
  explicit GroupTable(const AxisTable& axis)
      : groups({0, std::ssize(axis.taps)}, TapGroup::kOutputs) {
    for (int64_t group = 0; group < groups.count(); ++group) {
      const Range outputs = groups[group];
      const Range inputs = axis.inputs_for(outputs);
      firsts.push_back(static_cast<int32_t>(inputs.begin));
      span = std::max(span, static_cast<int>(inputs.size()));
      for (int32_t tap = 0; tap < axis.step; ++tap) {
        TapGroup& entry = entries.emplace_back();
        for (int64_t out = outputs.begin; out < outputs.end; ++out) {
          const auto [first, count] = axis.taps[out];
          entry.places[out - outputs.begin] = tap < count ? first + tap - firsts.back() : -1;
          entry.weights[out - outputs.begin] = axis.weights[out * axis.step + tap];
        }
      }
    }
  }

  Pieces groups;
  std::vector<int32_t> firsts;
  std::vector<TapGroup> entries;
  int span = 0;
};

class Enlarge final : public Instruction {
 public:
  Enlarge(Isa isa, size_t input, const Node& node, Operands inputs, const Shape& result)
      : Instruction(DType::kFloat32, result[kChannels]),
        blend_(choose_passes(resize_microkernels<float>(isa), node.op.get<ops::Resize>(),
                             node.sensitivity)),
        blend_planes_(pass_microkernels(isa).blend),
        copier_(copy_microkernels(isa).copy),
        input_(input),
        rows_(node.op.get<ops::Resize>().resolve(inputs, kHeight), result[kHeight]),
        cols_(node.op.get<ops::Resize>().resolve(inputs, kWidth), result[kWidth]),
        grouped_(cols_),
        slots_(static_cast<int32_t>(std::bit_ceil(static_cast<uint32_t>(rows_.step)))),
        narrow_step_(inputs[0].shape[kWidth] + kResizeOverread) {
    static_assert(TapGroup::kSpan <= kResizeOverread);
    if (&blend_ == &resize_microkernels<float>(isa).in_lanes && grouped_.span <= TapGroup::kSpan)
      widen_groups_ = enlarge_microkernels(isa).widen;
    ring_floats_ = int64_t{slots_} * planes * kRingStep;
    state_bytes = sizeof(Ring) + sizeof(float) * (ring_floats_ + planes * narrow_step_);
  }

  Status run(const Pass& pass) const override {
    const auto [rows, cols] = pass.window;
    if (pass.starts_strip) start_strip(*new (pass.memory + state_offset) Ring);
    Ring& ring = *std::launder(reinterpret_cast<Ring*>(pass.memory + state_offset));
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const auto [first, count] = rows_.taps[row];
      const float* widened[kMaxTaps];
      for (int32_t tap = 0; tap < count; ++tap)
        widened[tap] = held_row(pass, ring, first + tap) + cols.begin % TapGroup::kOutputs;
      blend_rows({widened, &rows_.weights[row * rows_.step], count, planes, kRingStep, cols.size(),
                  reinterpret_cast<float*>(line(pass)) + (row - rows.begin) * cols.size(),
                  static_cast<int64_t>(plane_bytes / sizeof(float))});
    }
    return {};
  }

 private:
  /// The source's row in each slot. The slots follow it, and then the planes of one narrow row.
  struct alignas(kAlignment) Ring {
    std::array<int32_t, kMaxTaps> rows;
  };

  float* narrow_row(Ring& ring) const { return reinterpret_cast<float*>(&ring + 1) + ring_floats_; }

  void start_strip(Ring& ring) const {
    ring.rows.fill(-1);
    // Whole groups read beyond the strip's own columns.
    std::fill_n(narrow_row(ring), planes * narrow_step_, 0.0F);
  }

  /// Gives the planes of one of the source's rows, widened from the start of the strip's first
  /// group.
  const float* held_row(const Pass& pass, Ring& ring, int32_t row) const {
    const int32_t slot = row & (slots_ - 1);
    float* held = reinterpret_cast<float*>(&ring + 1) + slot * planes * kRingStep;
    if (std::exchange(ring.rows[slot], row) == row) return held;
    const TensorView& source = pass.call.inputs[input_];
    const Range needed = cols_.inputs_for(pass.window.cols);
    float* narrow = narrow_row(ring);
    (holds_halves(source) ? convert_precision : copier_)(
        element_size(source.dtype),
        {planes, needed.size(), source.address(source.position({0, row, needed.begin, 0})), 1,
         source.strides[kWidth], narrow + needed.begin, narrow_step_, 1});
    for (int64_t plane = 0; plane < planes; ++plane)
      widen(narrow + plane * narrow_step_, pass.window.cols, held + plane * kRingStep);
    return held;
  }

  void blend_rows(const PlaneBlend& b) const {
    if (widen_groups_ != nullptr) return blend_planes_(b);
    for (int64_t plane = 0; plane < planes; ++plane)
      blend_.rows(b.rows, b.weights, b.taps, plane * b.plane_step, b.count,
                  b.output + plane * b.output_step);
  }

  void widen(const float* narrow, Range cols, float* wide) const {
    const int64_t first = cols.begin / TapGroup::kOutputs;
    if (widen_groups_ == nullptr) {
      return blend_.cols(narrow,
                         {cols.size(), &cols_.taps[cols.begin],
                          &cols_.weights[cols.begin * cols_.step], cols_.step},
                         1, {wide + cols.begin % TapGroup::kOutputs, 1});
    }
    widen_groups_(narrow,
                  {ceil_div(cols.end, TapGroup::kOutputs) - first, static_cast<int>(cols_.step),
                   grouped_.span, &grouped_.firsts[first], &grouped_.entries[first * cols_.step]},
                  wide);
  }

  const BlendPasses<float>& blend_;
  /// Null where the resize needs its last bit.
  decltype(EnlargeMicrokernels::widen) widen_groups_ = nullptr;
  decltype(PassMicrokernels::blend) blend_planes_;
  BlockCopier copier_;
  size_t input_;
  AxisTable rows_;
  AxisTable cols_;
  GroupTable grouped_;
  int32_t slots_;
  int64_t narrow_step_;
  int64_t ring_floats_ = 0;
};

}  // namespace

bool is_enlargement(const ops::Resize& op, Operands inputs, const Shape& result) {
  // No photo is larger, and each row and column has an entry in a table.
  constexpr int64_t kLongestSide = 1 << 17;
  const auto grows = [&](ImageAxis axis) {
    return result[axis] >= inputs[0].shape[axis] && result[axis] <= kLongestSide &&
           op.resolve(inputs, axis).max_taps() <= kMaxTaps;
  };
  return op.sampling.coordinates != ops::ResizeCoordinates::kCrop && result[kBatch] == 1 &&
         grows(kHeight) && grows(kWidth);
}

InstructionPointer enlarge_planes(Isa isa, size_t input, const Node& resize, Operands inputs,
                                  const Shape& result) {
  return std::make_unique<Enlarge>(isa, input, resize, inputs, result);
}

}  // namespace lutra::kernels
