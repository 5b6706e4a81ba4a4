#include "kernels/conv/driver.h"

namespace lutra::kernels {

namespace {

/// Every panel reads a tile's input again, so that should stay close to the core.
constexpr int64_t kTileInputFloats = 8 * 1024;
/// A tile also needs enough pixels to repay fetching each panel's weights.
constexpr int64_t kMinTilePixels = 96;
/// Spare tasks let a thread that finishes early help the others.
constexpr int64_t kTasksPerThread = 4;
/// A thread with fewer pixels than this would wait on the weights.
constexpr int64_t kMinSharePixels = 20;
/// About a microsecond of multiplies. A smaller task costs more to hand out than to do.
constexpr int64_t kMinTaskWork = 32 * 1024;
/// Fewer pixels than this would not repay judging how many inputs are zero.
constexpr int64_t kMinSparsePixels = 12;

/// A matrix as an image one pixel high.
TensorView as_image(const TensorView& matrix) {
  const int64_t channel_axis = matrix.shape.rank() - 1;
  const int64_t channels = matrix.shape[channel_axis];
  const int64_t step = matrix.is_dense() ? channels : matrix.strides[channel_axis - 1];
  const int64_t rows = sub_dims(matrix.shape, 0, channel_axis).element_count();
  return matrix.with_layout({{1, 1, rows, channels}, {0, 0, step, 1}, matrix.offset});
}

}  // namespace

Tiling Tiling::choose(const Filter& filter, const TensorView& input, const Window& window,
                      Pair spacing, int threads) {
  const auto panel_count = static_cast<int64_t>(filter.panels().size());
  const int64_t unit = filter.panels()[0].tile.pixels;
  const int64_t phases = spacing[0] * spacing[1];
  const int64_t images = input.shape[kBatch];
  const int64_t area = window.rows.size() * window.cols.size();
  const int64_t work_per_pixel = std::max<int64_t>(filter.shape().element_count(), 1);
  const int64_t worthwhile = ceil_div(area * images, ceil_div(kMinTaskWork, work_per_pixel));
  const int64_t wanted =
      threads == 1 ? 1 : ceil_div(std::min(threads * kTasksPerThread, worthwhile), images);

  // With one panel nothing is read twice, and long rows suit the prefetcher best.
  const int64_t cached = std::max(kTileInputFloats / input.shape[kChannels], kMinTilePixels);
  const int64_t pixels = (panel_count == 1 ? 8 * cached : cached) * phases;
  // A tile is a multiple of `unit` high, so that a column at the border fills register tiles.
  const bool has_borders = filter.shape()[kWidth] * phases > 1;
  const int64_t band = std::min(has_borders ? unit * spacing[0] : 1, window.rows.size());
  const int64_t across = ceil_div(window.cols.size() * band, pixels);

  // A thread that keeps to the same pixels from layer to layer finds them in its own cache. So
  // threads split the pixels, unless they are too few to repay fetching the weights twice.
  const int64_t shares = std::min(ceil_div(threads, images), wanted);
  int64_t tiles = std::max(ceil_div(area, pixels * across) * across, ceil_div(wanted, panel_count));
  if (area >= shares * kMinSharePixels) tiles = round_up(tiles, shares);

  // Where each thread has few tiles, even shares matter more than full register tiles.
  Tiling tiling;
  const int64_t down = ceil_div(tiles, across);
  tiling.rows = Pieces::about(down, window.rows, down > 2 * shares ? band : spacing[0]);
  const int64_t pieces = std::max(across, tiles / window.rows.size());
  tiling.cols = Pieces::about(pieces, window.cols, (pieces > shares ? unit : 2) * spacing[1]);
  tiling.panels = Pieces::about(ceil_div(wanted, tiling.rows.count() * tiling.cols.count()),
                                {0, panel_count}, std::max<int64_t>(filter.sparse_panels(), 1));
  return tiling;
}

ConvBlock Convolution::block_for(int64_t image, const Run& rows, const Run& cols) const {
  const Shape& shape = filter.shape();
  const int64_t depth = shape[kChannels];
  const int64_t tap_col_step = geometry.cols.dilation * input.strides[kWidth];
  // Where neighbouring taps are neighbours in memory, a row of them is one long tap.
  const bool joins_taps = tap_col_step == depth && filter.can_join_taps();
  const Pixels<const float> source = first_taps(input, geometry, image, rows, cols);
  const Target target = destination.target(image, origin[0] + rows.outputs.begin * spacing[0],
                                           origin[1] + cols.outputs.begin * spacing[1], spacing);
  const auto past_block = [&](const auto& pixels) {
    return rows.outputs.size() > 1 ? rows.outputs.size() * pixels.row_step
                                   : cols.outputs.size() * pixels.col_step;
  };
  return {.rows = rows.outputs.size(),
          .cols = cols.outputs.size(),
          .channels = 0,
          .input = source,
          .tap_rows = source.first != nullptr ? rows.taps.size() : 0,
          .tap_cols = joins_taps ? 1 : cols.taps.size(),
          .tap_row_step = geometry.rows.dilation * input.strides[kHeight],
          .tap_col_step = tap_col_step,
          .depth = joins_taps ? cols.taps.size() * depth : depth,
          .weights = nullptr,
          .weight_row_step = 0,
          .weight_channel_step = shape[kHeight] * shape[kWidth] * depth,
          .bias = nullptr,
          .target = target,
          .input_lookahead = past_block(source),
          .output_lookahead = past_block(target.output),
          .weight_lookahead = 0};
}

ConvBlock Convolution::for_panel(ConvBlock block, const Run& rows, const Run& cols,
                                 int64_t index) const {
  const std::span<const Panel> panels = filter.panels();
  const Panel& panel = panels[index];
  const Shape& shape = filter.shape();
  const int64_t tap_size = shape[kChannels] * panel.width;
  // A block that is all padding has no taps, and any valid address will do for its input.
  const bool reads = block.tap_rows > 0;
  block.input.first = reads ? block.input.first + panel.first_input : panel.bias;
  block.channels = panel.outputs.size();
  block.weights =
      panel.weights + (reads ? rows.taps.begin * shape[kWidth] + cols.taps.begin : 0) * tap_size;
  block.weight_row_step = shape[kWidth] * tap_size;
  block.bias = panel.bias;
  block.target = from_channel(block.target, panel.outputs.begin);
  // Each panel prefetches another line of the pixels that come after this block.
  block.input_lookahead += index * kCacheLineFloats % shape[kChannels];
  block.weight_lookahead =
      panels[std::min(index + 1, std::ssize(panels) - 1)].weights - panel.weights;
  return block;
}

bool Convolution::try_sliding(int64_t image, const Window& window) const {
  const SlidingAxis& axis = geometry.cols;
  if (filter.kind() != TileKind::kDepthwise || axis.dilation != 1) return false;
  const int64_t channels = filter.shape()[0];
  const ConvFunction slide =
      depthwise_microkernels(filter.isa(), channels)
          .find_sliding(axis.taps, axis.stride, window.cols.size(), channels);
  const int64_t left = std::max<int64_t>(-axis.source(window.cols.begin, 0), 0);
  const int64_t right =
      std::max<int64_t>(axis.source(window.cols.end - 1, axis.taps) - axis.input, 0);
  if (slide == nullptr || std::max(left, right) > axis.taps / 2) return false;

  const Run cols{window.cols, {0, axis.taps}};
  for (Range rest = window.rows; !rest.empty();) {
    const Run rows = first_run(geometry.rows, rest);
    ConvBlock block = for_panel(block_for(image, rows, cols), rows, cols, 0);
    block.padding_left = left;
    block.padding_right = right;
    slide(block);
    rest.begin = rows.outputs.end;
  }
  return true;
}

void Convolution::compute(int64_t image, const Window& tile, Range panels) const {
  const auto outputs_in = [&](Range pixels, int which) {
    return Range{ceil_div(pixels.begin - origin[which], spacing[which]),
                 ceil_div(pixels.end - origin[which], spacing[which])};
  };
  const Window window{outputs_in(tile.rows, 0), outputs_in(tile.cols, 1)};
  if (try_sliding(image, window)) return;
  for_each_block(geometry, window, [&](const Run& rows, const Run& cols) {
    const ConvBlock block = block_for(image, rows, cols);
    const SparseTile& sparse = conv_microkernels(filter.isa()).sparse;
    const int64_t group = filter.sparse_panels();
    const bool skips = group > 0 && block.tap_rows > 0 &&
                       block.rows * block.cols >= kMinSparsePixels &&
                       sparse.percent_nonzero(block) < sparse.break_even;
    for (int64_t index = panels.begin; index < panels.end;) {
      const ConvBlock part = for_panel(block, rows, cols, index);
      if (skips && index + group <= panels.end && filter.has_sparse_tile(index)) {
        sparse.run(part, part.weight_lookahead);
        index += group;
      } else {
        filter.panels()[index++].tile.run(part);
      }
    }
  });
}

void convolve(Isa isa, const Filter& filter, const SlidingGeometry& geometry,
              const TensorView& input, const TensorView& output, const Window& window,
              const Epilogue& epilogue, ThreadPool& threads) {
  const Destination destination(isa, output, epilogue);
  const Convolution convolution{filter, input, geometry, destination};
  Tiling::choose(filter, input, window, {1, 1}, threads.size())
      .for_each(threads, input.shape[kBatch],
                [&](int64_t image, const Window& tile, Range panels, int) {
                  convolution.compute(image, tile, panels);
                  destination.complete(image, tile, channels_of(filter, panels));
                });
}

void multiply(Isa isa, const Filter& filter, const TensorView& input, const TensorView& output,
              const Epilogue& epilogue, ThreadPool& threads) {
  const TensorView image = as_image(input);
  Epilogue flat = epilogue;
  TensorView residual;
  if (epilogue.residual != nullptr) flat.residual = &(residual = as_image(*epilogue.residual));
  convolve(isa, filter, Sliding{}.geometry(image.shape, {1, 1}), image, as_image(output),
           Window::whole(image.shape), flat, threads);
}

}  // namespace lutra::kernels
