// Sampling at computed positions. The positions have the image's precision, as in PyTorch.
#include "runtime/ops/warp.h"

#include <cfloat>

#include "kernels/reference/colors.h"
#include "kernels/reference/reference.h"

namespace lutra::kernels::reference {

namespace {

using ops::GridPadding;
using ops::ResizeFilter;

constexpr bool kSamplesImages =
    kOpDef<ops::SampleImage>.selected || kOpDef<ops::RoiAlignImage>.selected;

/// The pixels that one position reads along one axis.
template <class Real>
struct Taps {
  int64_t count = 0;
  std::array<int64_t, 4> pixels{};
  std::array<Real, 4> weights{};

  /// A pixel outside the axis, or a NaN, adds nothing.
  void add(Real pixel, Real weight, int64_t size) {
    if (std::isnan(pixel) || pixel < 0 || pixel >= static_cast<double>(size)) return;
    pixels[count] = static_cast<int64_t>(pixel);
    weights[count++] = weight;
  }

  static Taps linear(Real position, int64_t size) {
    const Real first = std::floor(position);
    Taps taps;
    taps.add(first, 1 - (position - first), size);
    taps.add(first + 1, position - first, size);
    return taps;
  }
};

/// The pixels of a tensor, or those that an image stands for.
struct Source {
  explicit Source(const TensorView& tensor) : view(tensor), shape(tensor.shape) {}
  Source(const TensorView& image, const ops::Decoding& how)
      : view(image),
        shape{1, image.shape[0], image.shape[1], channel_count(how.order)},
        decoding(&how) {}

  const TensorView& view;
  Shape shape;
  const ops::Decoding* decoding = nullptr;
};

/// Calls `visit(first channel of a pixel, weight)` for each combination of taps.
template <class Real>
void for_each_tap(const Source& source, int64_t image, std::span<const Taps<Real>> axes,
                  const auto& visit) {
  Shape counts;
  for (const Taps<Real>& taps : axes) counts.push_back(taps.count);
  Box(counts).for_each([&](const Dims& tap) {
    Dims index{image};
    Real weight = 1;
    for (int axis = 0; axis < tap.rank(); ++axis) {
      index.push_back(axes[axis].pixels[tap[axis]]);
      weight *= axes[axis].weights[tap[axis]];
    }
    if constexpr (kSamplesImages && std::same_as<Real, float>) {
      if (const ops::Decoding* decoding = source.decoding) {
        const Image& picture = source.view.image();
        const Color stored = read_color(picture, {index[kWidth], index[kHeight]});
        return visit(
            to_channels(*decoding, in_working_space(picture, stored, decoding->space)).data(),
            weight);
      }
    }
    visit(&source.view.at<Real>(join_dims({index, {0}})), weight);
  });
}

template <class Real>
Real apply_padding(const ops::GridSample& op, Real position, int64_t size) {
  if (op.padding == GridPadding::kZeros) return position;
  const auto last = static_cast<Real>(size - 1);
  if (op.padding == GridPadding::kReflect) {
    const Real start = op.align_corners ? 0 : -0.5F;
    const Real span = last - 2 * start;
    const Real folded = std::fmod(std::fabs(position - start), 2 * span);
    position = start + (folded > span ? 2 * span - folded : folded);
  }
  return std::fmin(std::fmax(position, Real{0}), last);
}

template <class Real>
Real cubic(Real distance) {
  constexpr Real kA = -0.75F;
  const Real x = std::fabs(distance);
  return x <= 1 ? ((kA + 2) * x - (kA + 3)) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * kA;
}

template <class Real>
Taps<Real> grid_taps(const ops::GridSample& op, Real coordinate, int64_t size) {
  const auto length = static_cast<Real>(size);
  const Real position =
      op.align_corners ? (coordinate + 1) / 2 * (length - 1) : ((coordinate + 1) * length - 1) / 2;
  if (op.filter == ResizeFilter::kLinear) {
    return Taps<Real>::linear(apply_padding(op, position, size), size);
  }
  Taps<Real> taps;
  if (op.filter == ResizeFilter::kNearest) {
    taps.add(std::nearbyint(apply_padding(op, position, size)), 1, size);
    return taps;
  }
  const Real base = std::floor(position);
  for (const Real step : {-1.0F, 0.0F, 1.0F, 2.0F}) {
    taps.add(apply_padding(op, base + step, size), cubic(position - base - step), size);
  }
  return taps;
}

template <class Real>
Status sample_grid(const ops::GridSample& op, const Source& input, const KernelCall& call) {
  const int last = input.shape.rank() - 1;
  const int sides = last - 1;
  const int64_t channels = input.shape[last];
  const bool is_tile = call.phase == Phase::kApply;
  const std::array parts{call.window.rows, call.window.cols};
  Box outputs = all_outputs(call).with(last, {0, 1});
  if (is_tile) outputs = outputs.with(kHeight, parts[0]).with(kWidth, parts[1]);
  bool strays = false;
  outputs.for_each([&](const Dims& index) {
    const Real* coordinates = &call.inputs[1].at<Real>(index);
    std::array<Taps<Real>, 3> axes;
    for (int axis = 0; axis < sides; ++axis) {
      axes[axis] = grid_taps(op, coordinates[sides - 1 - axis], input.shape[axis + 1]);
      for (int64_t tap = 0; is_tile && tap < axes[axis].count; ++tap) {
        strays |= !ops::GridSample::within_reach(call.inputs[2].at<float>({0}),
                                                 input.shape[axis + 1], parts[axis])
                       .contains(axes[axis].pixels[tap]);
      }
    }
    if (strays) return;
    Real* output = &call.outputs[0].at<Real>(index);
    std::fill_n(output, channels, 0);
    for_each_tap<Real>(input, index[kBatch], std::span(axes).first(sides),
                       [&](const Real* pixel, Real weight) {
                         for (int64_t c = 0; c < channels; ++c) output[c] += weight * pixel[c];
                       });
  });
  return strays ? ops::GridSample::out_of_reach() : Status();
}

Status grid_sample(const ops::GridSample& op, const KernelCall& call) {
  return call.inputs[0].dtype == DType::kFloat64
             ? sample_grid<double>(op, Source(call.inputs[0]), call)
             : sample_grid<float>(op, Source(call.inputs[0]), call);
}

Status sample_image(const ops::SampleImage& op, const KernelCall& call) {
  return sample_grid<float>(op, {call.inputs[0], op.decoding}, call);
}

Taps<float> taps_at(std::optional<float> position, int64_t size) {
  return position ? Taps<float>::linear(*position, size) : Taps<float>();
}

/// Pools the samples of one output pixel.
void pool_samples(const Source& input, int64_t image, bool largest, const Shape& samples,
                  const auto& taps_of, std::span<float> output) {
  const auto count = static_cast<float>(samples.element_count());
  std::ranges::fill(output, largest && count > 0 ? -INFINITY : 0);
  const auto pool = [&](const float* pixel, float weight) {
    for (float& result : output) {
      result = largest ? std::max(result, weight * *pixel) : result + weight / count * *pixel;
      ++pixel;
    }
  };
  Box(samples).for_each([&](const Dims& sample) {
    const std::array<Taps<float>, 2> axes = taps_of(sample);
    for_each_tap<float>(input, image, axes, pool);
    if (!largest || axes[0].count * axes[1].count == 4) return;
    for (float& result : output) result = std::max(result, 0.0F);  // A tap outside counts as zero.
  });
}

Status pool_boxes(const ops::RoiAlign& align, const Source& input, const KernelCall& call) {
  const auto channels = static_cast<size_t>(input.shape[kChannels]);
  for (int64_t box = 0; box < call.outputs[0].shape[0]; ++box) {
    const int64_t image = index_at(call.inputs[2], {box});
    LUTRA_TRY(expect_between("the image of a box", image, 0, input.shape[kBatch] - 1));
    const float* edges = &call.inputs[1].at<float>({box, 0});
    const ops::BoxAxis rows(align, edges, input.shape[kHeight], kHeight);
    const ops::BoxAxis cols(align, edges, input.shape[kWidth], kWidth);
    if (!rows.samples() || !cols.samples()) return invalid("box ", box, " is too large, or NaN");
    Box(Shape(align.size)).until_cancelled(call).for_each([&](const Dims& out) {
      const auto taps_of = [&](const Dims& sample) {
        return std::array{taps_at(rows.position(out[0], sample[0]), input.shape[kHeight]),
                          taps_at(cols.position(out[1], sample[1]), input.shape[kWidth])};
      };
      pool_samples(input, image, align.largest, {*rows.samples(), *cols.samples()}, taps_of,
                   {call.outputs[0].pixel(box, out[0], out[1]), channels});
    });
  }
  return {};
}

Status roi_align(const ops::RoiAlign& op, const KernelCall& call) {
  return pool_boxes(op, Source(call.inputs[0]), call);
}

Status roi_align_image(const ops::RoiAlignImage& op, const KernelCall& call) {
  return pool_boxes(op, {call.inputs[0], op.decoding}, call);
}

/// The pixels of one part of a box along one axis. The arithmetic is torchvision's, in float32.
Range part_of_box(const ops::RoiPool& op, const float* box, int axis, int64_t part, int64_t size) {
  // NaN, too, comes to lie within these bounds.
  constexpr float kFar = 1 << 24;
  const auto edge = [&](int which) {
    return std::round(std::fmin(std::fmax(box[which - axis] * op.scale, -kFar), kFar));
  };
  const float step = std::max(edge(3) - edge(1) + 1, 1.0F) / static_cast<float>(op.size[axis]);
  const auto start = static_cast<int64_t>(edge(1));
  const Range pixels{start + static_cast<int64_t>(std::floor(static_cast<float>(part) * step)),
                     start + static_cast<int64_t>(std::ceil(static_cast<float>(part + 1) * step))};
  return pixels.clipped_to({0, size});
}

Status roi_pool(const ops::RoiPool& op, const KernelCall& call) {
  const TensorView& input = call.inputs[0];
  const int64_t channels = input.shape[kChannels];
  for (int64_t box = 0; box < call.outputs[0].shape[0]; ++box) {
    const int64_t image = index_at(call.inputs[2], {box});
    LUTRA_TRY(expect_between("the image of a box", image, 0, input.shape[kBatch] - 1));
    const float* edges = &call.inputs[1].at<float>({box, 0});
    Box(Shape(op.size)).until_cancelled(call).for_each([&](const Dims& out) {
      const Range rows = part_of_box(op, edges, 0, out[0], input.shape[kHeight]);
      const Range cols = part_of_box(op, edges, 1, out[1], input.shape[kWidth]);
      float* largest = call.outputs[0].pixel(box, out[0], out[1]);
      std::fill_n(largest, channels, rows.empty() || cols.empty() ? 0 : -FLT_MAX);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        for (int64_t col = cols.begin; col < cols.end; ++col) {
          const float* pixel = input.pixel(image, row, col);
          for (int64_t at = 0; at < channels; ++at) largest[at] = std::max(largest[at], pixel[at]);
        }
      }
    });
  }
  return {};
}

}  // namespace

void add_warps(KernelRegistry& registry) {
  add<roi_pool>(registry);
  add<sample_image>(registry);
  add<roi_align_image>(registry);
  add<grid_sample>(registry);
  add<roi_align>(registry);
}

}  // namespace lutra::kernels::reference
