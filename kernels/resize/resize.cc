// Resize, as a vertical pass and a horizontal one over single rows. On narrow pixels the horizontal
// pass is the slower, so it runs on whichever side has fewer rows. Where the last bits matter it
// goes first, as in the reference kernel.
#include "runtime/ops/resize.h"

#include "kernels/common/epilogue.h"
#include "kernels/common/pieces.h"
#include "kernels/common/real.h"
#include "kernels/common/scratch.h"
#include "kernels/common/streaming.h"
#include "kernels/common/tuned.h"
#include "kernels/resize/passes.h"

namespace lutra::kernels {

namespace {

/// The geometry and the scratch of one call, and the ways to compute a band of its rows.
template <class Real>
class ResizeCall {
 public:
  ResizeCall(const ResizeMicrokernels<Real>& microkernels, const BlendPasses<Real>& blend,
             const ops::Resize& op, const KernelCall& call)
      : microkernels_(microkernels),
        blend_(blend),
        call_(call),
        input_(call.inputs[0]),
        output_(call.outputs[0]),
        rows_(op.resolve(call.operands, kHeight)),
        cols_(op.resolve(call.operands, kWidth)),
        channels_(input_.shape[kChannels]),
        width_(call.window.cols.size()),
        read_{cols_.taps(call.window.cols.begin).begin, cols_.taps(call.window.cols.end - 1).end},
        picks_(op.sampling.filter == ops::ResizeFilter::kNearest),
        enlarges_(output_.shape[kHeight] > input_.shape[kHeight]),
        cols_first_(&blend != &microkernels.in_lanes || (enlarges_ && channels_ < kWidePixel)),
        sweeps_(!picks_ && !enlarges_ && !cols_first_ && op.sampling.antialias) {
    ScratchLayout layout(call);
    col_taps_ = layout.shared<Taps>(width_);
    col_weights_ = layout.shared<float>(width_ * cols_.max_taps());
    if (!picks_) {
      row_weights_ = layout.per_worker<float>(rows_.max_taps());
      row_pointers_ = layout.per_worker<const Real*>(rows_.max_taps());
      line_ = layout.per_worker<Real>(read_.size() * channels_ + kResizeOverread);
      if (sweeps_) {
        next_weights_ = layout.per_worker<float>(rows_.max_taps());
        next_line_ = layout.per_worker<Real>(read_.size() * channels_ + kResizeOverread);
      }
      if (cols_first_) ring_ = layout.per_worker<Real>(rows_.max_taps() * width_ * channels_);
    }
    scratch_bytes_ = layout.bytes();
  }

  size_t scratch_bytes() const { return scratch_bytes_; }

  void run(const Destination<Real>& destination) const {
    fill_table();
    // Bands whose rows share work start with none done, so those are kept long.
    constexpr int64_t kBandsPerThread = 4;
    const Range rows = call_.window.rows;
    const int64_t shortest = enlarges_ || sweeps_ || cols_first_
                                 ? ceil_div(rows.size(), kBandsPerThread * call_.threads->size())
                                 : 1;
    // An epilogue should find its band in the cache.
    const int64_t most = has_epilogue() ? 4 * kElementsPerTask : kMostElementsAtOnce;
    const Pieces bands(rows, std::max(ceil_div(kElementsPerTask, width_ * channels_),
                                      std::min(shortest, most / (width_ * channels_))));
    call_.threads->parallel_for(output_.shape[kBatch] * bands.count(),
                                [&](int64_t task, int worker) {
                                  const Range band = bands.take(task);
                                  compute(task, band, worker);
                                  destination.apply(task, {band, call_.window.cols});
                                });
  }

 private:
  bool has_epilogue() const {
    const auto& [residual, slopes, activation] = call_.epilogue;
    return residual != nullptr || slopes != nullptr || activation;
  }

  void compute(int64_t image, Range band, int worker) const {
    if (picks_) return pick(image, band);
    if constexpr (kIsHalf<Real>) {
      // What is read beyond a line must not raise the overflow flag.
      std::fill_n(line_[worker] + read_.size() * channels_, kResizeOverread, Real{});
    }
    if (sweeps_ && input_.strides[kWidth] == channels_) return sweep(image, band, worker);
    cols_first_ ? blend_cols_first(image, band, worker) : blend_rows_first(image, band, worker);
  }

  /// Taps count from the first column that is read.
  void fill_table() const {
    for (int64_t col = 0; col < width_; ++col) {
      const Range taps = cols_.taps(call_.window.cols.begin + col);
      col_taps_[0][col] = {static_cast<int32_t>(taps.begin - read_.begin),
                           static_cast<int32_t>(taps.size())};
      cols_.weights(call_.window.cols.begin + col, col_weights_[0] + col * cols_.max_taps());
    }
  }

  TapTable table() const { return {width_, col_taps_[0], col_weights_[0], cols_.max_taps()}; }

  Line<const Real> source(int64_t image, int64_t row) const {
    return {input_.pixel<Real>(image, row, read_.begin), input_.strides[kWidth]};
  }
  Line<Real> target(int64_t image, int64_t row) const {
    return {output_.pixel<Real>(image, row, call_.window.cols.begin), output_.strides[kWidth]};
  }

  /// Calls `body(first pixel, count)` for the contiguous parts of a row.
  template <class Body>
  void for_each_span(int64_t pixels, int64_t step, const Body& body) const {
    if (step == channels_) return body(0, pixels * channels_);
    for (int64_t pixel = 0; pixel < pixels; ++pixel) body(pixel, channels_);
  }

  void pick(int64_t image, Range band) const {
    for (int64_t row = band.begin; row < band.end; ++row) {
      const int64_t from = rows_.taps(row).begin;
      const Line<Real> line = target(image, row);
      if (row > band.begin && from == rows_.taps(row - 1).begin && line.step == channels_) {
        std::copy_n(target(image, row - 1).first, width_ * channels_, line.first);
      } else {
        microkernels_.pick_cols(source(image, from), table(), channels_, line);
      }
    }
  }

  bool streams(int64_t image) const {
    return !has_epilogue() &&
           gains_by_streaming(call_, call_.window.rows.size() * width_ * channels_) &&
           has_whole_line_pixels(output_, image);
  }

  void blend_rows_first(int64_t image, Range band, int worker) const {
    const int64_t step = input_.strides[kWidth];
    const auto blend_cols = streams(image) ? microkernels_.stream_cols : blend_.cols;
    for (int64_t row = band.begin; row < band.end; ++row) {
      const Range taps = rows_.taps(row);
      rows_.weights(row, row_weights_[worker]);
      for (int64_t tap = 0; tap < taps.size(); ++tap) {
        row_pointers_[worker][tap] = source(image, taps.begin + tap).first;
      }
      for_each_span(read_.size(), step, [&](int64_t pixel, int64_t count) {
        blend_.rows(row_pointers_[worker], row_weights_[worker], taps.size(), pixel * step, count,
                    line_[worker] + pixel * channels_);
      });
      blend_cols(line_[worker], table(), channels_, target(image, row));
    }
  }

  /// Antialiased rows share half their taps with the next. Memory limits them, so each input row
  /// is read once, and added to both.
  void sweep(int64_t image, Range band, int worker) const {
    float* weights = row_weights_[worker];
    float* next_weights = next_weights_[worker];
    Real* line = line_[worker];
    Real* next_line = next_line_[worker];
    Range taps = rows_.taps(band.begin);
    rows_.weights(band.begin, weights);
    for (int64_t row = band.begin, first = taps.begin; row < band.end; ++row) {
      const bool is_last = row + 1 == band.end;
      const Range next = is_last ? Range{taps.end, taps.end} : rows_.taps(row + 1);
      if (!is_last) rows_.weights(row + 1, next_weights);
      const bool carries = next.begin >= first && next.begin < taps.end && next.end >= taps.end;
      for (int64_t tap = first; tap < taps.end; ++tap) {
        row_pointers_[worker][tap - first] = source(image, tap).first;
      }
      microkernels_.sweep_rows({.rows = row_pointers_[worker],
                                .taps = taps.end - first,
                                .length = read_.size() * channels_,
                                .weights = weights + (first - taps.begin),
                                .resumes = first > taps.begin,
                                .line = line,
                                .shared = (carries ? next.begin : taps.end) - first,
                                .next_weights = next_weights,
                                .next_line = next_line});
      blend_.cols(line, table(), channels_, target(image, row));
      first = carries ? taps.end : next.begin;
      taps = next;
      std::swap(weights, next_weights);
      std::swap(line, next_line);
    }
  }

  /// An input row with no gaps, which whole vectors can be read from.
  const Real* packed_row(int64_t image, int64_t row, int worker) const {
    const Line<const Real> from = source(image, row);
    if (from.step == channels_ && channels_ % kResizeOverread == 0) return from.first;
    for_each_span(read_.size(), from.step, [&](int64_t pixel, int64_t count) {
      std::copy_n(from.first + pixel * from.step, count, line_[worker] + pixel * channels_);
    });
    return line_[worker];
  }

  /// Keeps the last few resampled input rows in a ring.
  void blend_cols_first(int64_t image, Range band, int worker) const {
    const auto slot = [&](int64_t row) {
      return ring_[worker] + row % rows_.max_taps() * width_ * channels_;
    };
    int64_t next = 0;
    for (int64_t row = band.begin; row < band.end; ++row) {
      const Range taps = rows_.taps(row);
      for (next = std::max(next, taps.begin); next < taps.end; ++next) {
        blend_.cols(packed_row(image, next, worker), table(), channels_, {slot(next), channels_});
      }
      rows_.weights(row, row_weights_[worker]);
      for (int64_t tap = 0; tap < taps.size(); ++tap)
        row_pointers_[worker][tap] = slot(taps.begin + tap);
      const Line<Real> to = target(image, row);
      for_each_span(width_, to.step, [&](int64_t pixel, int64_t count) {
        blend_.rows(row_pointers_[worker], row_weights_[worker], taps.size(), pixel * channels_,
                    count, to.first + pixel * to.step);
      });
    }
  }

  const ResizeMicrokernels<Real>& microkernels_;
  const BlendPasses<Real>& blend_;
  const KernelCall& call_;
  const TensorView& input_;
  const TensorView& output_;
  ops::ResizeAxis rows_;
  ops::ResizeAxis cols_;
  int64_t channels_;
  int64_t width_;
  /// The input columns that the window needs.
  Range read_;
  bool picks_;
  bool enlarges_;
  bool cols_first_;
  bool sweeps_;

  ScratchArray<Taps> col_taps_;
  ScratchArray<float> col_weights_;
  ScratchArray<float> row_weights_;
  ScratchArray<const Real*> row_pointers_;
  ScratchArray<Real> line_;
  ScratchArray<float> next_weights_;
  ScratchArray<Real> next_line_;
  ScratchArray<Real> ring_;
  size_t scratch_bytes_ = 0;
};

/// A crop box may flip or leave the image. In every other mode, taps only move forward.
bool crops(const KernelRequest& request) {
  return request.op.get<ops::Resize>().sampling.coordinates == ops::ResizeCoordinates::kCrop;
}

/// An antialiased sum may have any number of terms.
bool has_short_sums(const KernelRequest& request) {
  const auto& op = request.op.get<ops::Resize>();
  return !crops(request) && !op.as_bytes && !op.sampling.antialias;
}

template <class Real>
class ResizeKernel final : public Kernel {
 public:
  explicit ResizeKernel(const KernelRequest& request)
      : Kernel({.name = "resize", .strided = true, .has_epilogue = true, .tileable = true}),
        isa_(request.isa),
        microkernels_(resize_microkernels<Real>(request.isa)),
        op_(request.op.get<ops::Resize>()),
        blend_(choose_passes(microkernels_, op_, request.sensitivity)) {}

  static KernelResult create(const KernelRequest& request) {
    return crops(request) ? decline() : construct<ResizeKernel>(request);
  }

  size_t scratch_bytes(const KernelCall& call) const override {
    return ResizeCall<Real>(microkernels_, blend_, op_, call).scratch_bytes();
  }

  Status run(const KernelCall& call) const override {
    ResizeCall<Real>(microkernels_, blend_, op_, call).run({isa_, call.outputs[0], call.epilogue});
    return {};
  }

 private:
  Isa isa_;
  const ResizeMicrokernels<Real>& microkernels_;
  ops::Resize op_;
  const BlendPasses<Real>& blend_;
};

}  // namespace

void add_resize_kernels(KernelRegistry& registry) {
  add_tuned_with_halves(registry, kOpDef<ops::Resize>, for_precision<ResizeKernel>, has_short_sums);
}

}  // namespace lutra::kernels
