// Sampling by a grid, from a tensor or straight from an image.
#include <atomic>

#include "kernels/common/tuned.h"
#include "kernels/copy/microkernels.h"
#include "kernels/families.h"
#include "kernels/image/decoder.h"
#include "kernels/warp/microkernels.h"
#include "runtime/ops/warp.h"

namespace lutra::kernels {

namespace {

GridAxis axis_of(const ops::GridSample& op, int64_t size) {
  return {static_cast<float>(size), static_cast<int>(op.taps()),
          op.padding != ops::GridPadding::kZeros, op.padding == ops::GridPadding::kReflect,
          op.align_corners};
}

/// Neighbouring positions of one image's grid, and their outputs.
struct GridLine {
  int64_t image;
  int64_t count;
  const float* grid;
  int64_t grid_step;
  float* output;
  int64_t output_step;

  /// For a line that misses the picture, as most do where a small one is pasted into a frame.
  void clear(int64_t channels) const {
    const bool is_dense = output_step == channels;
    for (int64_t at = 0; at < (is_dense ? 1 : count); ++at)
      std::fill_n(output + at * output_step, channels * (is_dense ? count : 1), 0.0F);
  }
};

template <class Body>
void for_each_line(const KernelCall& call, const Body& body) {
  constexpr int64_t kLinesPerTask = 16;
  const auto in_window = [&](const TensorView& view) {
    if (call.phase != Phase::kApply) return view;
    return view.with_layout(
        view.sliced(kHeight, call.window.rows).sliced(kWidth, call.window.cols));
  };
  const TensorView grid = in_window(call.inputs[1]);
  const TensorView output = in_window(call.outputs[0]);
  const int across = output.shape.rank() - 2;
  const Layout grid_rows = grid.permuted(axis_range(0, across));
  const Layout output_rows = output.permuted(axis_range(0, across));
  const int64_t rows = output_rows.shape.element_count();
  const Pieces parts({0, output.shape[across]}, AxisTaps::kLength);
  const Pieces tasks({0, rows * parts.count()}, kLinesPerTask);
  call.threads->parallel_for(tasks.count(), [&](int64_t task, int /*worker*/) {
    for (int64_t line = tasks[task].begin; line < tasks[task].end; ++line) {
      int64_t row = line;
      const Range cols = parts.take(row);
      const auto first_of = [&](const TensorView& view, const Layout& starts) {
        return reinterpret_cast<float*>(
            view.address(starts.position_of(row) + cols.begin * view.strides[across]));
      };
      body(GridLine{row / (rows / output.shape[kBatch]), cols.size(), first_of(grid, grid_rows),
                    grid.strides[across], first_of(output, output_rows), output.strides[across]});
    }
  });
}

class GridSampleKernel final : public Kernel {
 public:
  explicit GridSampleKernel(const KernelRequest& request)
      : Kernel({.name = "grid_sample", .strided = true}),
        microkernels_(warp_microkernels(request.isa)),
        op_(request.op.get<ops::GridSample>()) {}

  static KernelResult create(const KernelRequest& request) {
    const bool is_tricubic =
        request.inputs[0].shape.rank() == 5 && request.op.get<ops::GridSample>().taps() == 4;
    return is_tricubic ? decline() : construct<GridSampleKernel>(request);
  }

  Status run(const KernelCall& call) const override {
    std::atomic<bool> strays = false;
    for_each_line(call, [&](const GridLine& line) {
      if (!sample(call, line)) strays = true;
    });
    return strays ? ops::GridSample::out_of_reach() : Status();
  }

 private:
  /// A tile holds only the pixels within the grid's reach.
  bool are_held(const KernelCall& call, int axis, const AxisTaps& taps, int64_t count) const {
    const Range held = ops::GridSample::within_reach(
        *call.inputs[2].data<float>(), call.inputs[0].shape[kWidth - axis],
        axis == 0 ? call.window.cols : call.window.rows);
    return microkernels_.lie_within(taps, static_cast<int>(op_.taps()), count,
                                    static_cast<int32_t>(held.begin),
                                    static_cast<int32_t>(held.end));
  }

  bool sample(const KernelCall& call, const GridLine& line) const {
    const TensorView& input = call.inputs[0];
    const int axes = input.shape.rank() - 2;
    AxisTaps along[3];
    TapBlend blend{input.data<float>() + line.image * input.strides[kBatch],
                   axes,
                   static_cast<int>(op_.taps()),
                   {},
                   along,
                   input.shape[axes + 1],
                   line.count,
                   line.output,
                   line.output_step};
    for (int axis = 0; axis < axes; ++axis) {
      blend.strides[axis] = input.strides[axes - axis];
      if (microkernels_.locate(axis_of(op_, input.shape[axes - axis]), line.grid + axis,
                               line.grid_step, line.count, along[axis])) {
        if (call.phase == Phase::kApply && !are_held(call, axis, along[axis], line.count))
          return false;
        continue;
      }
      line.clear(blend.channels);
      return true;
    }
    microkernels_.blend(blend);
    return true;
  }

  const WarpMicrokernels& microkernels_;
  ops::GridSample op_;
};

class SampleImageKernel final : public Kernel {
 public:
  explicit SampleImageKernel(const KernelRequest& request)
      : Kernel({.name = "sample_image", .strided = true}),
        isa_(request.isa),
        op_(request.op.get<ops::SampleImage>()),
        sensitivity_(request.sensitivity) {}

  Status run(const KernelCall& call) const override {
    const Image& image = call.inputs[0].image();
    // The taps are found as stored pixels. A turned picture's x runs down the stored rows.
    const Position corner = stored_position(image, {0, 0});
    const Turn turn = Turn::of(image.orientation);
    std::array axes{axis_of(op_, image.shape()[1]), axis_of(op_, image.shape()[0])};
    const int across = turn.transposes ? 1 : 0;
    axes[across].origin = static_cast<int32_t>(corner.x);
    axes[across].direction = turn.reverses_cols ? -1 : 1;
    axes[1 - across].origin = static_cast<int32_t>(corner.y);
    axes[1 - across].direction = turn.reverses_rows ? -1 : 1;
    const Decoder decoder(isa_, image, op_.decoding, sensitivity_);
    for_each_line(call, [&](const GridLine& line) { sample(decoder, axes, across, line); });
    return {};
  }

 private:
  void sample(const Decoder& decoder, const std::array<GridAxis, 2>& axes, int across,
              const GridLine& line) const {
    static_assert(AxisTaps::kLength <= PixelSquares::kLength);
    const WarpMicrokernels& warps = warp_microkernels(isa_);
    const bool in_squares =
        axes[0].taps == 2 && decoder.blends_squares() && std::min(axes[0].size, axes[1].size) >= 2;
    AxisTaps along[2];
    const AxisTaps& cols = along[across];
    const AxisTaps& rows = along[1 - across];
    ColorSums sums;
    if (in_squares) {
      warps.locate_squares(axes.data(), line.grid, line.grid_step, line.count, along);
      decoder.blend({{cols.pixels[0], rows.pixels[0], line.count},
                     {rows.weights[0], rows.weights[1]},
                     {cols.weights[0], cols.weights[1]}},
                    sums);
    } else {
      for (const int axis : {0, 1})
        warps.locate(axes[axis], line.grid + axis, line.grid_step, line.count, along[axis]);
      sums.clear(line.count);
      for (int y = 0; y < axes[0].taps; ++y) {
        for (int x = 0; x < axes[0].taps; ++x) {
          decoder.add(ScatteredPixels{cols.pixels[x], rows.pixels[y], line.count},
                      {rows.weights[y], cols.weights[x]}, sums);
        }
      }
    }
    float planes[4 * AxisTaps::kLength];
    decoder.finish({sums.colors.channels[0], ColorLine::kStep}, sums.coverage, line.count,
                   {planes, AxisTaps::kLength});
    copy_microkernels(isa_).copy(
        sizeof(float), {line.count, channel_count(op_.decoding.order), planes, 1, AxisTaps::kLength,
                        line.output, line.output_step, 1});
  }

  Isa isa_;
  ops::SampleImage op_;
  Sensitivity sensitivity_;
};

/// Positions are floats.
bool has_countable_sides(const KernelRequest& /*request*/, const Shape& input) {
  return std::ranges::max(input) <= ops::kMaxResizeSide;
}

}  // namespace

void add_grid_sample_kernels(KernelRegistry& registry) {
  add_tuned_if(registry, kOpDef<ops::GridSample>, GridSampleKernel::create, has_countable_sides);
  add_tuned(registry, kOpDef<ops::SampleImage>, construct<SampleImageKernel>, kImageOnly);
}

}  // namespace lutra::kernels
