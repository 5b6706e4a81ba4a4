#include "runtime/tiling/cache_policy.h"

#include <algorithm>
#include <numeric>

#include "runtime/tiling/tile_loop.h"

namespace lutra::tiling {

namespace {

constexpr std::string_view kChainName = "tiled_chain";

const KernelTraits& kernel_traits(const Step& step) {
  return KernelStep::of(step)->kernel.traits();
}

int64_t bytes_of(const Operand& value) {
  return static_cast<int64_t>(byte_size(value.dtype, value.shape));
}

/// Finds the chains. Steps are named by their place in the running order.
class Chainer {
 public:
  using Chain = std::vector<size_t>;

  Chainer(const Method& method, Operands values, const Steps& steps)
      : values_(values), steps_(steps), reads_(values.size()), chains_(steps.size()) {
    for (const MethodOutput& output : method.outputs) ++reads_[output.value];
    for (const auto& step : steps) {
      for (const ValueId input : step->region.inputs) ++reads_[input];
    }
  }

  /// By step: the chain that ends there, if any. A chain runs when its last step would have, since
  /// all its inputs exist by then.
  std::vector<Chain> run() && {
    std::vector<Chain*> chain_ending_in(values_.size());
    for (size_t index = 0; index < steps_.size(); ++index) {
      const Step& step = *steps_[index];
      Chain& chain = chains_[index];
      if (step.op != nullptr && kernel_traits(step).tileable) {
        Chain* earlier = chain_ending_in[step.region.inputs[0]];
        if (earlier != nullptr && gains_by_joining(step)) chain = std::exchange(*earlier, {});
        chain_ending_in[step.region.outputs[0]] = &chain;
      }
      chain.push_back(index);
      while (!fits(chain)) cut(chain);
    }
    return std::move(chains_);
  }

 private:
  bool gains_by_joining(const Step& step) const {
    // Preparing visits every tile, and must not dwell on a size that no device could run.
    constexpr int64_t kMostBytes = int64_t{1} << 36;
    const int64_t bytes = bytes_of(values_[step.region.inputs[0]]);
    if (std::max(bytes, bytes_of(values_[step.region.outputs[0]])) > kMostBytes) return false;
    const bool must_lead =
        kernel_traits(step).has_statistics || step.op->def().input_window == nullptr;
    // A smaller image stays in cache anyway.
    return !must_lead && reads_[step.region.inputs[0]] == 1 && bytes >= cache_ / 2;
  }

  int64_t weight_bytes(const Step& step) const {
    int64_t bytes = 0;
    for (const ValueId input : std::span(step.region.nodes[0]->inputs).subspan(1)) {
      bytes += bytes_of(values_[input]);
    }
    // Weights that were transformed for a Winograd tile grow about so much.
    return bytes * kernel_traits(step).output_tile;
  }

  /// Each tile reads every step's weights, which must not push one another out of the cache.
  bool fits(const Chain& chain) const {
    if (chain.size() == 1) return true;
    int64_t total = 0;
    int64_t largest = 0;
    for (const size_t index : chain) {
      total += weight_bytes(*steps_[index]);
      largest = std::max(largest, weight_bytes(*steps_[index]));
    }
    const bool has_one_layer = total - largest <= cache_ / 64;
    return chain.size() <= kMaxChainLength && (has_one_layer || total <= cache_ / 4);
  }

  /// Ends a chain of its own at the smallest image, which costs the least to write out.
  void cut(Chain& chain) {
    const auto last = std::ranges::min_element(
        chain.rbegin() + 1, chain.rend(), {},
        [&](size_t at) { return bytes_of(values_[steps_[at]->region.outputs[0]]); });
    chains_[*last].assign(chain.begin(), last.base());
    chain.erase(chain.begin(), last.base());
  }

  Operands values_;
  const Steps& steps_;
  std::vector<int> reads_;
  std::vector<Chain> chains_;
  int64_t cache_ = usable_cache_bytes();
};

/// The rows of its input that a stage reads for one row, this far from its middle one.
Range rows_read_by(const TileStage& stage, int64_t offset) {
  const int64_t row = std::max<int64_t>(stage.size(kDown) / 2 + offset, 0);
  return stage.needs(0, kDown, {row, row + 1});
}

/// Gives a buffer of its own to each stage that gains by keeping rows for the next band. Returns
/// the bytes of all buffers, for each pixel of the chain's output.
int64_t assign_buffers(StageList stages, Tiling& tiling) {
  std::array<int64_t, Tiling::kSharedBuffers + kMaxChainLength> sizes{};
  for (size_t index = 0; index + 1 < stages.size(); ++index) {
    const TileStage& stage = *stages[index];
    const TileStage& reader = *stages[index + 1];
    const bool keeps_rows =
        stage.output_tile() > 1 ||
        (reader.size(kDown) > 1 && rows_read_by(reader, -1).end > rows_read_by(reader, 0).begin);
    const size_t unread = index > 0 && tiling.buffers.back().number == 0 ? 1 : 0;
    const size_t number = keeps_rows ? Tiling::kSharedBuffers + index : unread;
    tiling.buffers.push_back({number});
    sizes[number] = std::max(sizes[number], bytes_of(stage.image) / stage.image.shape[kBatch]);
  }
  const int64_t pixels = stages.back()->size(kDown) * stages.back()->size(kAcross);
  return 1 + std::reduce(sizes.begin(), sizes.end()) / pixels;
}

Tiling choose_tiles(StageList stages, int threads) {
  // A smaller tile would not repay fetching the weights, or moving the rows that it keeps.
  constexpr int64_t kMinPixels = 96;
  // A tile has at least so many rows of the chain's tallest image.
  constexpr int64_t kMinRows = 4;
  // Strips compute the columns that they share twice, so none is much narrower than this.
  constexpr int64_t kMinCols = 96;

  const int64_t height = stages.back()->size(kDown);
  const int64_t width = stages.back()->size(kAcross);
  Tiling tiling{.workers = threads, .by_image = true};
  int64_t tallest = height;
  int64_t least_rows = 0;
  for (const TileStage* stage : stages) {
    tallest = std::max(tallest, stage->size(kDown));
    if (stage->output_tile() == 1) continue;
    // Winograd transforms the margin that its filter reaches into once for each band.
    tiling.band_unit = stage->output_tile();
    least_rows =
        std::max(least_rows, 4 * (rows_read_by(*stage, 0).size() - 2 * tiling.band_unit + 1));
  }
  least_rows = std::max(least_rows, ceil_div(kMinRows, tallest / height));
  const int64_t pixels = std::max(usable_cache_bytes() / 2 / assign_buffers(stages, tiling),
                                  kMinPixels * tiling.band_unit);
  const int64_t across = std::max<int64_t>(width / std::max(pixels / least_rows, kMinCols), 1);
  tiling.width = std::min(round_up(ceil_div(width, across), kColumnUnit), width);
  // Every thread gets the same number of tiles.
  const int64_t bands =
      round_up(ceil_div(height, std::max(pixels / tiling.width, least_rows)), threads);
  tiling.bands = std::min(bands, ceil_div(height, tiling.band_unit));
  return tiling;
}

std::shared_ptr<Step> make_loop(StageList stages, Tiling tiling, ThreadPool& threads) {
  TileWalk walk(stages);
  tiling.reserve(walk, tiling.measure_rows(walk), tiling.measure_columns(walk), threads);
  std::shared_ptr<Step> loop = make_tile_loop(kChainName, stages, std::move(tiling));
  for (const TileStage* stage : stages) loop->work += stage->work;
  return loop;
}

/// A tileable kernel computes any window of an image [N, H, W, C].
TileStage make_stage(const std::shared_ptr<Step>& step, Operands values) {
  using enum TileStage::Kind;
  TileStage stage(step, values);
  stage.cut(kernel_traits(*step).has_statistics ? kNormalize : kWindow, kHeight);
  stage.takes_window = true;
  stage.work = step->work;
  return stage;
}

}  // namespace

Steps tile_for_cache(const Method& method, const Steps& steps, std::vector<Operand>& values,
                     ThreadPool& threads) {
  Steps tiled;
  for (const Chainer::Chain& chain : Chainer(method, values, steps).run()) {
    if (chain.size() == 1) tiled.push_back(steps[chain[0]]);
    if (chain.size() <= 1) continue;
    std::vector<TileStage> owned;
    std::vector<const TileStage*> stages;
    owned.reserve(chain.size());
    for (const size_t index : chain)
      stages.push_back(&owned.emplace_back(make_stage(steps[index], values)));
    if (is_selected("instance_norm") && owned[0].kind == TileStage::Kind::kNormalize) {
      // The statistics are one tile, which all threads share.
      const TileStage statistics = owned[0].split_off_statistics(values);
      const TileStage* only = &statistics;
      tiled.push_back(make_loop({&only, 1}, {.width = statistics.size(kAcross)}, threads));
    }
    tiled.push_back(make_loop(stages, choose_tiles(stages, threads.size()), threads));
  }
  return tiled;
}

}  // namespace lutra::tiling
