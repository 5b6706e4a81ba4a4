// The mean of a box's samples, from a tensor or straight from an image. The samples lie on a grid,
// so their weights merge into one short list of taps for each output row and column.
#include <atomic>

#include "kernels/common/scratch.h"
#include "kernels/common/tuned.h"
#include "kernels/copy/microkernels.h"
#include "kernels/families.h"
#include "kernels/image/decoder.h"
#include "kernels/warp/microkernels.h"
#include "runtime/ops/warp.h"

namespace lutra::kernels {

namespace {

struct Tap {
  int64_t pixel;
  float weight;
};

/// The taps of all of a box's outputs along one axis.
struct BoxTaps {
  std::span<const Tap> of(int64_t out) const {
    return {taps + starts[out], taps + starts[out + 1]};
  }

  /// Gives false if the box is NaN, or so large that its samples have no order.
  bool fill(const ops::BoxAxis& axis, int64_t outputs, int64_t size) const {
    const std::optional<int64_t> samples = axis.samples();
    if (!samples) return false;
    int64_t count = 0;
    for (int64_t out = 0; out < outputs; ++out) {
      starts[out] = count;
      const auto add = [&](int64_t pixel, float weight) {
        if (pixel >= size) return;
        int64_t at = std::max(count - 3, starts[out]);
        while (at < count && taps[at].pixel != pixel) ++at;
        if (at == count) taps[count++] = {pixel, 0};
        taps[at].weight += weight / static_cast<float>(*samples);
      };
      for (int64_t sample = 0; sample < *samples; ++sample) {
        const std::optional<float> position = axis.position(out, sample);
        if (!position) continue;
        if (count + 2 > capacity(outputs, size)) return false;
        const auto first = static_cast<int64_t>(*position);
        add(first, 1 - (*position - static_cast<float>(first)));
        add(first + 1, *position - static_cast<float>(first));
      }
    }
    starts[outputs] = count;
    return true;
  }

  static int64_t capacity(int64_t outputs, int64_t size) { return 2 * size + 4 * outputs; }

  Tap* taps;
  int64_t* starts;
};

/// The scratch and the loop that both kernels share.
class BoxLoop {
 public:
  BoxLoop(const ops::RoiAlign& op, const KernelCall& call)
      : op_(op), call_(call), is_image_(call.inputs[0].dtype == DType::kImage) {
    ScratchLayout layout(call);
    for (const int axis : {0, 1}) {
      taps_[axis] = layout.per_worker<Tap>(BoxTaps::capacity(op.size[axis], side(axis)));
      starts_[axis] = layout.per_worker<int64_t>(op.size[axis] + 1);
    }
    if (is_image_) lines = layout.per_worker<float>(9 * std::ranges::max(op.size));
    bytes = layout.bytes();
  }

  /// Calls `body(box, its image, its taps down and across, outputs, worker)`, for some of the box's
  /// outputs along the `outer` axis.
  Status run(int outer, const auto& body) const {
    const int64_t boxes = call_.outputs[0].shape[0];
    const Pieces parts =
        Pieces::about(ceil_div(call_.threads->size(), boxes), {0, op_.size[outer]});
    const TensorView& given = call_.inputs[2];
    const Operand images{given.dtype, given.shape, given.address(given.offset)};
    const int64_t last_image = is_image_ ? 0 : call_.inputs[0].shape[kBatch] - 1;
    for (int64_t box = 0; box < boxes; ++box)
      LUTRA_TRY(expect_between("the image of a box", index_at(images, box), 0, last_image));
    std::atomic<int64_t> first_bad = boxes;
    call_.threads->parallel_for(boxes * parts.count(), [&](int64_t box, int worker) {
      const Range outputs = parts.take(box);
      std::array<BoxTaps, 2> taps{};
      for (const int axis : {0, 1}) {
        taps[axis] = {taps_[axis][worker], starts_[axis][worker]};
        const ops::BoxAxis along(op_, &call_.inputs[1].at<float>({box, 0}), side(axis),
                                 axis == 0 ? kHeight : kWidth);
        if (taps[axis].fill(along, op_.size[axis], side(axis))) continue;
        for (int64_t seen = first_bad; box < seen;) first_bad.compare_exchange_weak(seen, box);
        return;
      }
      body(box, index_at(images, box), taps, outputs, worker);
    });
    const int64_t bad = first_bad;
    return bad < boxes ? invalid("box ", bad, " is too large, or NaN") : Status();
  }

  /// For an image: four sums, their coverage and four channels, each for a line of outputs.
  ScratchArray<float> lines;
  size_t bytes = 0;

 private:
  int64_t side(int axis) const { return call_.inputs[0].shape[is_image_ ? axis : kHeight + axis]; }

  const ops::RoiAlign& op_;
  const KernelCall& call_;
  bool is_image_;
  std::array<ScratchArray<Tap>, 2> taps_;
  std::array<ScratchArray<int64_t>, 2> starts_;
};

class RoiAlignKernel final : public Kernel {
 public:
  explicit RoiAlignKernel(const KernelRequest& request)
      : Kernel({.name = "roi_align", .strided = true}),
        microkernels_(warp_microkernels(request.isa)),
        op_(request.op.get<ops::RoiAlign>()) {}

  size_t scratch_bytes(const KernelCall& call) const override { return BoxLoop(op_, call).bytes; }

  Status run(const KernelCall& call) const override {
    return BoxLoop(op_, call).run(
        0, [&](int64_t box, int64_t image, const std::array<BoxTaps, 2>& taps, Range rows,
               int /*worker*/) {
          for (int64_t row = rows.begin; row < rows.end && !call.threads->is_stopped(); ++row) {
            for (int64_t col = 0; col < op_.size[1]; ++col)
              pool(call.inputs[0], image, taps[0].of(row), taps[1].of(col),
                   call.outputs[0].pixel(box, row, col));
          }
        });
  }

 private:
  void pool(const TensorView& input, int64_t image, std::span<const Tap> rows,
            std::span<const Tap> cols, float* output) const {
    constexpr int64_t kBatchOfTaps = 32;
    const float* pixels[kBatchOfTaps];
    float weights[kBatchOfTaps];
    int64_t count = 0;
    bool adds = false;
    const auto flush = [&] {
      microkernels_.weigh(pixels, weights, std::exchange(count, 0), input.shape[kChannels],
                          std::exchange(adds, true), output);
    };
    for (const Tap& row : rows) {
      for (const Tap& col : cols) {
        if (count == kBatchOfTaps) flush();
        pixels[count] = input.pixel(image, row.pixel, col.pixel);
        weights[count++] = row.weight * col.weight;
      }
    }
    flush();
  }

  const WarpMicrokernels& microkernels_;
  ops::RoiAlign op_;
};

/// It works along the stored rows. Where the picture lies on its side, those are the columns.
class RoiAlignImageKernel final : public Kernel {
 public:
  explicit RoiAlignImageKernel(const KernelRequest& request)
      : Kernel({.name = "roi_align_image", .strided = true}),
        isa_(request.isa),
        op_(request.op.get<ops::RoiAlignImage>()),
        sensitivity_(request.sensitivity) {}

  size_t scratch_bytes(const KernelCall& call) const override { return BoxLoop(op_, call).bytes; }

  Status run(const KernelCall& call) const override {
    const Image& image = call.inputs[0].image();
    const TensorView& output = call.outputs[0];
    const Decoder decoder(isa_, image, op_.decoding, sensitivity_);
    const int down = Turn::of(image.orientation).transposes ? 1 : 0;
    const int64_t count = op_.size[1 - down];
    const BoxLoop loop(op_, call);
    return loop.run(down, [&](int64_t box, int64_t /*image*/, const std::array<BoxTaps, 2>& taps,
                              Range lines, int worker) {
      float* sums = loop.lines[worker];
      float* channels = sums + 5 * count;
      for (int64_t line = lines.begin; line < lines.end && !call.threads->is_stopped(); ++line) {
        pool_line(decoder, image, down, taps[down].of(line), taps[1 - down], sums);
        decoder.finish({sums, count}, sums + 4 * count, count, {channels, count});
        copy_microkernels(isa_).copy(sizeof(float),
                                     {count, output.shape[kChannels], channels, 1, count,
                                      output.pixel(box, down == 0 ? line : 0, down == 0 ? 0 : line),
                                      output.strides[kWidth - down], 1});
      }
    });
  }

 private:
  void pool_line(const Decoder& decoder, const Image& image, int down, std::span<const Tap> lines,
                 const BoxTaps& across, float* totals) const {
    const int64_t count = op_.size[1 - down];
    std::fill_n(totals, 5 * count, 0.0F);
    const std::span<const Tap> all(across.taps, across.taps + across.starts[count]);
    if (all.empty()) return;
    const auto [least, most] = std::ranges::minmax(all, {}, &Tap::pixel);
    const Pieces parts({least.pixel, most.pixel + 1}, ColorLine::kLength);
    for (int64_t index = 0; index < parts.count(); ++index) {
      const Range part = parts[index];
      ColorSums sums;
      sums.clear(part.size());
      std::array<float, ColorLine::kLength> line_weights;
      std::array<float, ColorLine::kLength> ones;
      ones.fill(1);
      for (const auto& [pixel, weight] : lines) {
        line_weights.fill(weight);
        const PixelLine upright = down == 0 ? PixelLine{{part.begin, pixel}, {1, 0}, part.size()}
                                            : PixelLine{{pixel, part.begin}, {0, 1}, part.size()};
        decoder.add(stored_line(image, upright), {line_weights.data(), ones.data()}, sums);
      }
      for (int64_t out = 0; out < count; ++out) {
        std::array<float, 5> own{};
        for (const auto& [pixel, weight] : across.of(out)) {
          if (!part.contains(pixel)) continue;
          for (int c = 0; c < 4; ++c)
            own[c] += weight * sums.colors.channels[c][pixel - part.begin];
          own[4] += weight * sums.coverage[pixel - part.begin];
        }
        for (int c = 0; c < 5; ++c) totals[c * count + out] += own[c];
      }
    }
  }

  Isa isa_;
  ops::RoiAlignImage op_;
  Sensitivity sensitivity_;
};

/// The largest sample is no weighted sum.
template <class AlignOp, class KernelType>
KernelResult create_mean(const KernelRequest& request) {
  return request.op.get<AlignOp>().largest ? decline() : construct<KernelType>(request);
}

}  // namespace

void add_roi_align_kernels(KernelRegistry& registry) {
  using namespace ops;
  add_tuned(registry, kOpDef<RoiAlign>, create_mean<RoiAlign, RoiAlignKernel>);
  add_tuned(registry, kOpDef<RoiAlignImage>, create_mean<RoiAlignImage, RoiAlignImageKernel>,
            kImageOnly);
}

}  // namespace lutra::kernels
