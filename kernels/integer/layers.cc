// int8 convolutions and linear layers. Each task stages one tile's input, and runs panels over it.
#include "kernels/common/images.h"
#include "kernels/common/pieces.h"
#include "kernels/common/scratch.h"
#include "kernels/common/tuned.h"
#include "kernels/integer/factor.h"
#include "kernels/integer/filter.h"
#include "kernels/integer/staging.h"

namespace lutra::kernels {

namespace {

/// A layer's tensors as images.
struct LayerImages {
  TensorView input;
  TensorView output;
  Window window;
};

/// The largest tile that a task takes. It depends on no window, so neither does the scratch.
struct TileLimits {
  int64_t rows;
  int64_t cols;
  int64_t panels;
  /// The input channels that a task stages.
  int64_t channels;

  static TileLimits of(const IntFilter& filter, const Shape& output) {
    // Small weights stay in the first-level cache with a small tile. Large ones need many pixels
    // to repay fetching them.
    constexpr int64_t kSmallWeights = 128 << 10;
    constexpr int64_t kMaxDepthwisePanels = 4;
    const bool is_small = filter.group_panels() * filter.panel_bytes <= kSmallWeights;
    // So does a large tile of few channels, which stages less of its border twice.
    constexpr int64_t kFewChannels = 32;
    const bool is_thin = filter.shape[kChannels] <= kFewChannels && filter.shape[kHeight] > 1;
    const int64_t pixels = is_small && !is_thin && !filter.is_depthwise ? 120 : 240;
    // Several rows share the taps above and below them.
    const int64_t least_rows = filter.shape[kHeight] > 1 ? 4 : 1;
    const int64_t cols = std::min(output[kWidth], pixels / least_rows);
    const int64_t rows = std::min(output[kHeight], pixels / cols);
    if (!filter.is_depthwise) return {rows, cols, filter.group_panels(), filter.shape[kChannels]};
    const int64_t panels = std::min(filter.group_panels(), kMaxDepthwisePanels);
    return {rows, cols, panels, panels * kPanelChannels};
  }
};

/// Even pieces of at most `length`, and at least `least` of them if there can be.
Pieces even_pieces(Range whole, int64_t length, int64_t least = 1, int64_t unit = 1) {
  return Pieces::about(round_up(ceil_div(whole.size(), length), least), whole, unit);
}

IntMicrokernels choose_microkernels(Isa isa) {
  IntMicrokernels microkernels =
      int_microkernels(isa);  // NOLINT(misc-const-correctness): x86 changes it.
#ifdef __x86_64__
  if (has(isa, Isa::kVnni)) microkernels.make_unsigned = avx512_vnni::make_unsigned;
#endif
  return microkernels;
}

class IntLayerKernel final : public Kernel {
 public:
  IntLayerKernel(const KernelRequest& request, const ops::IntLayer& layer, const Sliding& sliding,
                 IntFilter filter)
      : Kernel({.name = filter.is_depthwise ? "int_depthwise" : "int_gemm",
                .strided = request.op.as<ops::IntConv2d>() != nullptr,
                .tileable = request.op.as<ops::IntConv2d>() != nullptr}),
        microkernels_(choose_microkernels(request.isa)),
        layer_(layer),
        sliding_(sliding),
        filter_(std::move(filter)) {}

  size_t scratch_bytes(const KernelCall& call) const override {
    return Job(*this, call).layout.bytes();
  }

  Status run(const KernelCall& call) const override {
    // A thread with fewer pixels than this would wait on the weights, so it takes panels instead.
    constexpr int64_t kLeastShare = 48;
    const Job job(*this, call);
    const Window& window = job.images.window;
    const int64_t threads = call.threads->size();
    const int64_t planes = job.images.input.shape[kBatch] * filter_.groups;
    const bool shares_pixels = window.rows.size() * window.cols.size() >= threads * kLeastShare;
    const Pieces rows = even_pieces(window.rows, job.limits.rows, shares_pixels ? threads : 1);
    const Pieces cols = even_pieces(window.cols, job.limits.cols);
    const int64_t tiles = planes * rows.count() * cols.count();
    const Pieces panels =
        even_pieces({0, filter_.group_panels()}, job.limits.panels,
                    threads == 1 ? 1 : ceil_div(2 * threads, tiles), filter_.gemm.panels);
    for (int worker = 0; worker < threads; ++worker) *job.listed[worker] = {};
    call.threads->parallel_for(tiles * panels.count(), [&](int64_t task, int worker) {
      const Range panel_range = panels.take(task);
      const Range col_range = cols.take(task);
      const Window tile{rows.take(task), col_range};
      compute(job, task / filter_.groups, task % filter_.groups, tile, panel_range, worker);
    });
    return {};
  }

 private:
  struct Job {
    Job(const IntLayerKernel& kernel, const KernelCall& call)
        : images(kernel.images_of(call)),
          staging(kernel.staging_for(images.input.shape)),
          limits(TileLimits::of(kernel.filter_, images.output.shape)),
          layout(call),
          terms(staging.rows.length(limits.rows) * staging.cols.length(limits.cols) *
                    limits.channels +
                Staging::kSlack),
          staged(layout.per_worker<int16_t>(terms)),
          marks(layout.per_worker<uint8_t>(terms / Outliers::kTerms / 8 + sizeof(uint64_t))),
          places(layout.per_worker<Place>(limits.rows * limits.cols + PanelBlock::kSparePlaces)),
          listed(layout.per_worker<Pair>(1)) {}

    LayerImages images;
    Staging staging;
    TileLimits limits;
    ScratchLayout layout;
    int64_t terms;
    /// The staged terms. If they are bytes, outliers take the second half.
    ScratchArray<int16_t> staged;
    ScratchArray<uint8_t> marks;
    ScratchArray<Place> places;
    /// The rows and columns of the tile whose places a worker has, in order.
    ScratchArray<Pair> listed;
  };

  LayerImages images_of(const KernelCall& call) const {
    if (traits().strided) return {call.inputs[0], call.outputs[0], call.window};
    const TensorView output = as_image(call.outputs[0]);
    return {as_image(call.inputs[0]), output, Window::whole(output.shape)};
  }

  Staging staging_for(const Shape& input) const {
    const auto [rows, cols] =
        sliding_.geometry(input, {filter_.shape[kHeight], filter_.shape[kWidth]});
    return {
        microkernels_, {rows}, {cols}, static_cast<int8_t>(layer_.input_zero), filter_.gemm.terms};
  }

  void compute(const Job& job, int64_t image, int64_t group, const Window& tile, Range panels,
               int worker) const {
    const int64_t depth = filter_.shape[kChannels];
    const Range outputs{panels.begin * kPanelChannels,
                        std::min(panels.end * kPanelChannels, filter_.group_outputs())};
    const Range channels =
        filter_.is_depthwise ? outputs : Range{group * depth, (group + 1) * depth};
    int16_t* staged = job.staged[worker];
    job.staging.copy(job.images.input, image, tile, channels, staged);

    const TensorView& output = job.images.output;
    const int64_t row_terms = job.staging.cols.length(tile.cols.size()) * channels.size();
    const Place down{job.staging.rows.step() * row_terms, output.strides[kHeight]};
    const Place across{job.staging.cols.step() * channels.size(), output.strides[kWidth]};
    // The next tile is most often as large, and then has the same places.
    const Pair size{tile.rows.size(), tile.cols.size()};
    const bool keeps_order = filter_.gemm.set_outliers_aside == nullptr && !filter_.is_depthwise;
    const bool has_places = keeps_order && std::exchange(*job.listed[worker], size) == size;
    Place* place = job.places[worker] + (has_places ? size[0] * size[1] : 0);
    for (int64_t row = 0; !has_places && row < tile.rows.size(); ++row) {
      Place next{row * down.input, row * down.output};
      for (const Place* end = place + tile.cols.size(); place != end; ++place) {
        *place = next;
        next = {next.input + across.input, next.output + across.output};
      }
    }
    PanelBlock block{
        .places = job.places[worker],
        .pixels = place - job.places[worker],
        .row_pixels = tile.cols.size(),
        .safe_pixels = 0,
        .outliers = {reinterpret_cast<uint8_t*>(staged) + job.terms, job.marks[worker]},
        .input = staged,
        .tap_rows = filter_.shape[kHeight],
        .tap_row_step = row_terms,
        .depth = filter_.depth,
        .tap_col_step = channels.size(),
        .weights = nullptr,
        .panel_bytes = filter_.panel_bytes,
        .scales = nullptr,
        .lifts = filter_.scales.lifts(),
        .limits = limits_of(layer_.output),
        .output = nullptr,
        .channels = 0};
    if (filter_.gemm.set_outliers_aside != nullptr) {
      const int64_t terms = job.staging.rows.length(tile.rows.size()) * row_terms;
      block.safe_pixels = filter_.gemm.set_outliers_aside(block, staged, terms, job.places[worker]);
    }
    std::fill_n(place, PanelBlock::kSparePlaces, place[-1]);

    int8_t* corner = &output.at<int8_t>(
        {image, tile.rows.begin, tile.cols.begin, group * filter_.group_outputs()});
    for (int64_t index = panels.begin; index < panels.end; index += filter_.gemm.panels) {
      const int64_t first = index * kPanelChannels;
      const int64_t panel = group * filter_.group_panels() + index;
      if (filter_.is_depthwise) {
        const int64_t term_bytes = filter_.gemm.terms == TermType::kInt16 ? 2 : 1;
        block.input = reinterpret_cast<int8_t*>(staged) + (first - outputs.begin) * term_bytes;
      }
      block.weights = filter_.weights.bytes.data() + panel * filter_.panel_bytes;
      block.scales = &filter_.scales[panel];
      block.output = corner + first;
      block.channels = std::min(outputs.end - first, filter_.gemm.panels * kPanelChannels);
      filter_.gemm.layer(block);
    }
  }

  IntMicrokernels microkernels_;
  ops::IntLayer layer_;
  Sliding sliding_;
  IntFilter filter_;
};

KernelResult make_int_layer(const KernelRequest& request, const ops::IntLayer& layer,
                            const ops::Conv2d& conv) {
  LUTRA_ASSIGN(IntFilter filter, IntFilter::pack(request, layer, conv.groups));
  return std::make_unique<IntLayerKernel>(request, layer, conv.sliding, std::move(filter));
}

}  // namespace

void add_int_layer_kernels(KernelRegistry& registry) {
  const auto convolution = [](const KernelRequest& request) {
    const auto& layer = request.op.get<ops::IntConv2d>();
    return make_int_layer(request, layer, layer.conv);
  };
  const auto linear = [](const KernelRequest& request) {
    return make_int_layer(request, request.op.get<ops::IntLinear>(), {});
  };
  add_tuned(registry, kOpDef<ops::IntConv2d>, convolution, ops::kInt8Only);
  add_tuned(registry, kOpDef<ops::IntLinear>, linear, ops::kInt8Only);
}

}  // namespace lutra::kernels
